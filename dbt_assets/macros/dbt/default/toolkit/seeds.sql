{# For users' own seed materializations, which get their table from `load_agate_table()`. #}

{% macro default__create_csv_table(model, agate_table) %}
    {% set columns = [] %}
    {% for name in agate_table.column_names %}
        {% set type = model.config.column_types.get(name) or adapter.convert_type(agate_table, loop.index0) %}
        {% do columns.append((adapter.quote_seed_column(name, model.config.quote_columns), type)) %}
    {% endfor %}
    {% set ddl = get_create_columns_sql(this, columns) %}
    {% do run_statement(none, ddl, begin=true) %}
    {{ return(ddl) }}
{% endmacro %}


{% macro default__reset_csv_table(model, full_refresh, old_relation, agate_table) %}
    {% if full_refresh %}
        {% do adapter.begin() %}
        {% do adapter.drop_relation(old_relation) %}
        {{ return(create_csv_table(model, agate_table)) }}
    {% endif %}
    {% do adapter.truncate_relation(old_relation) %}
    {{ return('truncate table ' ~ old_relation) }}
{% endmacro %}


{% macro default__load_csv_rows(model, agate_table) %}
    {% do adapter.load_rows(this, agate_table) %}
    {{ return('-- ' ~ agate_table.rows | length ~ ' rows were loaded in bulk') }}
{% endmacro %}


{% macro default__get_csv_sql(create_or_truncate_sql, insert_sql) -%}
{{ create_or_truncate_sql }};
{{ insert_sql }}
{%- endmacro %}


{% macro get_seed_column_quoted_csv(model, column_names) -%}
    {% for name in column_names -%}
        {{ adapter.quote_seed_column(name, model.config.quote_columns) }}{{ ', ' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{# These two are for `adapter.add_query`. Our own seeds are loaded in bulk, not in batches. #}
{% macro default__get_batch_size() %}{{ return(10000) }}{% endmacro %}

{% macro default__get_binding_char() %}{{ return('%s') }}{% endmacro %}
