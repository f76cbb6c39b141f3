{# An amount in a currency's hundredths, as dollars. #}
{% macro to_dollars(cents, dollars_per_unit=1) -%}
    cast(round({{ cents }} * {{ dollars_per_unit }} * 0.01, 2) as decimal(16, 2))
{%- endmacro %}
