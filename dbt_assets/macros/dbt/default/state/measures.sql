{# What Dagster shows of a table, and watches it by. #}

{% macro default__row_count_sql(relation, newest=none) -%}
select count(*) as row_count{% if newest %}, max({{ newest }}) as newest{% endif %} from {{ relation }}
{%- endmacro %}


{# The periods are those of the session's time zone, as in a comparison with a bare date. #}
{% macro default__rows_per_period_sql(relation, column, grain) -%}
    {%- set period = dbt.date_trunc(grain, 'cast(' ~ column ~ ' as ' ~ dbt.type_timestamp() ~ ')') -%}
select {{ period }} as period_start, count(*) as row_count from {{ relation }}
where {{ column }} is not null
group by {{ period }}
{%- endmacro %}
