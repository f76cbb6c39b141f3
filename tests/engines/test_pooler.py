"""PostgreSQL behind a transaction pooler. `--engines pgbouncer` runs the behaviour suite there."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from dbt_assets.core.errors import DatabaseError
from dbt_assets.engines.postgres.pooled import PooledConnection
from dbt_assets.run.build_run import BuildRun
from tests.warehouses.pgbouncer import POOL_SIZE

pytestmark = pytest.mark.engines("pgbouncer")
TABLE = "{{ config(materialized='table') }}"
LOCKS = "select count(*) from pg_locks where locktype = 'advisory'"
SESSION = """
    select current_user, current_setting('search_path'), current_setting('work_mem'),
        coalesce(current_setting('shop.region', true), ''),
        (select count(*) from pg_class where relnamespace = pg_my_temp_schema()),
        (select count(*) from pg_prepared_statements)
"""


def connect(port):
    return psycopg.connect(host="127.0.0.1", port=port, user="postgres", prepare_threshold=None)


def sessions(project):
    """The states that the pooler's sessions are in. Each open transaction takes another."""
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(project.warehouse.port)) for _ in range(POOL_SIZE)]
        return {client.execute(SESSION).fetchone() for client in clients}


@pytest.fixture(autouse=True)
def _leaves_nothing(project):
    before = sessions(project)
    yield
    assert sessions(project) == before
    assert project.query(LOCKS) == [(0,)]


def test_settings_hold_for_a_node_and_reach_no_other_client(project):
    role = f"{project.schema}_role"
    project.query(f"create role {role} superuser")
    project.configure_target(role=role.upper(), search_path='Mine, "Other One", $user')
    settings = "current_user as who, current_setting('search_path') as path"
    settings += ", current_setting('work_mem') as memory, current_setting('shop.region') as region"
    hooks = [
        {"sql": "set session work_mem = '7MB'", "transaction": False},
        "select set_config('shop.region', lower('EU'), false); commit; select 1",
    ]
    after = {"sql": f"insert into {{{{ this }}}} select {settings}", "transaction": False}
    project.configure({"models": {"+pre-hook": hooks, "+post-hook": [after]}})
    project.write({"models/state.sql": f"{TABLE} select {settings}"})
    project.run("run")
    assert project.rows("state") == [(role, 'mine, "Other One", "$user"', "7MB", "eu")] * 2


@pytest.mark.parametrize("transaction", [True, False])
@pytest.mark.parametrize("column", ["id", "missing"])
def test_what_a_hook_makes_lasts_for_its_node(project, transaction, column):
    made = ["create temp table kept as select 1 as id", "prepare one as select 1"]
    made += ["select pg_advisory_lock(7)", "execute one"]
    hooks = [{"sql": sql, "transaction": transaction} for sql in made]
    project.configure({"models": {"+pre-hook": hooks}})
    project.write({"models/a.sql": f"{TABLE}\nselect\n{column}\nfrom kept"})
    output = project.run("run", exits=int(column != "id")).output
    assert project.rows("a") == [(1,)] if column == "id" else "models/a.sql:3" in output


def test_a_statement_that_takes_no_transaction_runs_only_with_the_profiles_settings(project):
    hook = {"sql": "vacuum analyze {{ this }}", "transaction": False}
    project.configure({"models": {"+post-hook": [hook]}})
    project.write({"models/a.sql": f"{TABLE} select 1 as id"})
    project.run("run")
    assert project.query("select attname from pg_stats where schemaname = '{schema}'") == [("id",)]
    project.configure_target(search_path="other")
    assert "Behind a pooler" in project.run("run", exits=1).output


def test_pooled_and_direct_runs_take_turns(project):
    model = """
        {{ config(materialized='incremental') }}
        select {{ '(select max(n) + 1 from ' ~ this ~ ')' if is_incremental() else 1 }} as n
        from pg_sleep(0.1)
    """
    project.write({f"models/{name}.sql": model for name in "abc"})
    runs = []
    for port in (project.warehouse.direct_port, project.warehouse.port) * 2:
        project.configure_target(port=port, threads=3)
        runs.append(BuildRun(project.load(), {f"model.shop.{name}" for name in "abc"}))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: list(run.stream()), runs))
    assert [project.rows(name) for name in "abc"] == [[(1,), (2,), (3,), (4,)]] * 3


@pytest.mark.parametrize("schemas", [1, POOL_SIZE + 4])
def test_there_can_be_more_threads_than_sessions(project, schemas):
    count = POOL_SIZE + 4
    for n in range(count):
        config = f"{{{{ config(schema='s{n % schemas}') }}}}"
        project.write({f"models/m{n}.sql": f"{TABLE}{config} select 1 from pg_sleep(0.5)"})
    assert list(project.run("run", "--threads", count).statuses.values()) == ["success"] * count


def test_a_lock_outlasts_the_release_of_an_earlier_one(project):
    with project.engine() as engine, ExitStack() as later:
        with engine.connection.lock(engine.relation(None, project.schema, "a")):
            later.enter_context(engine.connection.lock(engine.relation(None, project.schema, "b")))
            assert project.query(LOCKS) == [(2,)]
        assert project.query(LOCKS) == [(1,)]


