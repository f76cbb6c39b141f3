{# `persist_docs`: descriptions as comments in the database. #}

{% macro default__persist_docs(relation, model, for_relation=true, for_columns=true) %}
    {% if for_relation and config.persist_relation_docs() and model.description %}
        {% do run_statement(none, alter_relation_comment(relation, model.description)) %}
    {% endif %}
    {% if for_columns and config.persist_column_docs() and model.columns %}
        {% set comments = alter_column_comment(relation, model.columns) | trim %}
        {% if comments %}{% do run_statement(none, comments) %}{% endif %}
    {% endif %}
{% endmacro %}


{% macro default__alter_relation_comment(relation, relation_comment) -%}
    comment on {{ relation_keyword(relation) }} {{ relation.render() }} is {{ text_literal(relation_comment) }}
{%- endmacro %}


{% macro default__alter_column_comment(relation, column_dict) -%}
    {%- for name, description in column_descriptions(relation, column_dict).items() %}
    comment on column {{ relation.render() }}.{{ adapter.quote(name) }} is {{ text_literal(description) if description else 'null' }};
    {%- endfor -%}
{%- endmacro %}


{# By the names that the relation has. A column that only YAML has brings a warning. #}
{% macro column_descriptions(relation, column_dict) %}
    {% set stored, found, unknown = {}, {}, [] %}
    {% set names = adapter.get_columns_in_relation(relation) | map(attribute='name') | list %}
    {% for name in names %}{% do stored.setdefault(name | lower, name) %}{% endfor %}
    {% for name in names %}{% do stored.update({name: name}) %}{% endfor %}
    {% for written, column in column_dict.items() %}
        {% set name = stored.get(written) or stored.get(written | lower) %}
        {% do found.update({name: column.description}) if name else unknown.append(written) %}
    {% endfor %}
    {% if unknown %}
        {% do exceptions.warn(relation.render() ~ ' lacks columns that its YAML describes: ' ~ unknown | join(', ') ~ '.') %}
    {% endif %}
    {{ return(found) }}
{% endmacro %}
