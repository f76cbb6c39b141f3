"""After any history of edits, a cached parse equals a cold one."""

import random

import pytest
from msgspec.structs import replace

from dbt_assets.core.errors import DbtAssetsError
from dbt_assets.core.options import Options
from dbt_assets.run.load import load


def macro(name, body, parameters=""):
    return f"{{% macro {name}({parameters}) %}}{body}{{% endmacro %}}"


def described(name, **properties):
    return {"models": [{"name": name, **properties}]}


def with_test(test):
    return described("a", columns=[{"name": "id", "data_tests": [test]}])


VERSIONS = {
    "models/a.sql": [
        "select 1",
        "\n\nselect 1",
        "{{ config(tags=var('v', 'none')) }}",
        "{{ config(alias=env_var('SHOP_E', 'a')) }}",
        "{{ outer() }}",
        "{{ config(meta={'has': inner is defined, 'full': flags.FULL_REFRESH}) }}",
        "{{ config(meta={'t': target.schema}) }}{{ adapter.dispatch('pick')() }}",
        "{% if var.has_var('v') %}{{ exceptions.warn('v') }}{% endif %}{{ var('nested', '') }}",
    ],
    "models/b.sql": ["select 2", "{{ ref('a') }}", "{{ config(enabled=var('v', 'x') != 'y') }}"],
    "models/deep/c.sql": ["select 3", "{{ config(post_hook='{{ outer() }}') }}"],
    "macros/outer.sql": [macro("outer", "{{ inner() }}"), macro("outer", "{{ ref('c') }}")],
    "macros/inner.sql": [
        macro("inner", "{{ config(tags='one') }}"),
        macro("inner", "{{ config(tags=var('v', 'two')) }}"),
    ],
    "macros/pick.sql": [
        macro("default__pick", "{{ config(tags='default') }}"),
        macro("default__pick", "") + macro("duckdb__pick", "{{ config(tags='duck') }}"),
    ],
    "macros/names.sql": [
        None,
        macro("generate_schema_name", "{{ env_var('SHOP_E', 's') }}", "custom, node"),
        macro("generate_schema_name", "{{ node.name }}_{{ var('v', '') }}", "custom, node"),
        macro("default__generate_alias_name", "x_{{ node.name }}", "custom, node"),
    ],
    "tests/generic/own.sql": [
        "{% test own(model, column_name, n=1) %}{{ config(severity='warn') }}{% endtest %}",
        "{% test own(model, column_name, n=1) %}{{ ref('c') }}{{ inner() }}{% endtest %}",
    ],
    "models/docs.md": ["{% docs d %}one{% enddocs %}", "{% docs d %}two{% enddocs %}"],
    "models/a.yml": [
        None,
        described("a", description="{{ doc('d') }}"),
        described("a", config={"tags": ["{{ env_var('SHOP_E', 'e') }}", "{{ var('v', 'v') }}"]}),
        described("c", config={"materialized": "table"}),
        with_test("unique"),
        with_test({"own": {"n": "{{ var('v', 1) }}"}}),
        with_test({"not_null": {"config": {"where": "{{ env_var('SHOP_E', 'w') }}"}}}),
        {"sources": [{"name": "r", "schema": "{{ var('v', 's') }}", "tables": [{"name": "t"}]}]},
    ],
    "seeds/s.csv": [None, "id\n1\n", "id\n2\n"],
}
SETTINGS = [
    {"vars": {}},
    {"vars": {"v": "x"}},
    {"vars": {"shop": {"v": "y"}, "nested": "{{ env_var('SHOP_E', '') and ref('c') }}"}},
    {"models": {}},
    {"models": {"shop": {"deep": {"+tags": "{{ env_var('SHOP_E', 'p') }}"}}}},
]


def parsed(spec, options, reuse_cache):
    messages = []
    try:
        manifest = load(spec, options, messages.append, reuse_cache).manifest
    except DbtAssetsError as error:
        return str(error)
    return manifest.nodes, manifest.disabled, messages


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 20))]
)
def test_a_cached_parse_equals_a_cold_one(project, monkeypatch, seed):
    chance, spec, options = random.Random(seed), project.spec, Options()
    project.write({name: versions[0] for name, versions in VERSIONS.items() if versions[0]})
    whole = 0
    for _ in range(80):
        edit = chance.choice(["file"] * 6 + ["vars", "vars", "env", "env", "flag", "settings"])
        if edit == "file":
            name = chance.choice([*VERSIONS, *["models/a.sql", "models/a.yml"] * 2])
            (project.root / name).unlink(missing_ok=True)
            if content := chance.choice(VERSIONS[name]):
                project.write({name: content})
        elif edit == "vars":
            spec = replace(spec, vars=chance.choice([{}, {"v": "y"}, {"v": "z"}]))
        elif edit == "env":
            monkeypatch.setenv("SHOP_E", chance.choice(["e1", "e2"]))
            if chance.random() < 0.3:
                monkeypatch.delenv("SHOP_E")
        elif edit == "flag":
            options = Options(full_refresh=not options.full_refresh)
        else:
            project.configure(chance.choice(SETTINGS))
        cached = parsed(spec, options, reuse_cache=True)
        assert cached == parsed(replace(spec, target_path="cold"), options, reuse_cache=False)
        whole += not isinstance(cached, str)
    assert whole > 20


@pytest.mark.parametrize("config", ["adapter.config", "builtins.ref.config"])
def test_a_file_that_reads_the_runtime_config_follows_the_variables(project, config):
    project.write({"models/a.sql": f"{{{{ config(alias={config}.cli_vars.name) }}}}"})
    for name in ("one", "two"):
        spec = replace(project.spec, vars={"name": name})
        assert parsed(spec, Options(), reuse_cache=True)[0]["model.shop.a"].alias == name
