{# The table in which a node's state is kept between runs. #}

{% macro default__ledger_create_sql(ledger) -%}
    {{ get_create_columns_sql(ledger, [
        ('topic', 'varchar(100)'),
        ('relation_name', 'varchar(1000)'),
        ('written_at', 'varchar(40)'),
        ('format_version', 'integer'),
        ('content', 'varchar(4000)'),
    ]) }}
{%- endmacro %}


{% macro default__ledger_entries_sql(ledger, topic, names) -%}
select written_at, format_version, relation_name, content from {{ ledger }}
where {{ ledger_entry_is(topic, names) }}
{%- endmacro %}


{% macro default__ledger_add_sql(ledger, topic, entries, written_at, format_version) -%}
insert into {{ ledger }} (topic, relation_name, written_at, format_version, content) values
    {%- for name, content in entries %}
({{ text_literal(topic) }}, {{ text_literal(name) }}, '{{ written_at }}', {{ format_version }}, {{ text_literal(content) }})
        {{- ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{% macro default__ledger_prune_sql(ledger, topic, names, latest) -%}
delete from {{ ledger }} where {{ ledger_entry_is(topic, names) }} and written_at < {{ text_literal(latest) }}
{%- endmacro %}


{% macro ledger_entry_is(topic, names) -%}
    topic = {{ text_literal(topic) }}
    {%- if names %} and relation_name in (
        {%- for name in names %}{{ text_literal(name) }}{{ ', ' if not loop.last }}{% endfor -%}
    ){% endif %}
{%- endmacro %}

