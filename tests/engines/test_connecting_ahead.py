"""Connections that are opened early, or lost while idle, change nothing about a run."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dbt_assets.core.errors import DatabaseError, UnreachableError
from dbt_assets.engines.connection import LockNeeds
from dbt_assets.engines.postgres import direct

pytestmark = pytest.mark.engines("postgres")

TABLE = "{{ config(materialized='table') }}"
HAS_LOCK = "exists (select from pg_locks where locktype = 'advisory' and pid = pg_backend_pid())"


@pytest.fixture
def role(project):
    project.query("create role {schema} login")
    project.query("create schema {schema} authorization {schema}")
    project.configure_target(user=project.schema)
    return project.schema


def test_models_have_the_defaults_that_a_start_hook_gives_their_user(project, role):
    hooks = ["select pg_sleep(0.1)", f"alter role {role} set timezone = 'Asia/Tokyo'"]
    project.configure({"on-run-start": hooks})
    project.write({"models/it.sql": TABLE + "select current_setting('timezone') as zone"})
    project.run("run")
    assert project.rows("it") == [("Asia/Tokyo",)]


def test_a_thread_finds_the_one_spare_that_the_server_allowed(project):
    with project.engine() as engine, ThreadPoolExecutor() as other:
        engine.connection.query("select 1")
        allowed = [engine.connect()]

        def connect():
            if not allowed:
                raise UnreachableError("too many connections")
            return allowed.pop()

        engine.connect = connect
        engine.connect_ahead(4)
        assert other.submit(lambda: engine.connection.query("select 1")).result() == [(1,)]


def test_a_lost_connection_is_not_replaced_by_one_lost_with_it(project):
    with project.engine() as engine:
        engine.connect_ahead(2)
        for spare in engine._spares:
            spare.result().close()
        with pytest.raises(DatabaseError):
            engine.connection.query("select pg_terminate_backend(pg_backend_pid())")
        assert engine.connection.query("select 1") == [(1,)]


@pytest.fixture
def lost_before_it(project, monkeypatch):
    """The server ends the connection just before the first build of `it` asks for its lock."""
    lock_to_build, lost = direct.DirectConnection.lock_to_build, []

    def losing(connection, relation, keeps_nothing):
        if relation.identifier == "it" and not lost:
            connection.engine.catalog.get(relation)
            lost.append(pid := connection.driver.info.backend_pid)
            project.query(f"select pg_terminate_backend({pid}, 5000)")
        return lock_to_build(connection, relation, keeps_nothing)

    monkeypatch.setattr(direct.DirectConnection, "lock_to_build", losing)
    project.configure_target(threads=1)


def test_a_build_that_starts_with_a_hook_outlives_a_lost_connection(project, lost_before_it):
    hook = "{{ config(pre_hook=before_begin('analyze pg_am')) }}"
    project.write({"models/it.sql": TABLE + hook + f"select {HAS_LOCK} as has_lock"})
    project.run("run")
    assert project.rows("it") == [(True,)]


def test_the_clock_leaves_a_lost_connection_for_the_next_build_to_find(project):
    with project.engine() as engine:
        connection, it = engine.connection, engine.relation(engine.database, project.schema, "it")
        with connection.lock_to_build(it, LockNeeds()):
            [(pid,)] = connection.query("select pg_backend_pid()")
            project.query(f"select pg_terminate_backend({pid}, 5000)")
        time.sleep(2 * direct.UNLOCK_SECONDS)
        assert engine.connection is connection


def test_measuring_on_a_lost_connection_does_not_lose_the_lock(
    project, lost_before_it, monkeypatch
):
    monkeypatch.setattr(direct, "UNLOCK_SECONDS", 60)
    project.query("create schema {schema}")
    for name in ("a", "it"):
        project.query(f"create table {project.schema}.raw_{name} as select 1 as id")
        query = f"select * from {{{{ source('raw', 'raw_{name}') }}}}"
        project.write({f"models/{name}.sql": TABLE + query})
    tables = [{"name": "raw_a"}, {"name": "raw_it"}]
    raw = {"name": "raw", "schema": project.schema, "tables": tables}
    project.write({"models/raw.yml": str({"sources": [raw]})})
    holds_lock, send = [], direct.DirectConnection.send

    def record(connection, sql, *arguments, **named):
        reply = send(connection, sql, *arguments, **named)
        if "create table" in sql and "raw_it" in sql:
            holds_lock.append(connection.driver.execute(f"select {HAS_LOCK}").fetchone()[0])
        return reply

    monkeypatch.setattr(direct.DirectConnection, "send", record)
    project.run("build", "--skip-unchanged")
    assert holds_lock == [True]
