{# SQL functions: the files in `functions/`. #}

{% materialization function, default %}{{ return(materialize('function')) }}{% endmaterialization %}


{% macro default__scalar_function_sql(target_relation) %}
    {% do exceptions.raise_compiler_error('SQL functions are not supported on ' ~ target.type ~ '.') %}
{% endmacro %}
