import json
import random

import pytest

from dbt_assets.engines.connection import Connection
from dbt_assets.materializations.build import Build
from dbt_assets.run.skipping.signals import Signals
from tests.support.project import Project

BUILD = ("build", "--skip-unchanged")
TABLE = "{{ config(materialized='table') }} "


def ran(project, *args, exits=0):
    statuses = project.run(*BUILD, *args, exits=exits).statuses
    return {name for name, status in statuses.items() if status not in ("no-op", "skipped")}


def plan(project, *args):
    lines = project.run("plan", "--output", "json", *args).output.splitlines()
    steps = map(json.loads, lines)
    return {step["unique_id"].split(".")[2]: (step["action"], step["reason"]) for step in steps}


@pytest.fixture
def shop(project):
    project.source("events", "id int, amount int", [(1, 10), (2, 20)])
    project.write(
        {
            "seeds/rates.csv": "id,rate\n1,2\n2,3\n",
            "models/staged.sql": "select id, amount from {{ source('raw', 'events') }}",
            "models/inlined.sql": "{{ config(materialized='ephemeral') }}"
            "select id, rate * {{ var('factor', 1) }} as rate from {{ ref('rates') }}",
            "models/priced.sql": TABLE + "select s.id, amount * rate as price"
            " from {{ ref('staged') }} as s join {{ ref('inlined') }} as r on r.id = s.id",
            "models/counted.sql": TABLE + "select count(*) as n from {{ ref('priced') }}",
            "models/last.sql": TABLE + "select n from {{ ref('counted') }}",
            "tests/positive.sql": "select id from {{ ref('priced') }} where price <= 0",
        }
    )
    assert ran(project) == {"rates", "staged", "priced", "counted", "last", "positive"}
    return project


@pytest.mark.needs("digests_rows")
def test_only_what_a_change_reaches_is_built(shop):
    assert ran(shop) == set()
    shop.query("update {schema}.raw_events set amount = 30 - amount")
    output = shop.run(*BUILD).output
    assert "raw.events changed]" in output
    assert "staged changed]" in output
    assert f"{shop.schema}.last [Skipped: its SQL, config and inputs are unchanged.]" in output
    assert shop.rows("priced") == [(1, 40), (2, 30)]

    assert ran(shop, "--vars", "factor: 2") == {"priced", "positive", "counted"}
    shop.write({"seeds/rates.csv": "id,rate\n1,2\n"})
    assert ran(shop, "--vars", "factor: 2") == {"rates", "priced", "positive", "counted", "last"}
    assert "rates" in ran(shop, "--full-refresh")


def test_a_description_builds_nothing_and_the_state_is_in_the_warehouse(shop):
    shop.write({"models/about.yml": {"models": [{"name": "priced", "description": "Prices."}]}})
    elsewhere = str(shop.root / "elsewhere")
    assert "NO-OP=6" in shop.run(*BUILD, "--target-path", elsewhere).output
    shop.query("update {schema}.dbt_assets_ledger set format_version = 99")
    assert "newer dbt-assets" in shop.run(*BUILD, exits=1).output


@pytest.mark.needs("digests_rows")
def test_what_was_changed_behind_our_back_is_built_again(shop):
    shop.query("update {schema}.counted set n = 7")
    shop.query("drop table {schema}.last")
    assert plan(shop)["counted"] == ("run", "something else has changed it")
    assert plan(shop)["last"] == ("run", "it was dropped")
    assert ran(shop) == {"counted", "last"}

    shop.run("run", "-s", "staged", "--empty")
    assert plan(shop, "-s", "priced")["priced"] == ("run", "staged has no reliable change signal")
    assert ran(shop) == {"staged"}
    shop.run("run", "-s", "priced+", "--vars", "factor: 5")
    assert ran(shop) == {"priced"}
    assert shop.rows("priced") == [(1, 20), (2, 60)]


def test_changes_are_seen_through_a_view_that_is_not_selected(shop):
    assert ran(shop, "-s", "priced") == set()
    shop.query("delete from {schema}.raw_events where id = 1")
    assert plan(shop, "-s", "priced")["priced"] == ("run", "staged changed")
    assert ran(shop, "-s", "priced") == {"priced", "positive"}


def test_a_failed_test_runs_until_it_passes(shop):
    shop.query("update {schema}.raw_events set amount = 0")
    assert ran(shop, exits=1) == {"staged", "priced", "positive"}
    assert plan(shop)["positive"] == ("run", "it did not pass last time")
    assert ran(shop, exits=1) == {"positive"}


