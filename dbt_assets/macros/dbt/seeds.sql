{% macro default__get_create_columns_sql(relation, columns) -%}
create table {{ relation.render() }} (
    {%- for name, data_type in columns %}
    {{ name }} {{ data_type }}{{ ',' if not loop.last }}
    {%- endfor %}
)
{%- endmacro %}
