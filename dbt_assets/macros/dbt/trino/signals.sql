{# By itself, `checksum` takes a NULL field for a zero. #}
{% macro trino__row_digest_sql(relation, columns, is_source) -%}
select count(*), checksum(row(
    {%- for column in columns -%}
        {{ column.quoted }}, {{ column.quoted }} is null{{ ', ' if not loop.last }}
    {%- endfor -%}
)) from {{ relation }}
{%- endmacro %}