def test_a_rejected_build_is_tried_again(shop):
    shop.query("update {schema}.raw_events set amount = 0")
    assert ran(shop, "--publish-after-tests", exits=1) == {"staged", "priced", "positive"}
    assert ran(shop, "--publish-after-tests", exits=1) == {"priced", "positive"}
    shop.query("update {schema}.raw_events set amount = 1")
    assert "positive" in ran(shop, "--publish-after-tests")
    assert ran(shop, "--publish-after-tests") == set()


def test_the_plan_changes_nothing(shop):
    writes = "{% do run_query('delete from ' ~ ref('counted')) %} select 1 as one"
    shop.write({"models/writes.sql": writes, "seeds/rates.csv": "id,rate\n1,5\n"})
    before = shop.relations(), shop.rows("dbt_assets_ledger"), shop.read("target/run_results.json")
    steps = plan(shop)
    assert steps["rates"] == ("run", "its file changed")
    assert steps["writes"][0] == "run"
    assert steps["priced"] == ("maybe", "rates may change first")
    assert steps["staged"][0] == "skip"
    assert "RUN=2 MAYBE=4 SKIP=1" in shop.run("plan").output
    after = shop.relations(), shop.rows("dbt_assets_ledger"), shop.read("target/run_results.json")
    assert after == before
    assert shop.rows("counted") == [(2,)]


def test_in_doubt_it_builds(project):
    project.source("events", "id int", [(1,)])
    project.query("create view {schema}.outside as select id from {schema}.raw_events")
    outside = {"name": "other", "schema": project.schema, "tables": [{"name": "outside"}]}
    doubtful = {
        "clock": ("select {{ dbt.current_timestamp() }} as moment", "it calls"),
        "after_clock": (TABLE + "select 1 as id from {{ ref('clock') }}", "clock has no"),
        "hooked": ("{{ config(post_hook='select 1 as one') }} select 1 as id", "it has hooks"),
        "unreferred": (TABLE + "select id from {{ schema }}.raw_events", "without ref or source"),
        "of_view": (TABLE + "select id from {{ source('other', 'outside') }}", "no reliable"),
    }
    project.write({f"models/{name}.sql": sql for name, (sql, _) in doubtful.items()})
    project.write({"models/other.yml": {"sources": [outside]}})
    project.run(*BUILD)
    steps = plan(project)
    for name, (_, reason) in doubtful.items():
        assert reason in steps[name][1]
    assert ran(project) == doubtful.keys()

    outside["tables"][0]["config"] = {"meta": {"change_signal": "max(id) as newest"}}
    project.write({"models/other.yml": {"sources": [outside]}})
    assert ran(project, "-s", "of_view") == {"of_view"}
    assert ran(project, "-s", "of_view") == set()
    project.query("update {schema}.raw_events set id = 2")
    assert ran(project, "-s", "of_view") == {"of_view"}

    outside["tables"][0]["config"] = {"meta": {"change_signal": "max(missing) as newest"}}
    project.write({"models/other.yml": {"sources": [outside]}})
    assert "`change_signal` of other.outside" in project.run(*BUILD, exits=1).output


def test_a_hook_that_changes_an_input_is_noticed_in_the_same_run(project):
    project.source("events", "id int", [(1,)])
    events = "{{ source('raw', 'events') }}"
    hook = "update {{ target.schema }}.raw_events set id = id + 1 where id > 0"
    project.write(
        {
            "models/early.sql": f"{TABLE} select count(*) as n from {events}",
            "models/hooked.sql": f'{{{{ config(materialized="table", post_hook="{hook}") }}}}'
            "select n from {{ ref('early') }}",
            "models/late.sql": f"{TABLE} select id from {events}, {{{{ ref('hooked') }}}}",
        }
    )
    for expected in (2, 3, 4):
        project.run(*BUILD)
        assert project.rows("late") == [(expected,)]


def test_a_source_that_the_project_builds_is_measured_again_once_it_is_built(project):
    project.source("events", "id int", [(1,)])
    events = "{{ source('raw', 'events') }}"
    project.write(
        {
            "models/early.sql": f"{TABLE} select count(*) as n from {events}",
            "models/one.sql": "select 1 as id",
            "models/two.sql": "select id from {{ ref('one') }}",
            "models/raw_events.sql": TABLE + "select {{ var('id') }} as id from {{ ref('two') }}",
            "models/after.sql": TABLE + "select count(*) as n from {{ ref('raw_events') }}",
            "models/late.sql": f"{TABLE} select id from {events}, {{{{ ref('after') }}}}",
        }
    )
    for id in (1, 1, 2):
        ran(project, "--vars", f"id: {id}", "--threads", "1")
        assert project.rows("late") == [(id,)]


