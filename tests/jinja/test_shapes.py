import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbt_assets.core.errors import Location, TemplateError
from dbt_assets.jinja.environment import environment
from dbt_assets.jinja.render import render
from dbt_assets.jinja.shapes import Shape, pieces_of

HERE = Location("model.sql", 1)
PIECES = [
    *("select 1", " ", "\n", "'", "{ x", "}}", "é"),
    *("{{ 'a' 'b' }}", '{{ "}}" }}', r"{{ 'a\nb\\ \'é' }}", "{{- 1_0 + 2.5 -}}", "{{ -1 ** 2 }}"),
    *("{{ rows.0.1 }}", "{{ {'a': {'b': 1}}.a['b'] }}", "{{ 'a,b'.split(',')[1:] }}"),
    *("{# a {{ comment }} #}", "{#- trim -#}", "{% raw %}{{ raw }}{% endraw %}"),
    *("{{ 6 is divisibleby 3 }}", "{{ 'a' is in 'abc' }}", "{{ 1 if rows is defined else 2 }}"),
    "{%- for i in range(2) %} {{ i }}'{% endfor -%}",
    "{% set x %} text {% endset %}{{ x | trim }}",
    "{% macro m(a='d') %}<{{ a }}>{% endmacro %}{{ m() }}{{ m(3) }}",
    *("{{ x }}", "{% set x = 'y' %}", "{% set x, _y = 1, 2 %}{{ _y }}", "{{ m('z') if m }}"),
    "{% set x | replace(old='a', new='b') %}a{% endset %}",
    "{% if rows %}{% set x = 3 %}{% elif x %}b{% else %}c{% endif %}",
    "{% with x = 4 %}{{ x }}{% endwith %}{% filter upper %}a{% endfilter %}",
    "{% set n = namespace(a=0) %}{% for r in rows %}{% set n.a = 5 %}{% endfor %}{{ n.a }}",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6))
def test_a_shape_renders_as_its_template_does(pieces):
    template, names = "".join([*pieces, "{{ '.' }}"]), {"rows": [[1, 2]]}
    assert render(template, names, HERE) == environment("text").from_string(template).render(names)


def test_models_that_differ_in_text_and_constants_share_a_shape():
    def shapes(template):
        return {piece.source for piece in pieces_of(template) if isinstance(piece, Shape)}

    first = "{% set n = 1 %}select * from {{ ref('a') }}{% if n %} limit 1{% endif %}"
    second = '{% if n %}x{% endif %}\n{{ref("b")}} join {{ ref("c") }}{%- set n = 2 -%}'
    assert len(shapes(first)) == 3
    assert shapes(first) == shapes(second)


@pytest.mark.parametrize("fault", ["{{ missing() }}", "{{ 1 + }}", "{% endif %}"])
def test_errors_name_the_templates_own_line(fault):
    with pytest.raises(TemplateError) as raised:
        render(f"one\n{{{{ 2 }}}} {{{{ 2 }}}}\n{{# 3 #}}\n{fault}\nfive", {}, HERE)
    assert raised.value.where == Location("model.sql", 4)
