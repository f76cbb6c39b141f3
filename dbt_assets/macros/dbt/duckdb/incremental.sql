{% macro duckdb__merge_options() %}
    {% for name in ('merge_clauses', 'merge_on_using_columns') if config.get(name) %}
        {{ exceptions.raise_compiler_error(
            '`' ~ name ~ '` is not supported. Use `unique_key`, or a custom incremental strategy.'
        ) }}
    {% endfor %}
    {% set updates = {} %}
    {% for name, expression in config.get('merge_update_set_expressions', {}).items() %}
        {% do updates.update({column_of(none, name): expression}) %}
    {% endfor %}
    {{ return({
        'updates': updates,
        'update_condition': config.get('merge_update_condition'),
        'insert_condition': config.get('merge_insert_condition'),
    }) }}
{% endmacro %}
