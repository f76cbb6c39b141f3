import pytest


def write_model(project, config, query="select * from {{ source('raw', 'stock') }}"):
    project.write(
        {"models/stock.sql": f"{{{{ config(materialized='incremental', {config}) }}}}\n{query}"}
    )


def load(project, rows, columns="id int, qty int", exits=0):
    project.source("stock", columns, rows)
    return project.run("run", exits=exits)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("incremental_strategy='append'", [(1, 1), (2, 2), (2, 20), (3, 30)]),
        ("unique_key='id'", [(1, 1), (2, 20), (3, 30)]),
        ("unique_key='id', incremental_strategy='delete+insert'", [(1, 1), (2, 20), (3, 30)]),
        ("unique_key=['id'], incremental_strategy='merge'", [(1, 1), (2, 20), (3, 30)]),
    ],
)
def test_strategies(project, config, expected):
    write_model(project, config)
    load(project, [(1, 1), (2, 2)])
    load(project, [(2, 20), (3, 30)])
    assert project.rows("stock") == expected


def test_is_incremental_is_false_on_first_builds_and_full_refreshes(project):
    write_model(project, "", "select {{ 2 if is_incremental() else 1 }} as id")
    project.run("run")
    project.run("run")
    assert project.rows("stock") == [(1,), (2,)]
    project.run("run", "--full-refresh")
    assert project.rows("stock") == [(1,)]


@pytest.mark.parametrize("strategy", ["merge", "delete+insert"])
def test_null_key_parts_match(project, strategy):
    write_model(project, f"unique_key=['id', 'size'], incremental_strategy='{strategy}'")
    load(project, [(1, None, 1), (1, "M", 2)], "id int, size text, qty int")
    load(project, [(1, None, 10)], "id int, size text, qty int")
    assert project.rows("stock") == [(1, None, 10), (1, "M", 2)]


@pytest.mark.parametrize(
    ("columns", "rows", "cause"),
    [
        ("id int, qty int", [(2, 1), (2, 2)], "duplicate rows"),
        ("code int, qty int", [(2, 1)], "names the column id"),
        ("id int, qty decimal(10,2)", [(2, 0.49)], "qty holds"),
    ],
)
def test_rows_that_would_corrupt_the_table_are_refused(project, columns, rows, cause):
    write_model(project, "unique_key='id', incremental_strategy='merge'")
    load(project, [(1, 1)])
    assert cause in load(project, rows, columns, exits=1).output
    assert project.rows("stock") == [(1, 1)]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("append_new_columns", [(1, 1, None), (2, None, "x")]),
        ("sync_all_columns", [(1, None), (2, "x")]),
    ],
)
def test_on_schema_change_alters_the_table(project, policy, expected):
    write_model(project, f"on_schema_change='{policy}'")
    load(project, [(1, 1)])
    load(project, [("x", 2)], "note text, id int")
    assert project.rows("stock") == expected


def test_on_schema_change_can_refuse(project):
    write_model(project, "on_schema_change='fail'")
    load(project, [(1, 1)])
    assert (
        "note is new" in load(project, [(2, 2, "x")], "id int, qty int, note text", exits=1).output
    )
