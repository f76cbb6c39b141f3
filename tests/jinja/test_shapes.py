import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2.sandbox import SandboxedEnvironment

from dbt_assets.core.errors import Location, TemplateError
from dbt_assets.jinja.environment import environment
from dbt_assets.jinja.render import render
from dbt_assets.jinja.shapes import Shape, pieces_of

HERE = Location("model.sql", 1)
PLAIN = SandboxedEnvironment(extensions=["jinja2.ext.do"])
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
    "{% set x %}({{ x }}){% endset %}",
    "{% set x | replace(old='a', new='b') %}a{% endset %}",
    "{% if rows %}{% set x = 3 %}{% elif x %}b{% else %}c{% endif %}",
    "{% with x = 4 %}{{ x }}{% endwith %}{% filter upper %}a{% endfilter %}",
    "{% set n = namespace(a=0) %}{% for r in rows %}{% set n.a = 5 %}{% endfor %}{{ n.a }}",
    "{% for r in rows if r %}{% if loop.last %}{% set x = r %}{% endif %}{{ x }}{% endfor %}",
    "{% macro w() %}({{ caller(x) }}){% endmacro %}{% call(v) w() %}{{ v }}{{ 7 }}{% endcall %}",
    "{% macro k(a, b=a) %}{{ [b, kwargs.c, varargs] }}{% endmacro %}{{ k(1, c=x is defined) }}",
    "{% if false %}{{ 1 | no_such_filter }}{{ 1 is no_such_test }}{% endif %}{{ x | default(8) }}",
    "{% for r in [] %}{% else %}{% do rows.count(x) %}{{ rows[0] | join }}{% endfor %}",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6))
def test_a_template_renders_as_in_plain_jinja_both_whole_and_as_shapes(pieces):
    template, names = "".join([*pieces, "{{ '.' }}"]), {"rows": [[1, 2]]}
    expected = PLAIN.from_string(template).render(names)
    assert render(template, names, HERE) == expected
    assert environment("text").from_string(template).render(names) == expected


@given(*[st.sampled_from(PIECES)] * 3, st.sampled_from(["", "scoped"]))
def test_a_named_block_renders_in_its_place(before, inside, after, scoped):
    block = f"{{% block b {scoped} %}}{inside} {{{{ i }}}}{{% endblock %}}"
    template = f"{before} {{% for i in [5] %}}{block}{{% endfor %}}{after}."
    names = {"rows": [[1, 2]]}
    assert render(template, names, HERE) == PLAIN.from_string(template).render(names)


@pytest.mark.parametrize(
    "template",
    [
        "a {% block b %}one{{ 5 }}{% endblock %} {{ self.b() }}",
        "{%- block b %}one{% endblock %} {% if rows %}two {{ self.b() }}{% endif %}",
        "a{# b #} {{ self.b() ~ 'c' }} {% if false %}{% block b %}one{% endblock %}{% endif %} d",
    ],
)
def test_a_named_block_renders_its_own_text_again_through_self(template):
    names = {"rows": [[1, 2]]}
    assert render(template, names, HERE) == PLAIN.from_string(template).render(names)


def test_a_scoped_block_of_a_model_sees_its_loop_and_dbts_names(project):
    block = "{% block b scoped %}{{ i }} + {{ var('n', 10) }} + {% endblock %}"
    project.write({"models/a.sql": "select {% for i in [1, 2] %}" + block + "{% endfor %} 0 as n"})
    project.run("run")
    assert project.rows("a") == [(23,)]


def test_a_block_that_sets_a_variable_can_read_its_earlier_value():
    template = "{% set q %}a{% endset %}{% set q %}({{ q }}){% endset %}{{ q }}"
    assert render(template, {}, HERE) == "(a)"


def test_a_macro_that_outlasts_its_block_finds_that_blocks_names_undefined():
    inner = "{{ z }}{% macro m() %}[{{ z }}]{% endmacro %}{% set n.m = m %}"
    template = "{% set n = namespace() %}{% with %}" + inner + "{% endwith %}{{ n.m() }}"
    assert render(template, {}, HERE) == PLAIN.from_string(template).render() == "[]"


def test_models_that_differ_in_text_and_constants_share_a_shape():
    def shapes(template):
        return {piece.source for piece in pieces_of(template) if isinstance(piece, Shape)}

    first = "{% set n = 1 %}select * from {{ ref('a') }}{% if n %} limit 1{% endif %}"
    second = '{% if n %}x{% endif %}\n{{ref("b")}} join {{ ref("c") }}{%- set n = 2 -%}'
    assert len(shapes(first)) == 3
    assert shapes(first) == shapes(second)


@pytest.mark.parametrize(
    "fault",
    [
        "{{ missing() }}",
        "{{ 1 + }}",
        "{% endif %}",
        "{{ x.'a' }}",
        "{% set 'a' = 1 %}",
        "{{ 1 | nil }}",
    ],
)
def test_errors_name_the_templates_own_line(fault):
    with pytest.raises(TemplateError) as raised:
        render(f"one\n{{{{ 2 }}}} {{{{ 2 }}}}\n{{# 3 #}}\n{fault}\nfive", {}, HERE)
    assert raised.value.where == Location("model.sql", 4)
