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


{% macro default__ledger_entries_sql(ledger, topic, name) -%}
select written_at, format_version, content from {{ ledger }} where {{ ledger_entry_is(topic, name) }}
{%- endmacro %}


{% macro default__ledger_add_sql(ledger, topic, name, written_at, format_version, content) -%}
insert into {{ ledger }} (topic, relation_name, written_at, format_version, content)
values ({{ ledger_text(topic) }}, {{ ledger_text(name) }}, '{{ written_at }}', {{ format_version }}, {{ ledger_text(content) }})
{%- endmacro %}


{% macro default__ledger_prune_sql(ledger, topic, name, latest) -%}
delete from {{ ledger }} where {{ ledger_entry_is(topic, name) }} and written_at < {{ ledger_text(latest) }}
{%- endmacro %}


{% macro ledger_entry_is(topic, name) -%}
    topic = {{ ledger_text(topic) }} and relation_name = {{ ledger_text(name) }}
{%- endmacro %}


{% macro ledger_text(text) -%}
    {{ dbt.string_literal(dbt.escape_single_quotes(text)) }}
{%- endmacro %}
