{# Whole queries. #}

{% macro default__generate_series(upper_bound) %}{{ dbt.generate_series(upper_bound) }}{% endmacro %}


{% macro default__date_spine(datepart, start_date, end_date) -%}
    {{ dbt.date_spine(datepart, start_date, end_date) }}
{%- endmacro %}


{% macro default__get_intervals_between(start_date, end_date, datepart) %}
    {{ return(dbt.get_intervals_between(start_date, end_date, datepart)) }}
{% endmacro %}


{% macro default__get_powers_of_two(upper_bound) %}{{ return(dbt.get_powers_of_two(upper_bound)) }}{% endmacro %}


{% macro deduplicate(relation, partition_by, order_by, group_by=none) %}
    {%- if group_by is not none -%}
        {{ return(dbt_utils._removed('The argument `group_by` of deduplicate', '`partition_by`')) }}
    {%- elif not (partition_by and order_by) -%}
        {{ exceptions.raise_compiler_error('deduplicate needs `partition_by` and `order_by`.') }}
    {%- endif -%}
    {{ return(adapter.dispatch('deduplicate', 'dbt_utils')(relation, partition_by, order_by)) }}
{% endmacro %}


{# The relation may be a CTE, whose columns are unknown, so no column is added that must be left out again. #}
{% macro default__deduplicate(relation, partition_by, order_by) -%}
select * from (
    select * from {{ relation }}
    order by row_number() over (partition by {{ partition_by }} order by {{ order_by }})
    fetch first 1 row with ties
) as deduplicated
{%- endmacro %}


{% macro default__nullcheck_table(relation) -%}
select {{ dbt_utils.nullcheck(dbt_utils._columns(relation, [], 'nullcheck_table')) or '*' }}
from {{ relation }}
{%- endmacro %}


{% macro unpivot(
    relation=none, cast_to='varchar', exclude=none, remove=none, field_name='field_name', value_name='value',
    quote_identifiers=false, table=none
) %}
    {%- if table is not none %}{{ return(dbt_utils._removed('The argument `table` of unpivot', '`relation`')) }}{% endif -%}
    {{ return(adapter.dispatch('unpivot', 'dbt_utils')(
        relation, cast_to, exclude, remove, field_name, value_name, quote_identifiers
    )) }}
{% endmacro %}


{% macro default__unpivot(relation, cast_to, exclude, remove, field_name, value_name, quote_identifiers) -%}
    {%- set kept = dbt_utils._list(exclude) -%}
    {%- set written = adapter.quote if quote_identifiers else ''.join -%}
    {#- A bare varchar holds only 30 characters in T-SQL. -#}
    {%- set type = dbt.type_string() if cast_to == 'varchar' and '(' in dbt.type_string() else cast_to -%}
    {%- for column in dbt_utils._columns(relation, kept + dbt_utils._list(remove), 'unpivot') %}
        {%- set is_boolean = column.data_type | lower == dbt.type_boolean() | lower %}
select
    {%- for name in kept %}
    {{ written(name) }},
    {%- endfor %}
    {{ dbt.cast(dbt.string_literal(dbt.escape_single_quotes(column.name)), dbt.type_string()) }} as {{ written(field_name) }},
    {{ dbt.cast(dbt.cast_bool_to_text(column.quoted) if is_boolean else column.quoted, type) }} as {{ written(value_name) }}
from {{ relation }}
{{ 'union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{% macro default__union_relations(
    relations, column_override=none, include=[], exclude=[], source_column_name='_dbt_source_relation', where=none
) -%}
    {%- if include and exclude -%}
        {{ exceptions.raise_compiler_error('Give union_relations `include` or `exclude`, not both.') }}
    {%- endif -%}
    {%- if not execute %}{{ return('') }}{% endif -%}
    {%- set wanted = dbt_utils._list(include) | map('lower') | list -%}
    {%- set all_columns, members = {}, [] -%}
    {%- for relation in relations -%}
        {%- set names = {} -%}
        {%- for column in dbt_utils._columns(relation, exclude, 'union_relations') if not wanted or column.name | lower in wanted -%}
            {%- set known = all_columns.get(column.name) -%}
            {%- do all_columns.update({column.name: known.widened_for(column) if known else column}) -%}
            {%- do names.update({column.name: true}) -%}
        {%- endfor -%}
        {%- do members.append((relation, names)) -%}
    {%- endfor -%}
    {%- if not all_columns and not dbt_utils._may_be_unbuilt() -%}
        {{ exceptions.raise_compiler_error('union_relations found no columns in [' ~ relations | join(', ') ~ '].') }}
    {%- endif -%}

    {%- for relation, names in members %}
select
        {%- if source_column_name is not none %}
    cast({{ dbt.string_literal(dbt.escape_single_quotes(relation.render())) }} as {{ dbt.type_string() }}) as {{ source_column_name }}
            {{- ',' if all_columns }}
        {%- endif %}
        {%- for name, column in all_columns.items() %}
    cast({{ column.quoted if name in names else 'null' }} as {{ (column_override or {}).get(name, column.data_type) }}) as {{ column.quoted }}
            {{- ',' if not loop.last }}
        {%- endfor %}
from {{ relation }}
{{ 'where ' ~ where if where }}
{{ 'union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}
