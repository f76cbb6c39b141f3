{% macro default__get_create_columns_sql(relation, columns) -%}
create table {{ relation.render() }} (
    {%- for name, data_type in columns %}
    {{ name }} {{ data_type }}{{ ',' if not loop.last }}
    {%- endfor %}
)
{%- endmacro %}


{# `column` has a `kind`, a `size` in bytes, and a `precision` and `scale` if it holds numbers. #}
{% macro default__seed_column_type(column) -%}
    {%- if column.kind == 'decimal' -%}
        numeric(38, {{ column.scale }})
    {%- else -%}
        {{ {'empty': 'integer', 'float': 'double precision'}.get(column.kind, column.kind) }}
    {%- endif -%}
{%- endmacro %}