def test_an_incremental_model_is_skipped_once_a_run_has_added_nothing(project):
    project.source("events", "id int", [(1,)])
    appends = (
        "{{ config(materialized='incremental') }} select id from {{ source('raw', 'events') }}"
    )
    new_only = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    project.write({"models/appends.sql": appends, "models/new_only.sql": appends + new_only})
    assert ran(project) == ran(project) == {"appends", "new_only"}
    assert ran(project) == {"appends"}
    assert len(project.rows("appends")) == 3
    ran(project, "--full-refresh")
    ran(project, "--full-refresh")
    assert "appends" in ran(project)


def test_a_sources_test_is_recorded_in_a_schema_that_the_project_builds(project):
    project.source("events", "id int", [(1,)], data_tests=[{"unique": {"column_name": "id"}}])
    project.write({"models/apart.sql": "{{ config(schema='apart') }} select 1 as id"})
    assert len(ran(project)) == 2
    assert ran(project) == set()
    assert list(project.relations()) == ["raw_events"]


def test_any_change_to_a_value_or_type_is_a_change(project):
    project.write({"models/copied.sql": TABLE + "select * from {{ source('raw', 'events') }}"})
    wide = "a decimal(38,0), b text, c text"
    for columns, row in [
        (wide, (0, "x", None)),
        (wide, (-1, "x", None)),
        (wide, (-1, None, "x")),
        (wide, (-1, "", "x")),
        (wide.replace("decimal(38,0)", "int"), (-1, "", "x")),
    ]:
        project.source("events", columns, [row, row])
        assert ran(project) == {"copied"}


def test_a_view_that_was_left_out_passes_on_its_new_columns_later(project):
    project.source("events", "id int", [(1,)])
    project.write(
        {
            "models/staged.sql": "select * from {{ source('raw', 'events') }}",
            "models/copied.sql": TABLE + "select * from {{ ref('staged') }}",
        }
    )
    ran(project)
    project.query("alter table {schema}.raw_events add amount int")
    ran(project, "-s", "copied")
    ran(project)
    assert project.rows("copied") == [(1, None)]


def test_a_space_at_the_end_of_a_seed_is_a_change(project):
    for name in ("Ada", "Ada "):
        project.write({"seeds/people.csv": f"id,name\n1,{name}\n"})
        ran(project)
        assert project.rows("people") == [(1, name)]


@pytest.mark.needs("sql_functions", "postgres_syntax")
def test_a_function_of_the_users_may_have_a_name_that_other_engines_have_built_in(project):
    project.write({"models/ratio.sql": TABLE + "select safe_divide(6, 2) as n"})
    for body, expected in (("a + b", 8), ("a - b", 4)):
        create = f"macro safe_divide(a, b) as {body}"
        if project.target["type"] == "postgres":
            create = f"function safe_divide(a int, b int) returns int return {body}"
        project.query(f"create or replace {create}")
        ran(project)
        assert project.rows("ratio") == [(expected,)]
    project.query(f"drop {create.partition('(')[0]}")


@pytest.mark.needs("enforced_constraints")
def test_a_new_constraint_on_the_whole_model_is_checked(project):
    columns = [{"name": "id", "data_type": "int"}]
    model = {"name": "kept", "config": {"contract": {"enforced": True}}, "columns": columns}
    project.write({"models/kept.sql": TABLE + "select 1 as id"})
    project.write({"models/kept.yml": {"models": [model]}})
    ran(project)
    model["constraints"] = [{"type": "check", "expression": "id > 1"}]
    project.write({"models/kept.yml": {"models": [model]}})
    assert ran(project, exits=1) == {"kept"}


@pytest.mark.engines("postgres")
def test_a_foreign_key_is_declared_again(project):
    def contracted(name, constraint):
        column = {"name": "id", "data_type": "int", "constraints": [constraint]}
        return {"name": name, "config": {"contract": {"enforced": True}}, "columns": [column]}

    key = {"type": "foreign_key", "to": "ref('parent')", "to_columns": ["id"]}
    models = [contracted("parent", {"type": "primary_key"}), contracted("child", key)]
    project.write(
        {"models/child.sql": TABLE + "select 1 as id", "models/m.yml": {"models": models}}
    )
    project.write({"models/parent.sql": TABLE + "select 1 as id"})
    ran(project)
    assert ran(project) == {"child"}


