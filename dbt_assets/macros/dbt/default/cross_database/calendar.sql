{# Dates that Jinja works out, with no SQL. #}

{% macro convert_datetime(date_str, date_fmt) %}
    {% set cause = "The date '" ~ date_str ~ "' is not written as " ~ date_fmt ~ '.' %}
    {{ return(try_or_compiler_error(cause, modules.datetime.datetime.strptime, date_str | string | trim, date_fmt)) }}
{% endmacro %}


{# Both ends are included. #}
{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
    {% set start = dbt.convert_datetime(start_date_str, in_fmt) %}
    {% set days = (dbt.convert_datetime(end_date_str or start_date_str, in_fmt) - start).days %}
    {% if days < 0 %}
        {{ exceptions.raise_compiler_error('The range from ' ~ start_date_str ~ ' to ' ~ end_date_str ~ ' ends before it starts.') }}
    {% endif %}
    {% set dates = [] %}
    {% for offset in range(days + 1) %}
        {% set day = start + modules.datetime.timedelta(days=offset) %}
        {% do dates.append(day.strftime(out_fmt) if out_fmt else day) %}
    {% endfor %}
    {{ return(dates) }}
{% endmacro %}


{# One date, or two with a comma between them. #}
{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
    {% set start, _, end = (raw_partition_date | string).partition(',') %}
    {{ return(dbt.dates_in_range(start, end, in_fmt=date_fmt)) }}
{% endmacro %}


{% macro py_current_timestring() %}
    {{ return(modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f')) }}
{% endmacro %}
