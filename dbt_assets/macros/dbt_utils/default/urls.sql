{# The parts of a URL, which need not have a scheme. #}

{% macro default__get_url_host(field) -%}
    {{ dbt_utils._before(dbt.replace(dbt_utils._host_and_path(field), "'#'", "'/'"), '/') }}
{%- endmacro %}


{% macro default__get_url_path(field) -%}
    {%- set address = dbt_utils._host_and_path(field) -%}
    {{ dbt_utils._from(address, dbt.position("'/'", dbt.concat([address, "'/'"])) ~ ' + 1') }}
{%- endmacro %}


{# With `&` before every name, the parameter `id` is not found in `user_id=`. #}
{% macro default__get_url_parameter(field, url_parameter) -%}
    {%- set marked = dbt.concat(["'&'", dbt.replace(dbt.replace(field, "'?'", "'&'"), "'#'", "'&'")]) -%}
    {%- set found = dbt.position(dbt.string_literal('&' ~ dbt.escape_single_quotes(url_parameter) ~ '='), marked) -%}
    {%- set rest = dbt_utils._from(field, 'nullif(' ~ found ~ ', 0) + ' ~ (url_parameter | length + 1)) -%}
    nullif({{ dbt_utils._before(dbt.replace(rest, "'#'", "'&'"), '&') }}, '')
{%- endmacro %}


{% macro _host_and_path(url) -%}
    {%- set address = dbt_utils._before(url, '?') -%}
    {{ dbt_utils._from(address, 'coalesce(nullif(' ~ dbt.position("'://'", address) ~ ', 0) + 3, 1)') }}
{%- endmacro %}


{% macro _before(text, mark) -%}
    {%- set literal = dbt.string_literal(mark) -%}
    substring({{ text }}, 1, {{ dbt.position(literal, dbt.concat([text, literal])) }} - 1)
{%- endmacro %}


{# T-SQL's `substring` must be given a length. #}
{% macro _from(text, start) %}substring({{ text }}, {{ start }}, 1000000000){% endmacro %}
