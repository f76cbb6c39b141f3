from datetime import datetime
from itertools import pairwise

import pytest

JAN, FEB = datetime(2024, 1, 1), datetime(2024, 2, 1)
TIMESTAMP = "strategy='timestamp', updated_at='updated_at'"


def write_snapshot(project, config):
    code = f"""
        {{% snapshot history %}}
        {{{{ config(unique_key='id', {config}) }}}}
        select * from {{{{ source('raw', 'customers') }}}}
        {{% endsnapshot %}}
    """
    project.write({"snapshots/history.sql": code})


def record(project, *rows, exits=0):
    project.source("customers", "id int, tier text, updated_at timestamp", rows)
    return project.run("snapshot", exits=exits)


def current(project):
    rows = project.rows("history", "id, tier, dbt_valid_to")
    return [(key, tier) for key, tier, valid_to in rows if valid_to is None]


def test_the_timestamp_strategy_adds_a_version_when_the_time_moves_on(project):
    write_snapshot(project, TIMESTAMP)
    record(project, (1, "free", JAN), (2, "free", FEB))
    record(project, (1, "pro", FEB), (2, "stale", JAN))
    assert project.rows("history", "id, tier, dbt_valid_from, dbt_valid_to") == [
        (1, "free", JAN, FEB),
        (1, "pro", FEB, None),
        (2, "free", FEB, None),
    ]


@pytest.mark.engines("duckdb", "postgres")
def test_a_version_has_dbts_id(project):
    write_snapshot(project, TIMESTAMP)
    record(project, (1, "free", JAN))
    assert project.rows("history", "dbt_scd_id") == [("8bd6037542377309505ab720e545f24e",)]


def test_the_check_strategy_sees_changes_to_and_from_null(project):
    write_snapshot(project, "strategy='check', check_cols=['tier']")
    record(project, (1, None, JAN), (2, "pro", JAN), (3, None, JAN))
    record(project, (1, "free", JAN), (2, None, JAN), (3, None, FEB))
    assert project.rows("history", "id") == [(1,), (1,), (2,), (2,), (3,)]
    assert current(project) == [(1, "free"), (2, None), (3, None)]


@pytest.mark.parametrize(
    ("config", "versions"), [("invalidate_hard_deletes=true", 2), ("hard_deletes='new_record'", 3)]
)
def test_a_deleted_row_that_comes_back_overlaps_nothing(project, config, versions):
    write_snapshot(project, f"{TIMESTAMP}, {config}")
    for rows in ([(1, "free", JAN)], [], [], [(1, "free", JAN)], [(1, "free", JAN)]):
        record(project, *rows)
    history = project.rows("history", "dbt_valid_from, dbt_valid_to, dbt_scd_id")
    assert len({scd_id for _, _, scd_id in history}) == len(history) == versions
    assert all(earlier[0] <= earlier[1] <= later[0] for earlier, later in pairwise(history))
    assert current(project) == [(1, "free")]


def test_duplicate_keys_are_refused(project):
    write_snapshot(project, TIMESTAMP)
    record(project, (1, "free", JAN))
    assert "duplicate" in record(project, (1, "pro", FEB), (1, "team", FEB), exits=1).output
    assert current(project) == [(1, "free")]


def test_an_empty_run_closes_no_version(project):
    write_snapshot(project, f"{TIMESTAMP}, hard_deletes='invalidate'")
    record(project, (1, "free", JAN))
    project.run("snapshot", "--empty")
    assert current(project) == [(1, "free")]
