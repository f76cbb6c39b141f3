"""How many statements a node sends on its own connection. Other engines count in `engines/`."""

from collections import Counter
from pathlib import Path

import pytest

QUERY = "select * from {{ source('raw', 'orders') }}"
KEYED = "materialized='incremental', unique_key='id', incremental_strategy="
CONFIGS = {
    "view": "materialized='view'",
    "table": "materialized='table'",
    "append": "materialized='incremental', incremental_strategy='append'",
    "delete+insert": KEYED + "'delete+insert'",
    "merge": KEYED + "'merge'",
}
BUDGETS = {  # of a first build and a later one: each of `CONFIGS`, a seed, and a snapshot
    "duckdb": [(3, 3), (3, 3), (3, 5), (3, 6), (3, 6), (4, 6), (7, 12)],
    "fabric": [(6, 9), (6, 15), (9, 13), (9, 14), (9, 14), (11, 11), (14, 19)],
    "trino": [(1, 3), (1, 4), (2, 7), (2, 8), (2, 8), (1, 4), (7, 13)],
}


def nodes(name):
    strategy = "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    snapshot = f"{{% snapshot {name}_snapshot %}}{strategy}{QUERY}{{% endsnapshot %}}"
    models = (f"{{{{ config({config}) }}}}{QUERY}" for config in CONFIGS.values())
    return {
        **{f"models/{name}_{at}.sql": model for at, model in enumerate(models)},
        f"seeds/{name}_seed.csv": "id\n1\n",
        f"snapshots/{name}_snapshot.sql": snapshot,
    }


@pytest.mark.engines("duckdb", "fabric-stand-in", "trino")
def test_each_materialization_keeps_to_its_budget_of_statements(project, monkeypatch):
    project.configure({"query-comment": "{{ node.name }}"})
    project.configure_target(threads=1)
    project.source("orders", "id int, amount int", [(1, 5), (2, 7)])
    project.write(nodes("a") | nodes("b"))  # the first of each kind pays for what a run reads once
    with project.engine() as engine:
        driver = type(engine.connection)
    send, counts = driver.send, Counter()

    def count(connection, sql, *arguments, **named):
        counts[connection.comment and connection.comment.text] += 1
        return send(connection, sql, *arguments, **named)

    monkeypatch.setattr(driver, "send", count)
    names = [Path(file).stem for file in nodes("b")]
    sent = []
    for _ in range(2):
        counts.clear()
        project.run("build")
        sent.append([counts[name] for name in names])
    assert list(zip(*sent, strict=True)) == BUDGETS[project.target["type"]]
