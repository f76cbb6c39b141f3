{# Queries that count, and walk the calendar. They have no CTEs, so they nest on any engine. #}

{% macro default__generate_series(upper_bound) -%}
    {%- set places = range(upper_bound | int | string | length) -%}
    select generated_number from (
        select 1{% for place in places %} + place_{{ place }}.digit * {{ 10 ** place }}{% endfor %} as generated_number
        from {% for place in places -%}
            ({% for digit in range(10) %}select {{ digit }} as digit{{ ' union all ' if not loop.last }}{% endfor %})
            as place_{{ place }}{{ ' cross join ' if not loop.last }}
        {%- endfor %}
    ) as numbers
    where generated_number <= {{ upper_bound }}
{%- endmacro %}


{% macro default__date_spine(datepart, start_date, end_date) -%}
    {%- set periods = dbt.get_intervals_between(start_date, end_date, datepart) -%}
    {%- if periods < 0 -%}
        {{ exceptions.raise_compiler_error('The date spine ends before it starts: swap start_date and end_date.') }}
    {%- endif -%}
    select date_{{ datepart }} from (
        select {{ dbt.dateadd(datepart, 'cast(generated_number as integer) - 1', start_date) }} as date_{{ datepart }}
        from ({{ dbt.generate_series(periods) }}) as periods
    ) as spine
    where date_{{ datepart }} <= {{ dbt.typed_time(end_date) }}
{%- endmacro %}


{% macro default__get_intervals_between(start_date, end_date, datepart) %}
    {% set query = 'select ' ~ dbt.datediff(start_date, end_date, datepart) ~ ' as intervals' %}
    {{ return(run_statement(none, query, fetch=true).rows[0][0] | int if execute else 1) }}
{% endmacro %}


{# The least power of two, from the first on, that reaches the bound. #}
{% macro default__get_powers_of_two(upper_bound) %}
    {% if upper_bound <= 0 %}{{ exceptions.raise_compiler_error('The upper bound must be above 0.') }}{% endif %}
    {% for power in range(1, 100) if 2 ** power >= upper_bound %}{{ return(power) }}{% endfor %}
{% endmacro %}
