{# Lists of columns, for a select or a group by. #}

{# Users' variants of `star` know only its first six arguments, unless they use the later two. #}
{% macro star(from, relation_alias=false, except=[], prefix='', suffix='', quote_identifiers=true, unquote_aliases=false, rename={}) %}
    {% set later = [unquote_aliases, rename] if unquote_aliases or rename else [] %}
    {{ return(adapter.dispatch('star', 'dbt_utils')(from, relation_alias, except, prefix, suffix, quote_identifiers, *later)) }}
{% endmacro %}


{% macro default__star(from, relation_alias, except, prefix, suffix, quote_identifiers, unquote_aliases=false, rename={}) -%}
    {%- do dbt_utils._is_stored(from, 'star') -%}
    {%- set names = dbt_utils.get_filtered_columns_in_relation(from, except) -%}
    {%- if not names -%}
        {{ return('*' if dbt_utils._may_be_unbuilt() else '/* star() found no columns */') }}
    {%- endif -%}
    {%- set new_names = dict(zip(rename | map('lower'), rename.values())) -%}
    {%- for name in names -%}
        {%- set alias = prefix ~ name ~ suffix -%}
        {{ relation_alias ~ '.' if relation_alias }}{{ adapter.quote(name) if quote_identifiers else name }}
        {%- if name | lower in new_names %} as {{ new_names[name | lower] }}
        {%- elif quote_identifiers and unquote_aliases %} as {{ alias }}
        {%- elif alias != name %} as {{ adapter.quote(alias) if quote_identifiers else alias }}
        {%- endif -%}
        {{ ',\n  ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{# Whether SQL is only being written, not run, so that what it reads need not exist yet. #}
{% macro _may_be_unbuilt() %}{{ return(not execute or flags.WHICH in ('compile', 'generate')) }}{% endmacro %}


{% macro default__group_by(n) %}group by {{ range(1, n + 1) | join(',') }}{% endmacro %}


{% macro default__nullcheck(cols) -%}
    {%- for column in cols -%}
        {{ 'nullif(' ~ column.quoted ~ ", '') as " if column.is_string() }}{{ column.quoted }}{{ ',\n  ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{% macro default__pivot(
    column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='', then_value=1, else_value=0,
    quote_identifiers=true, distinct=false
) -%}
    {%- for value in values -%}
        {%- set name = prefix ~ value ~ suffix -%}
        {%- set is_value = 'is null' if value is none and cmp == '='
            else cmp ~ ' ' ~ dbt.string_literal(dbt.escape_single_quotes(value)) -%}
        {{ agg }}({{ 'distinct ' if distinct }}case when {{ column }} {{ is_value }} then {{ then_value }} else {{ else_value }} end)
        {%- if alias %} as {{ adapter.quote(name) if quote_identifiers else dbt_utils.slugify(name) }}{% endif -%}
        {{ ',\n  ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}
