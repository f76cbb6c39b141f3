{# Checking the arguments of macros. Other packages call `_is_relation` and `_is_ephemeral` too. #}

{% macro _is_relation(obj, macro) %}
    {%- if not (obj is mapping and obj.get('metadata', {}).get('type', '').endswith('Relation')) -%}
        {{ exceptions.raise_compiler_error(
            macro ~ " needs a relation, such as ref('orders') with no quotes around it, but got: " ~ obj
        ) }}
    {%- endif -%}
{% endmacro %}


{% macro _is_ephemeral(obj, macro) %}
    {%- if obj.is_cte -%}
        {{ exceptions.raise_compiler_error(
            macro ~ ' asks the database about ' ~ obj.name | replace(api.Relation.add_ephemeral_prefix(''), '')
            ~ ', which is ephemeral and so is not there. Materialize it as a view or a table.'
        ) }}
    {%- endif -%}
{% endmacro %}


{% macro _is_stored(relation, macro) %}
    {%- do dbt_utils._is_relation(relation, macro) -%}
    {%- do dbt_utils._is_ephemeral(relation, macro) -%}
{% endmacro %}


{# One name where a list is expected would otherwise be taken letter by letter. #}
{% macro _list(value) %}
    {{ return([] if not value else [value] if value is string else value | list) }}
{% endmacro %}
