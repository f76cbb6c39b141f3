{# Where a node's relation goes, and what it is called. #}

{% macro default__generate_database_name(custom_database_name=none, node=none) -%}
    {{ target.database if custom_database_name is none else custom_database_name }}
{%- endmacro %}


{% macro default__generate_schema_name(custom_schema_name=none, node=none) -%}
    {{ target.schema }}{{ '' if custom_schema_name is none else '_' ~ custom_schema_name | trim }}
{%- endmacro %}


{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
    {%- set is_custom = target.name == 'prod' and custom_schema_name is not none -%}
    {{ custom_schema_name | trim if is_custom else target.schema }}
{%- endmacro %}


{% macro default__generate_alias_name(custom_alias_name=none, node=none) -%}
    {%- set suffix = '_v' ~ node.version | replace('.', '_') if node.version else '' -%}
    {{ custom_alias_name | trim if custom_alias_name else node.name ~ suffix }}
{%- endmacro %}

{# The name of the view that points at a model's latest version. #}
{% macro default__generate_latest_version_pointer_alias(custom_alias_name=none, node=none) -%}
    {{ custom_alias_name | trim if custom_alias_name else node.name }}
{%- endmacro %}
