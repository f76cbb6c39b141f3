{# Asking the database. While parsing, each of these gives an empty answer or its default. #}

{% macro default__get_column_values(table, column, order_by='count(*) desc', max_records=none, default=none, where=none) %}
    {% set otherwise = [] if default is none else default %}
    {% if not execute %}{{ return(otherwise) }}{% endif %}
    {% do dbt_utils._is_stored(table, 'get_column_values') %}
    {% if dbt.load_relation(table) is none %}
        {% if default is not none %}{{ return(default) }}{% endif %}
        {{ exceptions.raise_compiler_error(
            'get_column_values: ' ~ table.render() ~ ' does not exist. Build it first, or give a `default`.'
        ) }}
    {% endif %}
    {% set query %}
        select {{ column }} as value from {{ table }}
        {{ 'where ' ~ where if where }}
        group by {{ column }}
        order by {{ order_by }}
    {% endset %}
    {% set _, found = adapter.execute(query, fetch=true, limit=none if max_records is none else max_records | int) %}
    {{ return(found.columns[0].values() | list or otherwise) }}
{% endmacro %}


{% macro default__get_filtered_columns_in_relation(from, except=[]) %}
    {{ return(dbt_utils._columns(from, except, 'get_filtered_columns_in_relation') | map(attribute='name') | list) }}
{% endmacro %}


{% macro _columns(relation, except, macro) %}
    {% do dbt_utils._is_stored(relation, macro) %}
    {% set unwanted = dbt_utils._list(except) | map('lower') | list %}
    {% set columns = [] %}
    {% for column in adapter.get_columns_in_relation(relation) if column.name | lower not in unwanted %}
        {% do columns.append(column) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{% macro default__get_query_results_as_dict(query) %}
    {% set found = {} %}
    {% for column in (dbt.run_query(query).columns if execute else []) %}
        {% do found.update({column.name: column.values()}) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro default__get_single_value(query, default=none) %}
    {% set rows = dbt.run_query(query).rows if execute else [] %}
    {{ return(rows[0][0] if rows else default) }}
{% endmacro %}


{% macro default__get_relations_by_pattern(schema_pattern, table_pattern, exclude='', database=target.database) %}
    {{ return(dbt_utils._relations(
        dbt_utils.get_tables_by_pattern_sql(schema_pattern, table_pattern, exclude, database), database
    )) }}
{% endmacro %}


{% macro default__get_relations_by_prefix(schema, prefix, exclude='', database=target.database) %}
    {{ return(dbt_utils._relations(dbt_utils.get_tables_by_prefix_sql(schema, prefix, exclude, database), database)) }}
{% endmacro %}


{% macro _relations(query, database) %}
    {% set relations = [] %}
    {% for row in (dbt.run_query(query).rows if execute else []) | sort(attribute='0,1') %}
        {% do relations.append(api.Relation.create(database, row[0], row[1], row[2])) %}
    {% endfor %}
    {{ return(relations) }}
{% endmacro %}


{# In capitals, because a case-sensitive T-SQL database knows these names no other way. #}
{% macro default__get_tables_by_pattern_sql(schema_pattern, table_pattern, exclude='', database=target.database) -%}
    {%- set like = "like lower('{}') escape '\\'" -%}
    select TABLE_SCHEMA as table_schema, TABLE_NAME as table_name, {{ dbt_utils.get_table_types_sql() }}
    from {{ dbt_utils.tables_view(database) }}
    where lower(TABLE_SCHEMA) {{ like.format(dbt.escape_single_quotes(schema_pattern)) }}
        and lower(TABLE_NAME) {{ like.format(dbt.escape_single_quotes(table_pattern)) }}
        and lower(TABLE_NAME) not {{ like.format(dbt.escape_single_quotes(exclude or '')) }}
{%- endmacro %}


{% macro default__get_tables_by_prefix_sql(schema, prefix, exclude='', database=target.database) -%}
    {{ dbt_utils.get_tables_by_pattern_sql(schema, prefix ~ '%', exclude, database) }}
{%- endmacro %}


{% macro default__get_table_types_sql() -%}
    case when TABLE_TYPE = 'BASE TABLE' then 'table' when TABLE_TYPE = 'VIEW' then 'view' else 'external' end as table_type
{%- endmacro %}


{% macro default__tables_view(database) -%}
    {{ api.Relation.create(database).information_schema('TABLES') }}
{%- endmacro %}
