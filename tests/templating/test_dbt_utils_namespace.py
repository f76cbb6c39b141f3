"""When the built-in dbt_utils serves a project, and what it says to calls that it cannot serve."""

import re

from tests.support.expressions import evaluate

KEY = "dbt_utils.generate_surrogate_key(['1'])"


def test_an_installed_package_wins(project):
    project.write(
        {
            "dbt_packages/dbt_utils/dbt_project.yml": {"name": "dbt_utils"},
            "dbt_packages/dbt_utils/macros/key.sql": (
                "{% macro generate_surrogate_key(fields) %}'installed'{% endmacro %}"
            ),
        }
    )
    assert evaluate(project, [KEY]) == {KEY: "installed"}


def test_it_serves_a_project_that_lists_the_package_and_has_not_installed_it(project):
    listed = {"package": "dbt-labs/dbt_utils", "version": [">=1.0.0", "<2.0.0"]}
    project.write({"packages.yml": {"packages": [listed]}})
    assert evaluate(project, [KEY]) == {KEY: "c4ca4238a0b923820dcc509a6f75849b"}


def test_a_project_can_override_its_macros_and_what_they_call(project):
    project.write(
        {
            "macros/own.sql": """
                {% macro default__hash(text) %}'own hash'{% endmacro %}
                {% macro duckdb__star(a, b, c, d, e, f) %}'own star'{% endmacro %}
            """
        }
    )
    assert list(evaluate(project, [KEY, "dbt_utils.star(this)"]).values()) == [
        "own hash",
        "own star",
    ]


def test_text_for_names_and_logs(project):
    cases = {
        "dbt_utils.slugify('1 Ca$h--Money')": "_1_cah_money",
        "dbt_utils.slugify(none)": "",
        "dbt_utils.group_by(3)": "group by 1,2,3",
        "dbt_utils.pretty_time('%%')": "%",
    }
    found = evaluate(project, [f"dbt.string_literal({call})" for call in cases])
    assert list(found.values()) == list(cases.values())
    project.write({"models/loud.sql": "{{ dbt_utils.log_info('hello') }} select 1 as n"})
    assert re.search(r"\d\d:\d\d:\d\d \+ hello", project.run("run", "-s", "loud").output)


def test_old_names_and_wrong_arguments_are_explained(project):
    advice = {
        "dbt_utils.datediff('a', 'b', 'day')": "dbt.datediff",
        "dbt_utils.type_string()": "dbt.type_string",
        "dbt_utils.surrogate_key(['a'])": "generate_surrogate_key",
        "dbt_utils.generate_surogate_key(['a'])": "generate_surrogate_key",
        "dbt_utils.deduplicate('t', group_by='a', order_by='b')": "partition_by",
        "dbt_utils.unpivot(table=this)": "`relation`",
        "config(materialized='insert_by_period')": "microbatch",
        "dbt_utils.get_column_values(ref('fleeting'), 'n')": "fleeting, which is ephemeral",
        "dbt_utils.get_column_values('orders', 'n')": "needs a relation",
        "dbt_utils.get_column_values(this, 'n')": "give a `default`",
        "dbt_utils.union_relations([])": "found no columns",
    }
    tests = [
        {"dbt_utils.unique_where": {"name": "unique", "column_name": "n"}},
        {"dbt_utils.not_null_where": {"name": "not_null", "column_name": "n"}},
        {"dbt_utils.expression_is_true": {"name": "true", "expression": "n", "condition": "n"}},
    ]
    project.write(
        {f"models/m{n}.sql": f"select {{{{ {call} }}}}" for n, call in enumerate(advice)}
        | {
            "models/fleeting.sql": "{{ config(materialized='ephemeral') }} select 1 as n",
            "models/tests.yml": {"models": [{"name": "fleeting", "data_tests": tests}]},
        }
    )
    results = project.run("run", exits=1).results
    for n, words in enumerate(advice.values()):
        assert words in results[f"m{n}"]["message"]
    messages = [result["message"] for result in project.run("test", exits=1).results.values()]
    assert ["the config `where`" in message for message in messages] == [True] * 3
