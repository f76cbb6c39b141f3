{# Fabric has ALTER COLUMN only in preview, so the values move to a new column, which comes last. #}
{% macro fabric__alter_column_type(relation, column_name, new_column_type) %}
    {%- set table, old = relation.render(), adapter.quote(column_name) -%}
    {%- set new = api.Column('dbt_retyped', new_column_type) -%}
    {%- for step in [
        'alter table ' ~ table ~ ' add ' ~ new.quoted ~ ' ' ~ new_column_type ~ ' null',
        'update ' ~ table ~ ' set ' ~ new.quoted ~ ' = cast(' ~ old ~ ' as ' ~ new_column_type ~ ')',
        'alter table ' ~ table ~ ' drop column ' ~ old,
        adapter.rename_sql(relation, column_name, column=new.name),
    ] -%}
        {%- do run_statement('alter_column_type', step, begin=true) -%}
    {%- endfor -%}
{% endmacro %}