def test_nothing_is_committed_once_the_locks_are_lost(project):
    project.source("stock", "id int", [])
    with project.engine() as engine:
        connection, stock = engine.connection, engine.relation(None, project.schema, "raw_stock")
        with connection.lock(stock):
            connection.begin()
            connection.execute(f"insert into {stock} values (1)")
            project.query(LOCKS.replace("count(*)", "pg_terminate_backend(pid, 9000)"))
            with pytest.raises(DatabaseError, match="locks was closed"):
                connection.commit()
        with connection.lock(stock), connection.transaction():
            connection.execute(f"insert into {stock} values (2)")
    assert project.rows("raw_stock") == [(2,)]


@pytest.mark.parametrize(
    "before",
    [
        "",
        "{% call statement() %}select 1{% endcall %}{% do adapter.commit() %}",
        "{% do run_query('select 1') %}",
        "{% do run_query('create temp table t (id int)') %}",
    ],
)
def test_a_table_is_locked_while_it_is_made_whatever_its_template_has_run(project, before):
    project.write({"models/a.sql": f"{TABLE}{before} {LOCKS} and objsubid = 1"})
    for _ in range(2):
        project.run("run")
        assert project.rows("a") == [(1,)]


@pytest.mark.parametrize("port", ["port", "direct_port"])
def test_a_table_waits_for_another_run_and_replaces_what_that_has_made(project, port):
    project.write({"models/it.sql": f"{TABLE} select 2 as id"})
    project.query("create schema {schema}")
    run = BuildRun(project.load(), {"model.shop.it"})
    project.configure_target(port=getattr(project.warehouse, port))
    with project.engine() as other, closing(run.stream()) as events:
        with other.connection.lock(other.relation(other.database, project.schema, "it")):
            assert any("Waiting for another run" in getattr(e, "text", "") for e in events)
            other.connection.execute(f"create view {project.schema}.it as select 1 as id")
        assert [event.status for event in events] == ["success"]
    assert project.rows("it") == [(2,)]


def test_a_swap_that_is_done_another_way_leaves_no_temporary_table(project):
    hook = "{{ config(pre_hook='create temp table kept (id int)') }}"
    project.write({"models/it.sql": f"{TABLE} select 1 as id, 2 as gone"})
    project.write({"models/above.sql": "select * from {{ ref('it') }}"})
    project.run("run")
    project.write({"models/it.sql": f"{TABLE}{hook} select 2 as id"})
    project.run("run")
    assert project.rows("above") == [(2,)]


def test_what_is_read_with_a_commit_is_not_taken_for_a_cleanups_reply(project):
    project.source("stock", "id int", [])
    with project.engine() as engine:
        connection, stock = engine.connection, engine.relation(None, project.schema, "raw_stock")
        with connection.transaction():
            connection.execute("create temp table kept (id int)")
            connection.read_columns_ahead(stock)
        assert [column.name for column in connection.columns(stock)] == ["id"]


def test_a_header_is_the_first_statement_of_its_transaction(project):
    header = "{{ config(sql_header='set transaction isolation level repeatable read;') }}"
    query = "select current_setting('transaction_isolation')"
    project.write({"models/a.sql": f"{TABLE}{header} {query}"})
    project.write({"models/b.sql": f"{TABLE}{header} {query} from {{{{ ref('a') }}}}"})
    for _ in ("new", "replaced"):
        project.run("run")
        assert project.rows("a") == project.rows("b") == [("repeatable read",)]


@pytest.mark.parametrize("append", [False, True])
def test_an_error_names_its_line_among_statements_that_are_sent_together(project, append):
    project.configure({"query-comment": {"append": append}})
    project.configure_target(search_path="other")
    project.write({"models/a.sql": f"{TABLE} select 1 as id"})
    project.run("run")
    project.write({"models/a.sql": f"{TABLE} select\nx\n,\n1 as temperature"})
    assert "models/a.sql:2" in project.run("run", exits=1).output


def test_a_hook_that_can_have_no_transaction_does_not_blame_the_pooler(project):
    project.write({"models/a.sql": "{{ config(pre_hook='vacuum') }} select 1 as id"})
    output = project.run("run", exits=1).output
    assert "inside a transaction" in output and "Behind a pooler" not in output


def test_a_template_that_drops_its_own_table_runs_once(project):
    project.source("log", "id int", [])
    sql = "insert into {{ source('raw', 'log') }} values (1); drop table if exists {{ this }}"
    project.write(
        {"models/a.sql": f"{TABLE}{{% call statement() %}}{sql}; commit{{% endcall %}} select 1"}
    )
    for _ in range(2):
        project.run("run")
    assert project.rows("raw_log") == [(1,), (1,)]


def test_stored_failures_stay_locked_until_they_are_counted(project, monkeypatch):
    project.write({"tests/none.sql": "{{ config(store_failures=true) }} select 1 where false"})
    locks, commit = [], PooledConnection.commit

    def counting(connection):
        commit(connection)
        locks.extend(project.query(LOCKS))

    monkeypatch.setattr(PooledConnection, "commit", counting)
    project.run("test")
    assert set(locks) == {(1,)}
