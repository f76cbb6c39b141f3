{# The built-in materializations are Python. These are their names for users' own to call. #}

{% materialization view, default %}{{ return(materialize('view')) }}{% endmaterialization %}

{% materialization table, default %}{{ return(materialize('table')) }}{% endmaterialization %}

{% materialization incremental, default %}{{ return(materialize('incremental')) }}{% endmaterialization %}

{% materialization seed, default %}{{ return(materialize('seed')) }}{% endmaterialization %}

{% materialization snapshot, default %}{{ return(materialize('snapshot')) }}{% endmaterialization %}

{% materialization test, default %}{{ return(materialize('test')) }}{% endmaterialization %}


{% macro should_full_refresh() %}
    {{ return(config.get('full_refresh', flags.FULL_REFRESH)) }}
{% endmacro %}


{% macro should_store_failures() %}
    {{ return(config.get('store_failures', flags.STORE_FAILURES)) }}
{% endmacro %}


{% macro is_incremental() %}
    {% if not execute or config.get('materialized') != 'incremental' or should_full_refresh() %}
        {{ return(false) }}
    {% endif %}
    {% set existing = dbt.load_relation(this) %}
    {{ return(existing is not none and existing.is_table) }}
{% endmacro %}
