{#
    Under --publish-after-tests a transaction stays open until the tests pass. Hooks that belong
    outside it are skipped here, and run before and after it instead.
#}
{% macro run_hooks(hooks, inside_transaction=true) %}
    {%- if not inside_transaction and adapter.holds_commits() %}{{ return('') }}{% endif -%}
    {%- for hook in hooks if hook.transaction == inside_transaction -%}
        {%- if not inside_transaction %}{% do adapter.commit() %}{% endif -%}
        {%- set hook_sql = render(hook.sql) | trim -%}
        {%- if hook_sql %}{% do run_statement(none, hook_sql, begin=inside_transaction) %}{% endif -%}
    {%- endfor -%}
{% endmacro %}


{% macro make_hook_config(sql, inside_transaction) -%}
    {{ tojson({'sql': sql, 'transaction': inside_transaction}) }}
{%- endmacro %}

{% macro before_begin(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}

{% macro in_transaction(sql) %}{{ make_hook_config(sql, true) }}{% endmacro %}

{% macro after_commit(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}


{% macro set_sql_header(config) %}
    {%- do config.set('sql_header', caller()) -%}
{% endmacro %}
