{# The `indexes` config, on the engines that have indexes. #}

{% macro default__create_indexes(relation) %}
    {% for index in config.get('indexes', []) %}
        {% set create = get_create_index_sql(relation, index) %}
        {% if create %}{% do run_statement(none, create) %}{% endif %}
    {% endfor %}
{% endmacro %}


{% macro default__get_create_index_sql(relation, index_dict) %}{{ return(none) }}{% endmacro %}


{% macro index_columns(index) %}
    {% if index is not mapping or not index.get('columns') or index.columns is string %}
        {% do exceptions.raise_compiler_error("Each of `indexes` needs a list of columns, as in {'columns': ['id']}.") %}
    {% endif %}
    {{ return(index.columns | join(', ')) }}
{% endmacro %}
