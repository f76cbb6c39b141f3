{# Text for logs and names. #}

{% macro default__pretty_time(format='%H:%M:%S') %}
    {{ return(modules.datetime.datetime.now().strftime(format)) }}
{% endmacro %}


{% macro default__pretty_log_format(message) %}{{ return(dbt_utils.pretty_time() ~ ' + ' ~ message) }}{% endmacro %}


{% macro default__log_info(message) %}{{ log(dbt_utils.pretty_log_format(message), info=true) }}{% endmacro %}


{% macro slugify(string) %}
    {% set words = modules.re.sub('[ -]+', '_', (string or '') | lower) %}
    {% set slug = modules.re.sub('[^a-z0-9_]', '', words) %}
    {{ return('_' ~ slug if slug[:1].isdigit() else slug) }}
{% endmacro %}
