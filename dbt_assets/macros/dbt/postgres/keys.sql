{# Sorting hashes is several times cheaper than grouping, so keys are grouped only if two collide. #}
{% macro postgres__repeated_keys_sql(relation, keys) -%}
    {%- set hash -%}
        {% for key in keys %}hash_array_extended(array[{{ key }}], {{ loop.index }}){{ ' # ' if not loop.last }}{% endfor %}
    {%- endset -%}
    select
        case when count(distinct {{ hash }}) = count(*) then 0 else (
            select repeated_keys from ({{ dbt.default__repeated_keys_sql(relation, keys) }}) as exact
        ) end as repeated_keys
        {%- for key in keys %},
        count(*) - count({{ key }}) as nulls_{{ loop.index }}
        {%- endfor %}
    from {{ relation }}
{%- endmacro %}
