{# Matching rows by key, and the queries that guard a table against bad keys and values. #}

{% macro default__null_safe_equals(left, right, data_type) -%}
    ({{ left }} is not distinct from {{ right }})
{%- endmacro %}


{# `nullable_keys` holds the type of each key part that the incoming rows have a NULL in. #}
{% macro keys_match(left, right, unique_key) -%}
    {%- for key in ([unique_key] if unique_key is string else unique_key) -%}
        {%- if key in (nullable_keys or {}) -%}
            {{ null_safe_equals(left ~ '.' ~ key, right ~ '.' ~ key, nullable_keys[key]) }}
        {%- else -%}
            {{ left }}.{{ key }} = {{ right }}.{{ key }}
        {%- endif -%}
        {{ ' and ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{# One row: for each condition, how many of the relation's rows meet it. #}
{% macro default__count_rows_where_sql(relation, conditions) -%}
    select
    {%- for condition in conditions %}
        count(case when {{ condition }} then 1 end) as condition_{{ loop.index }}{{ ',' if not loop.last }}
    {%- endfor %}
    from {{ relation.render() }}
{%- endmacro %}


{% macro default__repeated_keys_sql(relation, keys) -%}
    select count(*) as repeated_keys from (
        select 1 as one from {{ relation.render() }} group by {{ keys | join(', ') }} having count(*) > 1
    ) as repeated
{%- endmacro %}


{# True of a value that would not come back unchanged from the other type. #}
{% macro default__changes_when_cast(column, data_type) -%}
    cast(cast({{ column.quoted }} as {{ data_type }}) as {{ column.data_type }}) <> {{ column.quoted }}
{%- endmacro %}
