"""The benchmark's check that both sides built the same tables."""

import pytest

from benchmarks.results import Outcome, Results
from benchmarks.rows import ROWS
from benchmarks.warehouses import DuckDB


@pytest.mark.parametrize(
    ("change", "differing"),
    [
        ("create or replace table analytics.a as from analytics.a order by n desc", []),
        ("update analytics.a set n = 9 where n = 1", ["a"]),
        ("insert into analytics.empty values (null)", ["empty"]),
        ("create view analytics.b as from analytics.a", ["b"]),
    ],
)
def test_tables_that_differ_are_found_in_saved_results(tmp_path, change, differing):
    row, warehouse, path = ROWS[0], DuckDB(tmp_path), tmp_path / "results.json"
    warehouse.execute(
        "create schema analytics",
        "create table analytics.a as from range(3) as numbers (n)",
        "create table analytics.empty (n integer)",
    )
    Results(path).add(row.ours, Outcome({}, warehouse.contents()))
    warehouse.execute(change)
    Results(path).add(row.other, Outcome({}, warehouse.contents()))
    assert Results(path).differences(row) == differing
