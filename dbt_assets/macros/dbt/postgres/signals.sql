{# `xmin` tells if a source was emptied and loaded with the same rows while a model read it. #}
{% macro postgres__row_digest_sql(relation, columns, is_source) -%}
select count(*), sum(hashtextextended(
    cast(row(digested.*{{ ', digested.xmin' if is_source }}) as text) collate "C", 0
)) from {{ relation }} as digested
{%- endmacro %}


{# Those on times are only "stable", because they read the session's time zone or locale. #}
{% macro postgres__steady_functions_sql() -%}
select proname from pg_proc group by proname
having bool_and(pronamespace = 'pg_catalog'::regnamespace and (provolatile = 'i'
    or proname ~ '^(date_|to_(char|date|number|timestamp|jsonb?)$|make_|jsonb?_|array_to_|concat|format$|timezone$)'
))
{%- endmacro %}


{# Extensions add variants of such functions as `max` and `replace`. #}
{% macro postgres__own_functions_sql() -%}
select lower(proname) from pg_proc
where pronamespace <> 'pg_catalog'::regnamespace and pg_function_is_visible(oid)
    and oid not in (select objid from pg_depend where classid = 'pg_proc'::regclass and deptype = 'e')
{%- endmacro %}


{% macro postgres__view_definitions_sql(relation) -%}
select relname, pg_get_viewdef(oid) from pg_class
where oid = to_regclass({{ text_literal(relation.render()) }}) and relkind = 'v'
{%- endmacro %}