COPIED = {"models/copied.sql": TABLE + "select * from {{ source('raw', 'events') }}"}


def test_a_change_of_case_accent_or_trailing_blank_is_a_change_under_any_collation(project):
    project.source("events", "name text", [("rene",)])
    retype = "alter table {schema}.raw_events alter name type text collate "
    collations = {"duckdb": "nocase.noaccent", "postgres": '"C"'}
    project.write(COPIED)
    ran(project)
    if collation := collations.get(project.target["type"]):
        project.query(retype + collation)
        assert ran(project) == {"copied"}
    for name in ("Rene", "René", "René "):
        project.query(f"update {{schema}}.raw_events set name = '{name}'")
        assert ran(project) == {"copied"}
        assert project.rows("copied") == [(name,)]
    assert ran(project) == set()


@pytest.mark.needs("session_time_zone")
def test_a_setting_that_can_change_a_result_is_a_change(project, monkeypatch):
    moment = "cast('2024-01-01 23:00:00 UTC' as timestamp with time zone)"
    project.write({"models/day.sql": f"{TABLE} select cast({moment} as date) as day"})
    for zone in ("UTC", "Asia/Tokyo"):
        monkeypatch.setenv("PGTZ", zone)
        project.configure_target(**project.warehouse.time_zone_settings(zone))
        assert ran(project) == {"day"}
    project.configure_target(search_path="public")
    assert plan(project)["day"] == ("run", "the profile's or the session's settings changed")


@pytest.mark.engines("duckdb")
def test_secrets_and_threads_are_no_part_of_the_record(project):
    project.write({"models/one.sql": TABLE + "select 1 as id"})
    for threads, built in ((1, {"one"}), (2, set())):
        secret = {"http_proxy_password": f"hunter{threads}"}
        project.configure_target(threads=threads, config_options=secret)
        assert ran(project) == built


def once_before(monkeypatch, owner, method, action):
    """Stands for another session, which writes at just that moment."""
    real = getattr(owner, method)

    def interrupted(*args, **kwargs):
        monkeypatch.setattr(owner, method, real)
        action()
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, method, interrupted)


@pytest.mark.needs("other_writers")
def test_a_source_row_that_comes_during_a_run_and_goes_after_it_is_not_kept(project, monkeypatch):
    project.source("events", "id int", [(1,)])
    project.write(COPIED)
    arrives = "insert into {schema}.raw_events values (2)"
    once_before(monkeypatch, Build, "changing", lambda: project.query(arrives))
    ran(project)
    assert project.rows("copied") == [(1,), (2,)]
    project.query("delete from {schema}.raw_events where id = 2")
    ran(project)
    assert project.rows("copied") == [(1,)]


@pytest.mark.engines("postgres")
def test_a_write_just_after_a_build_is_not_taken_for_its_output(project, monkeypatch):
    project.source("events", "id int", [(1,)])
    project.write(COPIED)
    commit = Connection.commit

    def then_a_write(connection):
        was_building = connection.in_transaction
        commit(connection)
        if was_building:
            project.query("update {schema}.copied set id = 7")

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "commit", then_a_write)
        ran(project)
    assert plan(project)["copied"] == ("run", "something else has changed it")


@pytest.mark.engines("postgres")
def test_a_table_that_cannot_be_hashed_is_built_all_the_same(project, monkeypatch):
    project.write({"models/one.sql": TABLE + "select 1 as id"})

    def failing(signals, node, relation, is_stored=False):
        return signals._invocation.engine.connection.query("select 1 / 0")

    monkeypatch.setattr(Signals, "measure_rows", failing)
    assert ran(project) == ran(project) == {"one"}
    assert project.rows("one") == [(1,)]


@pytest.mark.needs("postgres_syntax")
def test_a_view_that_a_later_hook_redefines_is_built_again(project):
    hook = "create or replace view {{ ref('shown') }} as select 2 as id"
    project.write(
        {
            "models/shown.sql": "select 1 as id",
            "models/hooked.sql": f'{{{{ config(materialized="table", post_hook="{hook}") }}}}'
            "select id from {{ ref('shown') }}",
        }
    )
    for _ in range(2):
        ran(project)
        assert project.rows("hooked") == [(1,)]


