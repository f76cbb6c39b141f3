"""Messages to PostgreSQL are few, and sending statements together changes nothing else."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dbt_assets.engines.connection import LockNeeds
from dbt_assets.engines.postgres import direct
from dbt_assets.engines.postgres.connection import PostgresConnection, lock_key

pytestmark = pytest.mark.engines("postgres", "pgbouncer")
direct_only = pytest.mark.engines("postgres")

QUERY = "select * from {{ source('raw', 'orders') }}"
SNAPSHOT = "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
INCREMENTAL = "{{ config(materialized='incremental', unique_key='id', incremental_strategy='%s') }}"
TABLE = "{{ config(materialized='table') }}"
BUDGETS = {  # the messages of a first build, and of a later one
    "view": ({"models/it.sql": QUERY}, 2, 2),
    "table": ({"models/it.sql": TABLE + QUERY}, 2, 2),
    "described and granted": (
        {
            "models/it.sql": TABLE + QUERY,
            "models/it.yml": """
                models:
                  - name: it
                    description: Orders; we create them
                    columns: [{name: id, description: Its key}]
                    config:
                      grants: {select: [public]}
                      persist_docs: {relation: true, columns: true}
            """,
        },
        3,
        5,  # the first grants that a connection meets are not read ahead
    ),
    "append": ({"models/it.sql": INCREMENTAL % "append" + QUERY}, 2, 3),
    "delete+insert": ({"models/it.sql": INCREMENTAL % "delete+insert" + QUERY}, 2, 4),
    "merge": ({"models/it.sql": INCREMENTAL % "merge" + QUERY}, 2, 4),
    "seed": ({"seeds/it.csv": "id\n1\n"}, 2, 3),  # and the `copy`
    "snapshot": (
        {"snapshots/it.sql": "{% snapshot it %}" + SNAPSHOT + QUERY + "{% endsnapshot %}"},
        6,
        9,
    ),
}
ONE_TRANSACTION = ("view", "table", "described and granted")
SHARED_LOCK = 4  # what the others cost more behind a pooler


@pytest.fixture
def messages(project, monkeypatch):
    """What is sent from the first lock on. The clock sends nothing."""
    sent, exchange = [], PostgresConnection.exchange

    def record(connection, message, *arguments):
        if sent or "pg_try_advisory" in message:
            sent.append(message)
        return exchange(connection, message, *arguments)

    monkeypatch.setattr(PostgresConnection, "exchange", record)
    monkeypatch.setattr(direct, "UNLOCK_SECONDS", 60)
    project.query("create database {schema}")  # other tests leave retired tables to look after
    project.configure_target(threads=1, dbname=project.schema)
    project.source("orders", "id int, amount int", [(1, 5), (2, 7)])
    return sent


@pytest.mark.parametrize("kind", BUDGETS)
def test_each_materialization_keeps_to_its_budget(project, messages, kind):
    files, *budget = BUDGETS[kind]
    if hasattr(project.warehouse, "direct_port"):
        budget = [count + SHARED_LOCK * (kind not in ONE_TRANSACTION) for count in budget]
    project.write(files)
    counts = []
    for _ in budget:
        messages.clear()
        project.run("build")
        counts.append(len(messages))
    assert counts == budget


def test_views_and_grants_of_a_table_cost_no_more(project, messages):
    project.write({f"models/t{n}.sql": TABLE + QUERY for n in range(3)})
    project.write({f"models/v{n}.sql": f"select * from {{{{ ref('t{n}') }}}}" for n in range(3)})
    project.run("build")
    project.query("grant select on all tables in schema {schema} to public")
    messages.clear()
    project.run("build")
    assert len(messages) <= 2 * 6 + 4  # the first grants come as a surprise
    granted = "select has_table_privilege('public', '{schema}.t2', 'select')"
    assert project.query(granted) == [(True,)]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select 1 as id,\n  nothing as x", 'column "nothing" does not exist'),
        ("select 1 as id,\n  from from t", 'syntax error at or near "from"'),
        ("select 1 as id,\n  'open as x", "unterminated quoted string"),
    ],
)
def test_an_error_is_about_the_users_own_statement(project, query, cause):
    project.write({"models/it.sql": TABLE + "select 1 as id"})
    project.run("run")
    project.write({"models/it.sql": TABLE + query})
    message = project.run("run", exits=1).results["it"]["message"]
    assert "models/it.sql:2" in message and cause in message
    assert "pg_" not in message + project.read("target/run/shop/models/it.sql")
    assert project.rows("it") == [(1,)]


@direct_only
def test_a_lock_is_given_up_although_nothing_more_is_sent(project):
    with project.engine() as ours, project.engine() as other:
        relation = ours.relation(ours.database, project.schema, "it")
        is_free = f"select pg_try_advisory_xact_lock({lock_key(relation)})"
        with ours.connection.lock_to_build(relation, LockNeeds()):
            ours.connection.query("select 1")
            assert other.connection.query(is_free) == [(False,)]
        other.connection.execute("set lock_timeout = '10s'")
        other.connection.execute(f"select pg_advisory_lock({lock_key(relation)})")


@direct_only
def test_a_table_made_while_a_first_build_waits_is_added_to(project):
    project.write({"models/it.sql": "{{ config(materialized='incremental') }} select 2 as id"})
    project.query("create schema {schema}")
    waiting = "select 1 from pg_locks where locktype = 'advisory' and not granted"
    with project.engine() as other, ThreadPoolExecutor() as pool:
        with other.connection.lock(other.relation(other.database, project.schema, "it")):
            run = pool.submit(project.run, "run")
            while not (other.connection.query(waiting) or run.done()):
                time.sleep(0.01)
            other.connection.execute(f"create table {project.schema}.it as select 1 as id")
        run.result()
    assert project.rows("it") == [(1,), (2,)]


def test_a_hook_that_can_have_no_transaction_follows_another_build(project):
    hook = "{{ config(materialized='table', pre_hook=before_begin('vacuum pg_am')) }}"
    project.configure_target(threads=1)
    project.write({"models/a.sql": "select 1 as id"})
    project.write({"models/b.sql": hook + "select * from {{ ref('a') }}"})
    assert set(project.run("run").statuses.values()) == {"success"}


@direct_only
def test_rows_that_speak_of_ddl_leave_the_catalog_as_it_is(project, messages):
    hook = "insert into {{ source('raw', 'orders') }} select 3, length('create it; drop it')"
    project.write({"models/a.sql": '{{ config(post_hook="' + hook + '") }} select 1 as id'})
    project.write({"models/it.sql": "select * from {{ ref('a') }}"})
    project.run("run")
    assert len(messages) == 2 * 2 + 1


def test_a_grant_that_waited_still_undoes_the_build_and_is_named(project):
    project.write({"models/it.sql": TABLE + "select 1 as id"})
    project.run("run")
    hooks = "{{ config(post_hook=['grant select on {{ this }} to nobody', 'analyze {{ this }}']) }}"
    project.write({"models/it.sql": TABLE + hooks + "select 2 as id"})
    assert 'role "nobody" does not exist' in project.run("run", exits=1).output
    assert "to nobody" in project.read("target/run/shop/models/it.sql")
    assert project.rows("it") == [(1,)]


def test_a_grant_follows_a_swap_that_had_to_be_done_another_way(project):
    project.write({"models/it.sql": TABLE + "select 1 as id, 2 as gone"})
    project.write({"models/above.sql": "select * from {{ ref('it') }}"})
    project.run("run")
    hook = "{{ config(post_hook='grant select on {{ this }} to public') }}"
    project.write({"models/it.sql": TABLE + hook + "select 2 as id"})
    project.run("run")
    assert project.rows("above") == [(2,)]
    assert project.query("select has_table_privilege('public', '{schema}.it', 'select')")[0][0]


@pytest.mark.parametrize(
    "hooks",
    [["-- nothing to do"], ["commit work", "grant select on {{ this }} to public", "vacuum pg_am"]],
)
def test_hooks_that_leave_no_reply_or_no_transaction(project, hooks):
    config = f"{{{{ config(post_hook={hooks}, persist_docs={{'columns': true}}) }}}}"
    project.write({"models/it.sql": TABLE + config + "select 1 as id"})
    project.run("run")
    assert project.rows("it") == [(1,)]


def test_what_one_build_read_ahead_does_not_answer_the_next(project):
    project.query("create schema {schema}")
    project.query("create table {schema}.it (a int)")
    with project.engine() as engine:
        connection, it = engine.connection, engine.relation(engine.database, project.schema, "it")
        with connection.lock_to_build(it, LockNeeds()), connection.transaction():
            connection.read_columns_ahead(it)
            connection.execute(f"comment on table {it} is 'read with the commit'")
        project.query("alter table {schema}.it add column b int")
        assert [column.name for column in connection.columns(it)] == ["a", "b"]
