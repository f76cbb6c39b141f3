import json
import shutil

import pytest

FILES = {
    "seeds/rates.csv": "id\n1\n",
    "macros/outer.sql": "{% macro outer() %}{{ adapter.dispatch('inner')() }}{% endmacro %}",
    "macros/inner.sql": "{% macro default__inner() %}1{% endmacro %}",
    "models/a.sql": "select 1 as id {% if execute %}, {{ outer() }} as n {% endif %}",
    "models/b.sql": "select id from {{ ref('a') }}",
    "models/b.yml": "models: [{name: b, description: One,"
    " config: {persist_docs: {relation: true}}}]",
}
CONTRACT = """
    models:
      - name: b
        config: {contract: {enforced: true}}
        columns: [{name: id, data_type: %s}]
"""


def keep_state(project, *command):
    project.run(*command)
    shutil.copytree(project.root / "target", project.root / "prod", dirs_exist_ok=True)


def listed(project, selector):
    args = ("-q", "--output", "name", "--state", "prod", "-s", selector)
    return project.run("ls", *args).output.split()


@pytest.mark.parametrize(
    ("file", "old", "new", "aspect", "name"),
    [
        ("models/b.sql", "id", "id + 1 as id", "body", "b"),
        ("seeds/rates.csv", "1", "2", "body", "rates"),
        ("macros/inner.sql", "1", "2", "macros", "a"),
        ("models/b.yml", "One", "Two", "persisted_descriptions", "b"),
        ("models/b.yml", "config: {", "config: {materialized: table, ", "configs", "b"),
        ("models/b.yml", "config: {", "config: {alias: c, ", "relation", "b"),
    ],
)
def test_each_change_is_seen_by_its_own_sub_selector(project, file, old, new, aspect, name):
    project.write(FILES)
    keep_state(project, "parse")
    project.write({file: FILES[file].replace(old, new)})
    assert (
        listed(project, "state:modified") == listed(project, f"state:modified.{aspect}") == [name]
    )
    others = {"body", "macros", "persisted_descriptions", "configs", "relation"} - {aspect}
    assert listed(project, " ".join(f"state:modified.{other}" for other in others)) == []


def test_another_target_and_other_line_endings_are_no_change(project):
    project.configure(
        {"models": {"+materialized": "{{ 'table' if target.threads > 2 else 'view' }}"}}
    )
    project.write(FILES | {"models/c.sql": "select\n1"})
    keep_state(project, "parse")
    project.configure_target(schema="other", threads=3)
    project.write({"models/c.sql": b"select\r\n1\r\n", "models/d.sql": "select 1"})
    assert listed(project, "state:modified") == listed(project, "state:new") == ["d"]
    assert listed(project, "state:unmodified") == listed(project, "state:old")


def test_built_in_macros_of_a_manifest_from_dbt_are_no_change(project):
    project.write({"models/a.sql": "select 1 {{ is_incremental() }}"})
    keep_state(project, "parse")
    manifest = json.loads(project.read("prod/manifest.json"))
    manifest["macros"]["macro.dbt.is_incremental"]["macro_sql"] = "another text"
    project.write({"prod/manifest.json": json.dumps(manifest)})
    assert listed(project, "state:modified") == []


def test_breaking_a_contract_warns_and_stops_a_versioned_model(project):
    for versions, exits in [("", 0), ("        versions: [{v: 1}]", 2)]:
        project.write(FILES | {"models/b.yml": CONTRACT % "int" + versions})
        keep_state(project, "parse")
        project.write({"models/b.yml": CONTRACT % "text" + versions})
        listing = project.run("ls", "--state", "prod", "-s", "state:modified.contract", exits=exits)
        assert "the column id went from int to text" in listing.output


def test_selecting_by_result(project):
    project.write(FILES | {"models/a.sql": "select nonsense"})
    project.run("run", exits=1)
    shutil.copytree(project.root / "target", project.root / "prod")
    assert (listed(project, "result:error"), listed(project, "result:skipped")) == (["a"], ["b"])


@pytest.fixture
def dev(project):
    """Production holds 1 in a and b; the project now targets another schema, and a gives 2."""
    project.configure({"models": {"+materialized": "table"}})
    project.write({"models/a.sql": "select 1 as id", "models/b.sql": FILES["models/b.sql"]})
    keep_state(project, "run")
    project.write({"models/a.sql": "select 2 as id"})
    project.configure_target(schema="dev")
    return lambda table: project.query(f"select id from dev.{table}")


def test_defer_reads_production_only_where_it_must(project, dev):
    def built_b(*args):
        project.run("run", "--defer", "--state", "prod", *args)
        return dev("b")

    assert built_b("-s", "b") == [(1,)]
    assert built_b("--favor-state") == [(2,)]
    assert built_b("-s", "b") == [(2,)]
    assert built_b("-s", "b", "--favor-state") == [(1,)]
    assert project.rows("a") == project.rows("b") == [(1,)]
    assert "needs a state" in project.run("run", "--defer", exits=2).output


def test_clone_keeps_what_exists_and_never_replaces_the_original(project, dev):
    project.run("run", "-s", "a")
    assert project.run("clone", "--state", "prod").statuses == {"a": "no-op", "b": "success"}
    assert (dev("a"), dev("b")) == ([(2,)], [(1,)])
    project.run("clone", "--state", "prod", "--full-refresh")
    assert dev("a") == [(1,)]
    project.configure_target(schema=project.schema.upper())
    project.run("clone", "--state", "prod", "--full-refresh")
    assert project.relations() == {"a": "table", "b": "table"}


@pytest.mark.engines("postgres")
def test_building_over_clones_writes_nothing_through_them(project):
    """PostgreSQL passes an insert into a simple view on to its table."""
    snapshot = "{% snapshot s %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    project.write(
        {
            "seeds/r.csv": "id\n1\n",
            "models/i.sql": "{{ config(materialized='incremental', full_refresh=false) }}"
            "select id from {{ ref('r') }}",
            "snapshots/s.sql": snapshot + "select id from {{ ref('r') }}{% endsnapshot %}",
        }
    )
    keep_state(project, "build")
    project.configure_target(schema=f"{project.schema}_dev")
    project.write({"seeds/r.csv": "id\n2\n"})
    project.run("clone", "--state", "prod")
    statuses = project.run("build", exits=1).statuses
    assert statuses == {"r": "success", "i": "success", "s": "error"}
    assert [project.rows(table, "id") for table in "ris"] == [[(1,)]] * 3


def test_a_state_in_the_target_folder_is_read_before_it_is_replaced(project):
    project.run("parse")
    project.write({"models/a.sql": "select 1"})
    output = project.run("ls", "-s", "state:new", "--state", "target").output
    assert output.endswith("will replace it.\nshop.a\n")
