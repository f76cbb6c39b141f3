{# Each value is hashed as bytes: as text, floats and times are rounded. #}
{% macro tsql__row_digest_sql(relation, columns, is_source) -%}
select count_big(*) as row_count
    {%- for start in (1, 5) %}, sum(cast(cast(substring(row_hash, {{ start }}, 4) as int) as bigint)) as sum_{{ start }}{% endfor %}
from (
    select cast(hashbytes('MD5', concat(cast('' as varchar(max))
    {%- for column in columns -%}
        , '|', convert(varchar(32), cast(hashbytes('MD5', cast({{ column.quoted }} as varbinary(max))) as varbinary(16)), 2)
    {%- endfor -%}
    )) as varbinary(16)) as row_hash from {{ relation }}
) as hashed
{%- endmacro %}


{% macro tsql__view_definitions_sql(relation) -%}
select {{ adapter.text(relation.identifier) }} as name, definition
from {{ relation.quoted(relation.database) }}.sys.sql_modules
where object_id = object_id({{ adapter.text(relation.render()) }})
{%- endmacro %}
