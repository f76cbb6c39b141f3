{% macro postgres__bare_numeric_scale() %}{{ return(16383) }}{% endmacro %}
