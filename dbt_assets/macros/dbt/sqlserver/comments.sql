{# Descriptions are the extended property that SQL Server's tools show. #}

{% macro sqlserver__alter_relation_comment(relation, relation_comment) -%}
    {{ sqlserver_description(relation, none, relation_comment) }}
{%- endmacro %}


{% macro sqlserver__alter_column_comment(relation, column_dict) -%}
    {%- for name, description in column_descriptions(relation, column_dict).items() %}
    {{ sqlserver_description(relation, name, description) }};
    {%- endfor -%}
{%- endmacro %}


{# A property holds 7,500 bytes. #}
{% macro sqlserver_description(relation, column, description) -%}
    {%- set place -%}
        'SCHEMA', {{ adapter.text(relation.schema) }}, '{{ 'VIEW' if relation.is_view else 'TABLE' }}', {{ adapter.text(relation.identifier) }}
    {%- endset -%}
    {%- set part = "'COLUMN', " ~ adapter.text(column) if column else 'null, null' -%}
    {%- set value = "N'" ~ dbt.escape_single_quotes((description or '')[:3750]) ~ "'" -%}
    {%- set statement -%}
    if exists (select 1 from sys.fn_listextendedproperty('MS_Description', {{ place }}, {{ part }}))
        exec sp_updateextendedproperty 'MS_Description', {{ value }}, {{ place }}, {{ part }}
    else
        exec sp_addextendedproperty 'MS_Description', {{ value }}, {{ place }}, {{ part }}
    {%- endset -%}
    {{ adapter.in_database(relation, statement) }}
{%- endmacro %}
