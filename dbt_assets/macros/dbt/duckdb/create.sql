{% macro duckdb__create_table_as(temporary, relation, sql) -%}
{%- if model_contract and not temporary %}{{ return(create_contracted_table(relation, sql)) }}{% endif -%}
{{ config.get('sql_header', '') }}
create or replace {{ 'temporary ' if temporary }}table {{ relation.include(database=not temporary, schema=not temporary) }} as (
{{ sql }}
);
{%- endmacro %}


{% macro duckdb__create_view_as(relation, sql) -%}
{{ config.get('sql_header', '') }}
create or replace view {{ relation.render() }} as (
{{ sql }}
);
{%- endmacro %}
