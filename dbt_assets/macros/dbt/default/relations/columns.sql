{# Reading and changing a table's columns. #}

{% macro default__get_columns_in_relation(relation) %}
    {{ return(adapter.stored_columns(relation)) }}
{% endmacro %}


{% macro get_quoted_csv(column_names) -%}
    {% for name in column_names %}{{ adapter.quote(name) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}


{% macro quoted_columns(columns, prefix='') -%}
    {% for column in columns %}{{ prefix }}{{ adapter.quote(column.name) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}


{% macro default__alter_column_type(relation, column_name, new_column_type) %}
    {%- set column = adapter.quote(column_name) -%}
    {%- call statement('alter_column_type') -%}
        alter table {{ relation.render() }} alter column {{ column }}
        type {{ new_column_type }} using cast({{ column }} as {{ new_column_type }})
    {%- endcall -%}
{% endmacro %}


{% macro default__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
    {%- for column in add_columns or [] -%}
        {%- call statement() -%}
            alter table {{ relation.render() }} add column {{ column.quoted }} {{ column.data_type }}
        {%- endcall -%}
    {%- endfor -%}
    {%- for column in remove_columns or [] -%}
        {%- call statement() -%}
            alter table {{ relation.render() }} drop column {{ column.quoted }}
        {%- endcall -%}
    {%- endfor -%}
{% endmacro %}
