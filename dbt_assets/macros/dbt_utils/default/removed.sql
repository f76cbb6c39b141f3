{# What dbt-utils 1.0 took away. The names that it moved to `dbt` are explained where they are looked up. #}

{# Not while parsing: the node that asks may be disabled, or never selected. #}
{% macro _removed(name, replacement) %}
    {%- if execute -%}
        {{ exceptions.raise_compiler_error(name ~ ' was removed in dbt-utils 1.0. Use ' ~ replacement ~ '.') }}
    {%- endif -%}
{% endmacro %}


{% macro surrogate_key() %}
    {%- do (varargs, kwargs) -%}
    {{ dbt_utils._removed(
        'dbt_utils.surrogate_key',
        'dbt_utils.generate_surrogate_key, with the variable surrogate_key_treat_nulls_as_empty_strings for the same keys'
    ) }}
{% endmacro %}


{% macro current_timestamp_in_utc() %}
    {{ dbt_utils._removed('dbt_utils.current_timestamp_in_utc', 'dbt.current_timestamp_in_utc_backcompat') }}
{% endmacro %}


{% macro identifier(value) %}{{ dbt_utils._removed('dbt_utils.identifier', 'adapter.quote') }}{% endmacro %}


{% test unique_where(model, column_name) %}
    {{ dbt_utils._removed('The test unique_where', '`unique` with the config `where`') }}
{% endtest %}


{% test not_null_where(model, column_name) %}
    {{ dbt_utils._removed('The test not_null_where', '`not_null` with the config `where`') }}
{% endtest %}


{% materialization insert_by_period, default %}
    {{ dbt_utils._removed('The materialization insert_by_period', 'an incremental model with the strategy microbatch') }}
{% endmaterialization %}
