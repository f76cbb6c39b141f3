{# Generic tests that compare two relations. #}

{% macro default__test_equal_rowcount(model, compare_model, group_by_columns=[]) -%}
{{ config(fail_calc='coalesce(sum(diff_count), 0)') }}
select counts.*, abs(count_a - count_b) as diff_count
from ({{ dbt_utils._row_counts(model, compare_model, group_by_columns, 'count_a', 'count_b') }}) as counts
where count_a <> count_b
{%- endmacro %}


{% macro default__test_fewer_rows_than(model, compare_model, group_by_columns=[]) -%}
{{ config(fail_calc='coalesce(sum(row_count_delta), 0)') }}
{%- set ours, theirs = 'count_our_model', 'count_comparison_model' %}
select counts.*, case when {{ ours }} = {{ theirs }} then 1 else {{ ours }} - {{ theirs }} end as row_count_delta
from ({{ dbt_utils._row_counts(model, compare_model, group_by_columns, ours, theirs) }}) as counts
where {{ ours }} >= {{ theirs }} and {{ ours }} > 0
{%- endmacro %}


{# A union, not a join, so that a group which is NULL, or on one side only, is counted too. #}
{% macro _row_counts(left, right, group_by_columns, left_name, right_name) -%}
    {%- set groups = dbt_utils._list(group_by_columns) -%}
    {%- set items = dbt_utils._named(groups) -%}
    {%- set names = [] -%}
    {%- for item in items %}{% do names.append(item if item in groups else 'group_' ~ loop.index) %}{% endfor -%}
    select {{ (names + ['']) | join(', ') }}sum(on_left) as {{ left_name }}, sum(on_right) as {{ right_name }}
    from (
        {%- for relation, counts in [(left, 'count(*) as on_left, 0 as on_right'), (right, '0, count(*)')] %}
        select {{ (items + [counts]) | join(', ') }} from {{ relation }} {{ 'group by ' ~ groups | join(', ') if groups }}
        {{ 'union all' if loop.first }}
        {%- endfor %}
    ) as sides
    {{ 'group by ' ~ names | join(', ') if groups }}
{%- endmacro %}


{# The number of failures is twice the rows of the side that has more to itself, as in dbt-utils. #}
{% macro default__test_equality(model, compare_model, compare_columns=none, exclude_columns=none, precision=none) -%}
    {%- if compare_columns and exclude_columns -%}
        {{ exceptions.raise_compiler_error('Give equality compare_columns or exclude_columns, not both.') }}
    {%- endif -%}
    {{- config(fail_calc="count(*) + abs(coalesce(sum(case when which_diff = 'a_minus_b' then 1 else -1 end), 0))") -}}
    {%- set columns = dbt_utils._list(compare_columns) -%}
    {%- if execute and (precision is not none or not columns) -%}
        {%- set columns = dbt_utils._compared_columns(model, columns, exclude_columns, precision) -%}
    {%- endif -%}
    {%- set select = 'select ' ~ columns | join(', ') ~ ' from ' -%}
    {{ dbt_utils._differences(select ~ model, select ~ compare_model) }}
{%- endmacro %}


{% macro _compared_columns(model, wanted, unwanted, precision) %}
    {% do dbt_utils._is_ephemeral(model, 'equality') %}
    {# With the config `where`, the model is a subquery. #}
    {% set stored = adapter.get_column_schema_from_query('select * from ' ~ model) if model is string
        else adapter.get_columns_in_relation(model) %}
    {% set wanted = wanted | map('trim', '"[]') | map('lower') | list %}
    {% set unwanted = dbt_utils._list(unwanted) | map('lower') | list %}
    {% for name in wanted if stored and name not in stored | map(attribute='name') | map('lower') %}
        {{ exceptions.raise_compiler_error('equality: ' ~ model ~ " has no column '" ~ name ~ "'.") }}
    {% endfor %}
    {% set items = [] %}
    {% for column in stored if column.name | lower in wanted or not wanted and column.name | lower not in unwanted %}
        {% if precision is not none and (column.is_numeric() or column.is_float()) %}
            {% set exact = dbt.cast(column.quoted, 'decimal(38, ' ~ [6, precision | int] | max ~ ')') %}
            {% do items.append('round(' ~ exact ~ ', ' ~ precision ~ ') as ' ~ column.quoted) %}
        {% else %}
            {% do items.append(column.quoted) %}
        {% endif %}
    {% endfor %}
    {{ return(items or ['*']) }}
{% endmacro %}


{% macro default__test_cardinality_equality(model, column_name, to, field) -%}
    {%- set counts = 'select {0} as value_field, count(*) as num_rows from {1} where {0} is not null group by {0}' -%}
    {{ dbt_utils._differences(counts.format(column_name, model), counts.format(field, to)) }}
{%- endmacro %}


{# The rows that only one of two queries gives. #}
{% macro _differences(a, b) -%}
select 'a_minus_b' as which_diff, only_a.* from ({{ a }} {{ dbt.except() }} {{ b }}) as only_a
union all
select 'b_minus_a' as which_diff, only_b.* from ({{ b }} {{ dbt.except() }} {{ a }}) as only_b
{%- endmacro %}


{% macro default__test_relationships_where(model, column_name, to, field, from_condition='1=1', to_condition='1=1') -%}
select id from (
    select {{ column_name }} as id from {{ model }} where {{ column_name }} is not null and ({{ from_condition }})
) as child
where not exists (
    select 1 from (select {{ field }} as parent_id from {{ to }} where {{ to_condition }}) as parent
    where parent_id = child.id
)
{%- endmacro %}
