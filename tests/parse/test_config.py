import json

import pytest


def test_closer_layers_win_and_tags_add_up(project):
    folder = {"+materialized": "table", "+schema": "mart", "+tags": "folder", "+meta": {"a": 2}}
    project.configure({"models": {"+tags": ["all"], "+meta": {"b": 1}, "shop": {"marts": folder}}})
    described = {"name": "orders", "config": {"schema": "sales", "alias": "x", "tags": ["yaml"]}}
    project.write(
        {
            "models/marts/orders.sql": "{{ config(alias='all_orders', tags='code') }} select 1",
            "models/marts/orders.yml": {"models": [described]},
        }
    )
    node = project.node("orders")
    assert (node.materialized, node.schema, node.alias) == (
        "table",
        "analytics_sales",
        "all_orders",
    )
    assert node.tags == ["all", "folder", "yaml", "code"]
    assert node.config["meta"] == {"a": 2, "b": 1}


def test_the_root_project_overrides_a_packages_config_and_vars(project):
    project.configure({"models": {"kit": {"+materialized": "table"}}, "vars": {"kit": {"n": "b"}}})
    project.write(
        {
            "dbt_packages/kit/dbt_project.yml": {"name": "kit", "vars": {"n": "a"}},
            "dbt_packages/kit/models/m.sql": "{{ config(materialized='view', alias=var('n')) }}",
        }
    )
    assert (project.node("m").materialized, project.node("m").alias) == ("table", "b")


def test_a_project_can_name_schemas_its_own_way(project):
    macro = "{% macro generate_schema_name(name, node) %}{{ name }}_{{ node.name }}{% endmacro %}"
    project.write({"macros/names.sql": macro, "models/a.sql": "{{ config(schema='x') }}"})
    assert project.node("a").schema == "x_a"


def test_descriptions_read_docs_blocks(project):
    project.write(
        {
            "models/a.sql": "select 1",
            "models/a.md": "{% docs about %}\nOne row.\n{% enddocs %}",
            "models/a.yml": {"models": [{"name": "a", "description": "{{ doc('about') }}"}]},
        }
    )
    assert project.node("a").description == "One row."


def test_generic_tests_have_dbts_ids(project):
    project.configure({"name": "probe"})
    table = {"name": "t", "columns": [{"name": "c", "tests": ["unique"]}]}
    project.write({"models/raw.yml": {"sources": [{"name": "raw", "tables": [table]}]}})
    assert "test.probe.source_unique_raw_t_c.819f83f2ca" in project.load().manifest.nodes


def test_a_relative_duckdb_path_starts_at_the_project(project, tmp_path, monkeypatch):
    project.configure_target(path="{{ env_var('SHOP_FILE') }}")
    project.write({"models/a.sql": "select 1 as id"})
    monkeypatch.setenv("SHOP_FILE", "local.duckdb")
    monkeypatch.chdir(tmp_path)
    project.run("run")
    assert (project.root / "local.duckdb").exists()


def test_a_model_that_replaces_a_packages_own_inherits_its_description(project):
    project.configure({"models": {"tools": {"+enabled": False}}})
    described = {"models": [{"name": "rules", "description": "What is allowed."}]}
    project.write(
        {
            "dbt_packages/tools/dbt_project.yml": {"name": "tools"},
            "dbt_packages/tools/models/rules.sql": "select 1 as n",
            "dbt_packages/tools/models/rules.yml": described,
            "models/rules.sql": "select 2 as n",
        }
    )
    node = project.node("rules")
    assert (node.package, node.description) == ("shop", "What is allowed.")


def test_as_bool_converts_only_what_the_whole_expression_gives(project):
    meta = {
        "compared": "{{ target.name == 'dev' | as_bool }}",
        "compared_to_true": "{{ env_var('NOT_SET', 'true') == 'true' | as_bool }}",
        "converted": "{{ env_var('NOT_SET', 'False') | as_bool }}",
        "number": "{{ '1.5' | as_number }}",
        "native": "{{ '[1]' | as_native }}",
    }
    project.configure({"models": {"+meta": meta}})
    project.write({"models/m.sql": "select 1"})
    assert list(project.node("m").config["meta"].values()) == [True, True, False, 1.5, [1]]

    project.configure({"models": {"+enabled": "{{ 'prod' | as_bool }}"}})
    assert "`as_bool` got 'prod'" in project.run("parse", exits=2).output


def test_a_config_of_another_kind_of_node_can_hold_anything(project):
    project.configure({"seeds": {"+batch_size": 200}})
    own = (
        "{{ config(batch_size=50, on_schema_change='x', strategy={'a': 1}, where=['a']) }} select 1"
    )
    project.write({"seeds/s.csv": "id\n1\n", "models/m.sql": own})
    assert [project.node(name).config["batch_size"] for name in "sm"] == [200, 50]


def test_a_primary_key_is_declared_or_follows_from_tests(project):
    unique, both = {"data_tests": ["unique"]}, {"data_tests": ["unique", "not_null"]}
    declared = {"constraints": [{"type": "primary_key"}]}
    columns = {"a": (both, declared), "b": (unique, both), "c": (unique, unique), "d": ({}, {})}
    models = [
        {"name": name, "columns": [{"name": "x", **x}, {"name": "y", **y}]}
        for name, (x, y) in columns.items()
    ]
    project.write({f"models/{name}.sql": "select 1" for name in columns})
    project.write({"models/all.yml": {"models": models}})
    project.run("parse")
    nodes = json.loads(project.read("target/manifest.json"))["nodes"]
    keys = [nodes[f"model.shop.{name}"]["primary_key"] for name in columns]
    assert keys == [["y"], ["y"], ["x", "y"], []]


@pytest.mark.parametrize(
    ("written", "key", "typed"),
    [
        ("enabled=1", "enabled", True),
        ("full_refresh=0", "full_refresh", False),
        ("alias=2024", "alias", "2024"),
        ("alias=false", "alias", None),
        ("unique_key=[1]", "unique_key", ["1"]),
        ("unique_key=false", "unique_key", None),
        ("docs={'show': 0}", "docs", {"show": False, "node_color": None}),
        ("contract={'enforced': 'False'}", "contract", {"enforced": False, "alias_types": True}),
    ],
)
def test_a_config_gets_the_type_that_dbts_manifest_has(project, written, key, typed):
    project.write({"models/m.sql": f"{{{{ config({written}) }}}} select 1"})
    assert repr(project.node("m").config[key]) == repr(typed)
