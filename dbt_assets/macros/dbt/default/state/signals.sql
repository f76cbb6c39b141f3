{# What `--skip-unchanged` asks the database. An empty answer means that it cannot tell. #}

{# One row that changes when any row or collation does. Others write to a source while we read it. #}
{% macro default__row_digest_sql(relation, columns, is_source) %}{% endmacro %}


{# The name and collations of the table, or of each in the schema, where the digest leaves them out. #}
{% macro default__collations_sql(relation) %}{% endmacro %}


{# The session's settings that can change a result, wherever they were set. #}
{% macro default__session_settings_sql() %}{% endmacro %}


{# The built-in functions whose result depends on their arguments alone, in lower case. #}
{% macro default__deterministic_functions_sql() %}{% endmacro %}


{# The functions that users have defined and can call without a schema, in lower case. #}
{% macro default__user_functions_sql() %}{% endmacro %}


{# The name and definition of the view, or of each view in the schema. #}
{% macro default__view_definitions_sql(relation) -%}
select table_name, view_definition from {{ relation.information_schema('VIEWS') }}
where table_schema = {{ text_literal(adapter.stored_name(relation.schema)) }}
    {%- if relation.identifier %} and table_name = {{ text_literal(adapter.stored_name(relation.identifier)) }}{% endif %}
{%- endmacro %}


{% macro default__chosen_signal_sql(relation, aggregates) -%}
select {{ aggregates if aggregates is string else aggregates | join(', ') }} from {{ all_rows(relation) }}
{%- endmacro %}
