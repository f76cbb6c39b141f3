{# Generic tests that judge each row by itself. #}

{% test expression_is_true(model, expression, column_name=none, condition=none) %}
    {%- if condition is not none -%}
        {{ dbt_utils._removed('The argument `condition` of expression_is_true', 'the config `where`') }}
    {%- endif -%}
    {{ return(adapter.dispatch('test_expression_is_true', 'dbt_utils')(model, expression, column_name)) }}
{% endtest %}


{% macro default__test_expression_is_true(model, expression, column_name=none) -%}
select * from {{ model }}
where not (
    {{ column_name or '' }} {{ expression }}
)
{%- endmacro %}


{% macro default__test_accepted_range(model, column_name, min_value=none, max_value=none, inclusive=true) -%}
select * from {{ model }}
where 1 = 0
    {%- if min_value is not none %}
    or {{ column_name }} {{ '<' if inclusive else '<=' }} {{ min_value }}
    {%- endif %}
    {%- if max_value is not none %}
    or {{ column_name }} {{ '>' if inclusive else '>=' }} {{ max_value }}
    {%- endif %}
{%- endmacro %}


{# T-SQL ignores spaces at the end when it compares, so there ' ' = ''. #}
{% macro default__test_not_empty_string(model, column_name, trim_whitespace=true) -%}
{%- set text = 'trim(' ~ column_name ~ ')' if trim_whitespace else column_name -%}
select * from {{ model }}
where {{ text }} = '' and {{ dbt.concat([text, "'.'"]) }} = '.'
{%- endmacro %}


{% macro default__test_not_accepted_values(model, column_name, values, quote=true) -%}
select distinct {{ column_name }} as value_field
from {{ model }}
where {{ column_name }} in ({{ dbt.listed_values(values, quote) or 'null' }})
{%- endmacro %}
