{% macro default__current_timestamp() %}now(){% endmacro %}
