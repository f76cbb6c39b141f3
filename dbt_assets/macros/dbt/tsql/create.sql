{#
    Queries are wrapped freely here: the engine moves their CTEs to the front of the statement.
    The join keeps the new table from inheriting an IDENTITY column, which would refuse later rows.
#}
{% macro tsql__create_table_as(temporary, relation, sql) -%}
{{ tsql_header() -}}
select dbt_query.* into {{ relation.render() }} from (
{{ sql }}
) as dbt_query cross join (select 1 as one) as dbt_no_identity;
{%- endmacro %}


{# CREATE VIEW must be alone in its batch, and takes no database's name. #}
{% macro tsql__create_view_as(relation, sql) -%}
    {%- set create = 'create view ' ~ relation.include(database=false).render() ~ ' as\n' ~ sql -%}
    {%- set create = adapter.in_database(relation, create) -%}
    {{ tsql_header() ~ "exec(N'" ~ dbt.escape_single_quotes(create) ~ "')" if tsql_header() else create }}
{%- endmacro %}


{% macro tsql_header() -%}
    {%- set header = config.get('sql_header', '') | trim -%}
    {{ header ~ ('\n' if header.endswith(';') else '\n;\n') if header }}
{%- endmacro %}


{% macro tsql__get_limit_subquery_sql(sql, limit) -%}
{%- if limit is none %}{{ return(sql) }}{% endif -%}
select top {{ limit }} * from (
{{ sql }}
) as dbt_limited
{%- endmacro %}


{% macro tsql__seed_column_type(column) -%}
    {%- if column.kind == 'text' -%}
        {{ api.Column.string_type([column.size, 16] | max) }}
    {%- elif column.kind == 'decimal' -%}
        {{ dbt.default__seed_column_type(column) }}
    {%- else -%}
        {{ api.Column.translate_type('integer' if column.kind == 'empty' else column.kind) }}
    {%- endif -%}
{%- endmacro %}
