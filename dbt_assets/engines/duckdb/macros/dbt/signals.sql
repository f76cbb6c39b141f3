{# Values are hashed as the bytes of their text: of their own hashes, -1 and 0 share one as
   HUGEINTs, and so do texts that a collation takes for equal. #}
{% macro duckdb__row_digest_sql(relation, columns, is_source) -%}
select count(*), sum(hash(hash(
    {%- for column in columns %}encode(cast({{ column.quoted }} as varchar)){{ ', ' if not loop.last }}{% endfor -%}
))) from {{ relation }}
{%- endmacro %}


{% macro duckdb__collations_sql(relation) -%}
select table_name, regexp_extract_all(sql, '[^(,]+ COLLATE [^,)]+') from duckdb_tables()
where lower(database_name) = {{ text_literal(relation.database | lower) }}
    and lower(schema_name) = {{ text_literal(relation.schema | lower) }}
    {%- if relation.identifier %} and lower(table_name) = {{ text_literal(relation.identifier | lower) }}{% endif %}
{%- endmacro %}


{% macro duckdb__session_settings_sql() -%}
select name, value from duckdb_settings()
where lower(name) in (
    'timezone', 'calendar', 'search_path', 'default_collation', 'default_order', 'default_null_order',
    'integer_division', 'ieee_floating_point_ops', 'preserve_identifier_case'
)
order by name
{%- endmacro %}


{% macro duckdb__deterministic_functions_sql() -%}
select lower(function_name) from duckdb_functions() group by all
having bool_and(internal and coalesce(case function_type
    when 'macro' then not regexp_matches(lower(macro_definition), 'current|now|rand|uuid|get|select|age\(|user|pg_')
    else function_type in ('scalar', 'aggregate') and stability = 'CONSISTENT'
        and not regexp_matches(function_name, '^(get|current|in_search_path|version)')
end, false))
{%- endmacro %}


{% macro duckdb__user_functions_sql() -%}
select lower(function_name) from duckdb_functions() where not internal
{%- endmacro %}


{% macro duckdb__view_definitions_sql(relation) -%}
select view_name, sql from duckdb_views()
where lower(database_name) = {{ text_literal(relation.database | lower) }}
    and lower(schema_name) = {{ text_literal(relation.schema | lower) }}
{%- endmacro %}
