{# Sorting hashes is several times cheaper than grouping. #}
{% macro postgres__key_survey_sql(relation, keys, whole_number) -%}
    select
        count(*) - count(distinct
            {% for key in keys %}hash_array_extended(array[{{ key }}], {{ loop.index }}){{ ' # ' if not loop.last }}{% endfor %}
        ) as surplus
        {%- for key in keys %},
        count(*) - count({{ key }}) as nulls_{{ loop.index }}
        {%- endfor %}
    from {{ relation }}
{%- endmacro %}


{# Some types, such as json, have no equality. #}
{% macro postgres__comparable(column) -%}
    {{ column.quoted if column.is_number() else 'cast(' ~ column.quoted ~ ' as text)' }}
{%- endmacro %}