class Editor:
    """Makes each random edit to two copies of a project."""

    MODELS = ("m0", "m1", "m2", "m3", "m4", "m5")
    KINDS = ("view", "table", "table", "ephemeral", "incremental", "incremental")

    def __init__(self, copies, seed):
        self.copies, self.random = copies, random.Random(seed)
        self.kinds = {name: self.random.choice(self.KINDS) for name in self.MODELS}
        snapshot = (
            "{% snapshot history %}"
            "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
            "select id, amount from {{ source('raw', 'events') }}{% endsnapshot %}"
        )
        for copy in copies:
            copy.source("events", "id int, amount int", [(1, 1), (2, 2)])
            copy.write({"snapshots/history.sql": snapshot})
        self.seed()
        self.macro()
        for name in self.MODELS:
            self.model(name)

    def edit(self):
        edits = [self.model, self.seed, self.macro, self.source, self.source, self.meddle, self.run]
        for edit in self.random.choices(edits, k=self.random.randrange(3)):
            edit()

    def model(self, name=None):
        choice = self.random.choice
        name = name or choice(self.MODELS)
        earlier = [f"ref('{other}')" for other in self.MODELS if other < name][-3:]
        inputs = ["source('raw', 'events')", "ref('seeded')", *earlier, *earlier]
        key = choice(["", ", unique_key='id'"]) if self.kinds[name] == "incremental" else ""
        amount = choice(["a.amount + b.amount", "{{ step() }}", "{{ var('v', 0) }}", "a.amount"])
        sql = (
            f"{{{{ config(materialized='{self.kinds[name]}'{key}) }}}}"
            f"select a.id, max(({amount}) % 5) as amount from {{{{ {choice(inputs)} }}}} as a"
            f" join {{{{ {choice(inputs)} }}}} as b on a.id = b.id group by a.id"
        )
        if choice([True, False]):
            newer = "having a.id > (select coalesce(max(id), 0) from {{ this }})"
            sql += f" {{% if is_incremental() %}} {newer} {{% endif %}}"
        self._write(f"models/{name}.sql", sql)

    def seed(self):
        rows = (f"{id},{self.random.randrange(3)}\n" for id in range(1, self.random.randint(2, 5)))
        self._write("seeds/seeded.csv", "id,amount\n" + "".join(rows))

    def macro(self):
        body = f"a.amount + {self.random.randrange(3)}"
        self._write("macros/step.sql", f"{{% macro step() %}}{body}{{% endmacro %}}")

    def source(self):
        id, amount = self.random.randint(1, 4), self.random.randrange(3)
        self._query(f"delete from {{schema}}.raw_events where id = {id}")
        if amount:
            self._query(f"insert into {{schema}}.raw_events values ({id}, {amount})")

    def meddle(self):
        tables = [name for name, kind in self.kinds.items() if kind in ("table", "incremental")]
        table = self.random.choice(["seeded", *tables])
        self._query(f"update {{schema}}.{table} set amount = 9 where id = 1")

    def run(self):
        """Without the flag, and with other SQL."""
        flags = self.random.choice([("--empty",), ("--vars", "v: 3")])
        name = self.random.choice(self.MODELS)
        for copy in self.copies:
            copy.run("run", "-s", name, *flags)

    def _write(self, name, text):
        for copy in self.copies:
            copy.write({name: text})

    def _query(self, sql):
        for copy in self.copies:
            copy.query(sql)


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3))])
def test_random_edits_give_the_same_tables_as_full_builds(project, tmp_path, seed):
    target = project.target | {"schema": f"{project.schema}_full"}
    full = Project(tmp_path / "full", project.warehouse, target)
    editor, skipped = Editor([project, full], seed), 0
    stored = [name for name, kind in editor.kinds.items() if kind != "ephemeral"]
    selection = ()
    for _ in range(10):
        skipped += list(project.run(*BUILD, *selection).statuses.values()).count("no-op")
        full.run("build", *selection)
        every = " union all ".join(
            f"select '{name}', id, amount from {{schema}}.{name}"
            for name in ("seeded", "history", *stored)
        )
        assert sorted(project.query(every)) == sorted(full.query(every))
        editor.edit()
        selection = editor.random.choice(
            [(), (), (), ("--exclude", editor.random.choice(stored)), ("--full-refresh",)]
        )
    assert skipped >= 5  # or the comparison would show nothing
