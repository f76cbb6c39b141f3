"""What we assume of Dagster's private modules. These fail when a new version changes it."""

import ast
import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg
from dagster._core.storage.event_log import SqliteEventLogStorage

import dbt_assets
from dbt_assets.orchestration.internals import PooledEventLog
from tests.support.instance import day, key


def test_one_folder_imports_private_modules():
    importing = {
        path.parent.name
        for path in Path(dbt_assets.__file__).parent.glob("orchestration/**/*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dagster.")
    }
    assert importing == {"internals"}


def contents(path):
    """The schema and the rows, without the times at which those were inserted."""
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        schema = {
            row["name"]: dict(row)
            for row in database.execute("select name, type, sql from sqlite_master")
        }
        return schema, {
            name: [
                {
                    k: v
                    for k, v in dict(row).items()
                    if k not in ("create_timestamp", "migration_completed")
                }
                for row in database.execute(f"select * from {name}")
            ]
            for name, found in schema.items()
            if found["type"] == "table"
        }


def test_our_event_log_writes_what_dagsters_does(project, dagster, tmp_path):
    project.write(
        {
            "models/a.sql": "{{ config(materialized='incremental') }} select 1 as id",
            "models/b.sql": "from {{ ref('a') }}",
            "tests/passes.sql": "from {{ ref('a') }} where false",
            "tests/fails.sql": "from {{ ref('b') }}",
        }
    )
    runs = [dagster.launch(day(2), day(1), succeeds=False).run.run_id for _ in range(2)]
    events = [event for run_id in runs for event in dagster.instance.all_logs(run_id)]
    unplanned = next(e for e in events if e.dagster_event_type.name == "ASSET_CHECK_EVALUATION")
    for kind in (SqliteEventLogStorage, PooledEventLog):
        storage = kind(str(tmp_path / kind.__name__))
        for event in [*events, unplanned._replace(run_id="other")]:
            storage.store_event(event)
    for shard in ("index", runs[0]):
        stock, ours = (
            tmp_path / name / f"{shard}.db" for name in ("SqliteEventLogStorage", "PooledEventLog")
        )
        assert contents(ours) == contents(stock)


def test_our_events_carry_the_versions_that_dagster_gives(project, dagster):
    project.source("orders", "id int", [])
    project.write(
        {
            "models/a.sql": "from {{ source('raw', 'orders') }}",
            "models/b.sql": "from {{ ref('a') }}",
        }
    )
    specs = dagster.load().assets[0].specs_by_key

    @dg.multi_asset(specs=list(specs.values()))
    def stock():
        yield from (dg.MaterializeResult(asset_key=key(name)) for name in "ab")

    def latest(name):
        [record] = dagster.instance.fetch_materializations(key(name), limit=1).records
        return record

    def versions():
        tags = {name: dict(latest(name).asset_materialization.tags) for name in "ab"}
        assert tags["b"].pop("dagster/input_event_pointer/a") == str(latest("a").storage_id)
        return tags

    dg.materialize([stock], instance=dagster.instance)
    expected = versions()
    dagster.launch()
    assert versions() == expected
