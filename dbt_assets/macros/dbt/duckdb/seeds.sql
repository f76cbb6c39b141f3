{% macro duckdb__bare_numeric_scale() %}{{ return(3) }}{% endmacro %}
