{# Finding, naming and removing relations and schemas. #}

{% macro load_relation(relation) %}
    {{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}
{% endmacro %}

{% macro load_cached_relation(relation) %}{{ return(dbt.load_relation(relation)) }}{% endmacro %}


{% macro default__get_or_create_relation(database, schema, identifier, type) %}
    {% set existing = adapter.get_relation(database, schema, identifier) %}
    {{ return((existing is not none, existing or api.Relation.create(database, schema, identifier, type))) }}
{% endmacro %}


{# A temporary table belongs to the session, so it has no database or schema. #}
{% macro default__make_temp_relation(base_relation, suffix='__dbt_tmp') %}
    {% set unique = suffix ~ modules.datetime.datetime.now().strftime('%H%M%S%f') %}
    {{ return(adapter.sibling(base_relation, unique).replace_path(database=none, schema=none)) }}
{% endmacro %}


{% macro default__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
    {{ return(adapter.sibling(base_relation, suffix)) }}
{% endmacro %}


{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
    {{ return(adapter.sibling(base_relation, suffix).incorporate(type=backup_relation_type)) }}
{% endmacro %}


{% macro relation_keyword(relation) -%}
    {{ (relation.type or 'table') | replace('_', ' ') }}
{%- endmacro %}


{% macro default__get_drop_sql(relation) -%}
    drop {{ relation_keyword(relation) }} if exists {{ relation.render() }} cascade
{%- endmacro %}


{% macro default__drop_relation(relation) %}
    {%- do run_statement('drop_relation', get_drop_sql(relation)) -%}
{% endmacro %}


{% macro drop_relation_if_exists(relation) %}
    {%- if relation is not none %}{% do adapter.drop_relation(relation) %}{% endif -%}
{% endmacro %}


{% macro default__truncate_relation(relation) %}
    {%- do run_statement('truncate_relation', 'truncate table ' ~ relation.render(), begin=true) -%}
{% endmacro %}


{% macro default__rename_relation(from_relation, to_relation) %}
    {%- do run_statement('rename_relation', get_rename_sql(from_relation, to_relation.identifier), begin=true) -%}
{% endmacro %}


{% macro default__create_schema(relation) %}
    {%- do run_statement('create_schema', 'create schema if not exists ' ~ qualified_schema(relation)) -%}
{% endmacro %}


{% macro default__drop_schema(relation) %}
    {%- do run_statement('drop_schema', 'drop schema if exists ' ~ qualified_schema(relation) ~ ' cascade') -%}
{% endmacro %}


{% macro default__qualified_schema(relation) %}{{ relation.without_identifier() }}{% endmacro %}
