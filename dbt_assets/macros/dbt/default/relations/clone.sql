{# An engine that can copy a table within a database, without copying its rows, has both of these. #}

{% macro default__can_clone_table() %}{{ return(false) }}{% endmacro %}


{% macro default__create_or_replace_clone(this_relation, defer_relation) %}
    {% do exceptions.raise_compiler_error('Tables cannot be cloned on ' ~ target.type ~ '.') %}
{% endmacro %}
