"""The fast ways of calling and returning give what Jinja's own would."""

import tracemalloc

import pytest

from dbt_assets.jinja.code_cache import CodeCache
from tests.support.expressions import evaluate

MACROS = """
    {% macro in_a_loop(items, last='none') %}
        {% for item in items %}
            {% if item == 1 %}text{% elif item == 2 %}a{{ return('two') }}b
            {% else %}{% do return(item) %}{% endif %}
        {% endfor %}{{ return(last) }}
    {% endmacro %}
    {% macro twice() %}{{ caller() }}{{ caller() }}{% endmacro %}
    {% macro in_a_block() %}{% call twice() %}{{ return('inner') }}{% endcall %}!{% endmacro %}
    {% macro in_a_tree(tree) -%}
        {% for item in tree recursive %}{{ return(item) if item is number else loop(item) }}{% endfor %}
    {%- endmacro %}
    {% macro the_rest(first) %}{{ return(varargs | length + kwargs | length) }}{% endmacro %}
    {% macro silent(seen) %}a
        {% for n in [1, 2] %}b{{ seen.append(n) }}{% if n %}c{% else %}d{% endif %}{% endfor %}
        {% set kept %}e{% endset %}{{ return(kept ~ seen | join) }}f
    {% endmacro %}
    {% macro cut_short() %}{{ return("early") }} {{ varargs }}{{ kwargs }}{% endmacro %}
    {% macro with_blocks(n) %}{% block a %}a{% endblock %}{% block b scoped %}{{ n }}{% endblock %}{% endmacro %}
    {% macro not_given(value) %}{{ return(value is defined) }}{% endmacro %}
"""  # noqa: E501


def test_macros_return_and_take_arguments_as_in_jinja(project):
    project.write({"macros/all.sql": MACROS})
    expected = {
        "in_a_loop([1, 2, 3])": "two",
        "in_a_loop([1, 7])": "7",
        "in_a_loop([1])": "none",
        "in_a_loop(last='named', items=[])": "named",
        "in_a_block()": "inner!",  # the nearest macro is the one that it leaves
        "in_a_tree([[[4], 5]])": "4",
        "the_rest(1, 2, 3, x=4)": "3",
        "silent([])": "e12",
        "cut_short(1, x=2)": "early",
        "with_blocks(3)": "a3",
        "not_given()": "False",
    }
    found = evaluate(project, [f"dbt.string_literal({call})" for call in expected])
    assert dict(zip(expected, found.values(), strict=True)) == expected


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data[:-9] + b"x" * 9])
def test_a_damaged_cache_of_code_is_a_miss_and_starts_again(tmp_path, damage):
    CodeCache(tmp_path).add("one", compile("1", "", "eval"))
    assert eval(CodeCache(tmp_path).get("one")) == 1
    [file] = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    cache = CodeCache(tmp_path)
    assert cache.get("one") is None
    cache.add("two", compile("2", "", "eval"))
    assert eval(CodeCache(tmp_path).get("two")) == 2


def test_a_cache_of_code_finds_what_another_process_adds_once_it_is_whole(tmp_path):
    reader, writer = CodeCache(tmp_path), CodeCache(tmp_path)
    writer.add("one", compile("1", "", "eval"))
    assert reader.get("two") is None
    writer.add("two", compile("2", "", "eval"))
    [file] = tmp_path.iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:-3])
    assert reader.get("two") is None
    with file.open("ab") as end:
        end.write(whole[-3:])
    assert eval(reader.get("two")) == 2


def test_a_cache_of_code_that_is_made_anew_is_not_read_from_the_middle_of_an_entry(tmp_path):
    reader, writer = CodeCache(tmp_path), CodeCache(tmp_path)
    writer.add("one", compile("1", "", "eval"))
    assert reader.get("one")
    [file] = tmp_path.iterdir()
    a_huge_tuple = b"(\xff\xff\xff\x07"
    file.write_bytes(b"x" * file.stat().st_size + a_huge_tuple * 2)
    tracemalloc.start()
    try:
        assert reader.get("two") is None
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
