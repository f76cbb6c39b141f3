{# The clock, and arithmetic on dates and times. #}

{% macro default__current_timestamp() %}now(){% endmacro %}


{% macro default__current_timestamp_backcompat() -%}
    cast({{ dbt.current_timestamp() }} as {{ dbt.type_timestamp() }})
{%- endmacro %}


{% macro default__current_timestamp_in_utc_backcompat() -%}
    cast({{ dbt.current_timestamp() }} at time zone 'UTC' as {{ dbt.type_timestamp() }})
{%- endmacro %}


{% macro default__date(year, month, day) -%}
    cast('{{ '%04d-%02d-%02d' | format(year | int, month | int, day | int) }}' as date)
{%- endmacro %}


{% macro default__dateadd(datepart, interval, from_date_or_timestamp) -%}
    {%- set step = '3 month' if datepart | lower == 'quarter' else '1 ' ~ datepart -%}
    ({{ dbt.typed_time(from_date_or_timestamp) }} + interval '{{ step }}' * ({{ interval }}))
{%- endmacro %}


{# How many boundaries lie between the two, not how many whole periods. Weeks start on Sunday. #}
{% macro default__datediff(first_date, second_date, datepart) -%}
    {%- set part = datepart | lower -%}
    {%- set first = 'cast(' ~ first_date ~ ' as timestamp)' -%}
    {%- set second = 'cast(' ~ second_date ~ ' as timestamp)' -%}
    {%- set days = 'cast(' ~ second_date ~ ' as date) - cast(' ~ first_date ~ ' as date)' -%}
    {%- set in_a_year = {'year': 1, 'quarter': 4, 'month': 12} -%}
    {%- set in_an_hour = {
        'hour': 1, 'minute': 60, 'second': 3600, 'millisecond': 3600000, 'microsecond': 3600000000
    } -%}
    {%- if part == 'day' -%}
        ({{ days }})
    {%- elif part == 'week' -%}
        (({{ days }} + cast(date_part('dow', {{ first }}) - date_part('dow', {{ second }}) as integer)) / 7)
    {%- elif part in in_a_year -%}
        ((date_part('year', {{ second }}) - date_part('year', {{ first }})) * {{ in_a_year[part] }}
        {%- if part != 'year' %} + date_part('{{ part }}', {{ second }}) - date_part('{{ part }}', {{ first }}){% endif %})
    {%- elif part in in_an_hour -%}
        round(date_part('epoch', date_trunc('{{ part }}', {{ second }}) - date_trunc('{{ part }}', {{ first }}))
            * {{ in_an_hour[part] }} / 3600)
    {%- else -%}
        {%- set known = (in_a_year | list + ['week', 'day'] + in_an_hour | list) | join(', ') -%}
        {{ exceptions.raise_compiler_error("datediff cannot count in '" ~ datepart ~ "'. Use one of: " ~ known ~ '.') }}
    {%- endif -%}
{%- endmacro %}


{% macro default__date_trunc(datepart, date) -%}
    date_trunc('{{ datepart }}', {{ dbt.typed_time(date) }})
{%- endmacro %}


{% macro default__last_day(date, datepart) -%}
    {%- set next_period = dbt.dateadd(datepart, 1, dbt.date_trunc(datepart, date)) -%}
    cast({{ dbt.dateadd('day', -1, next_period) }} as date)
{%- endmacro %}


{# Engines cannot tell what a bare '2026-01-31' is when it is added to or truncated. #}
{% macro typed_time(expression) -%}
    {%- set text = expression | string | trim -%}
    {%- set is_literal = text[:1] == text[-1:] == "'" and text | length in (12, 21) and text[1:5].isdigit() -%}
    {{ 'cast(' ~ text ~ ' as ' ~ dbt.type_timestamp() ~ ')' if is_literal else expression }}
{%- endmacro %}
