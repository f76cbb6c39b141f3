"""A trial is a project and the steps that a side takes in it. It gives a figure for each step."""

import json
import shutil
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import NamedTuple

from benchmarks import projects, ui
from benchmarks.layered import LEAF, layered
from benchmarks.sides import SCRIPTS, Figure, Ours, Side
from benchmarks.warehouses import statements_of

Steps = Iterator[tuple[str, Figure]]
LAUNCHES = 3
REMOTE_SECONDS = 0.05
SENSORS = ("new_rows", "source_freshness", "changed_models", "missed_partitions")
COMMANDS = {
    "run": "run",
    "test": "test",
    "seed": "seed",
    "snapshot": "snapshot",
    "retry": "retry",
    "compile": "compile",
    "list": "list",
    "show": f"show -s {LEAF}",
    "source freshness": "source freshness",
    "run-operation": "run-operation count_regions",
    "clone": f"clone --state state -s {LEAF}",
    "debug": "debug",
    "deps": "deps",
}


class Trial(NamedTuple):
    steps: Callable[[Side, int], Steps]
    project: Callable[[int], projects.Project]
    size: int
    minutes: float  # roughly, for all the sides that rows need, on two cores
    on_postgres: bool = False
    latency: float = 0  # seconds that are added to each round trip
    is_pooled: bool = False


def build_once(side: Side, size: int) -> Steps:
    yield "first", _with_nodes(side, side.dbt("build"))


def build_twice(side: Side, size: int) -> Steps:
    yield from build_once(side, size)
    yield "repeated", side.dbt("build")


def bare_sql(side: Side, size: int) -> Steps:
    side.dbt("build")
    statements, parents = statements_of(side.folder / "target")
    side.reset_warehouse()
    side.dbt("seed")
    yield "first", Figure(side.warehouse.replay(statements, parents))


def build_changed_rows(side: Side, size: int) -> Steps:
    yield "first", side.dbt("build")
    change = "amount = amount + 1, created_at = created_at + interval '1 day'"
    side.warehouse.execute(f"update raw.events set {change} where id % 10 = 0")
    yield "repeated", side.dbt("build")


def build_days(side: Side, days: int) -> Steps:
    start, end = projects.FIRST_DAY, projects.FIRST_DAY + timedelta(days=days)
    yield "first", side.dbt("run", f"--event-time-start={start}", f"--event-time-end={end}")


def run_tests(side: Side, size: int) -> Steps:
    side.dbt("run")
    side.warehouse.execute("vacuum analyze")  # or else the first to read the table pays for it
    yield "first", side.dbt("test")
    yield "materialize", side.materialize()


def skip_unchanged(side: Side, size: int) -> Steps:
    for _ in range(2):  # an incremental model has other SQL the second time
        side.dbt("build", "--skip-unchanged")
    yield "repeated", side.dbt("build", "--skip-unchanged")


def develop(side: Side, size: int) -> Steps:
    yield "cold", side.dbt("parse")
    side.edit(LEAF)
    yield "edit", side.dbt("parse")
    yield "one model", side.dbt("run", "-s", "staging_0")
    side.edit(LEAF)
    yield "definitions", side.load_definitions()
    yield "vars", side.dbt("parse", "--vars", "{margin: 7}")


def check(side: Side, size: int) -> Steps:
    """dbt-core's way to find a wrong column is to build every model with no rows."""
    command = ("check",) if isinstance(side, Ours) else ("build", "--empty")
    yield "cold", (cold := side.dbt(*command))
    if isinstance(side, Ours):
        side.edit(LEAF)
        yield "edit", side.dbt("check")
        side.dbt("build", "--empty")  # for the comparison of tables
    else:
        yield "edit", cold


def other_commands(side: Side, size: int) -> Steps:
    side.dbt("seed")
    side.dbt("parse", "--target-path", "state")
    for name, command in COMMANDS.items():
        yield name, side.dbt(*command.split())
    yield "docs with lineage", (docs := side.dbt("docs", "generate"))
    if isinstance(side, Ours):
        shutil.rmtree(side.folder / "target")
        side.dbt("parse")
        docs = side.dbt("docs", "generate", "--no-lineage")
    yield "docs", docs
    yield "clean", side.dbt("clean")


def materialize(side: Side, size: int) -> Steps:
    side.dbt("parse")  # dagster-dbt needs a manifest, and is not charged for it
    yield "first", _with_nodes(side, side.materialize())


def materialize_on_stock(side: Side, size: int) -> Steps:
    side.dbt("parse")
    yield "first", side.time(side.command, "materialize", **side.stock_instance)


def materialize_on_baseline(side: Side, size: int) -> Steps:
    side.dbt("parse")
    yield "first", side.time(side.command, "materialize", DBT_ASSETS_ACCELERATORS="off")


def materialize_from_python(side: Side, size: int) -> Steps:
    side.dbt("parse")
    yield "first", side.time(side.python, SCRIPTS / "our_definitions.py", **side.stock_instance)


def materialize_twice(side: Side, size: int) -> Steps:
    yield from materialize(side, size)
    yield "repeated", _with_nodes(side, side.materialize())


def tick(side: Side, size: int) -> Steps:
    side.materialize()
    for sensor in SENSORS:
        command = side.python, SCRIPTS / "tick.py", f"bench_{sensor}"
        seconds = side.output(*command, DAGSTER_HOME=str(side.folder / ".dagster"))
        yield sensor, Figure(float(seconds))


def launch_from_ui(side: Side, size: int) -> Steps:
    side.dbt("parse")
    with ui.serving(side) as server:
        launches = sorted(server.launch("staging_0") for _ in range(LAUNCHES))
    yield "launch", launches[LAUNCHES // 2]


def _with_nodes(side: Side, figure: Figure) -> Figure:
    manifest = json.loads((side.folder / "target" / "manifest.json").read_bytes())
    return figure._replace(nodes=len(manifest["nodes"]))


TRIALS = {
    "build-20": Trial(build_twice, layered, 20, 0.3),
    "build-500": Trial(build_twice, layered, 500, 1.8),
    "build-2000": Trial(build_twice, layered, 2000, 8),
    "build-5000": Trial(build_once, layered, 5000, 1),
    "postgres": Trial(build_once, layered, 500, 1.1, on_postgres=True),
    "remote": Trial(build_twice, layered, 100, 1.3, True, REMOTE_SECONDS),
    "remote-pooled": Trial(build_twice, layered, 100, 1.3, True, REMOTE_SECONDS, is_pooled=True),
    "remote-materialize": Trial(materialize_twice, layered, 100, 1.6, True, REMOTE_SECONDS),
    "large-tests": Trial(run_tests, projects.tested_table, 3_000_000, 1.3, on_postgres=True),
    "bare-20": Trial(bare_sql, layered, 20, 0.1),
    "bare-500": Trial(bare_sql, layered, 500, 0.2),
    "bare-2000": Trial(bare_sql, layered, 2000, 0.5),
    "bare-postgres": Trial(bare_sql, layered, 500, 0.2, on_postgres=True),
    "skip-unchanged": Trial(skip_unchanged, layered, 500, 0.3),
    "develop": Trial(develop, layered, 2000, 1.6),
    "check": Trial(check, layered, 500, 1.2),
    "commands": Trial(other_commands, layered, 500, 2.5),
    "seed-duckdb": Trial(build_once, projects.large_seed, 1_000_000, 0.7),
    "seed-postgres": Trial(build_once, projects.large_seed, 1_000_000, 10.5, on_postgres=True),
    "microbatch": Trial(build_days, lambda days: projects.microbatches(), 365, 0.7),
    "large-tables": Trial(build_changed_rows, projects.large_tables, 10_000_000, 1.2),
    "materialize-20": Trial(materialize, layered, 20, 0.5),
    "materialize-500": Trial(materialize, layered, 500, 1.6),
    "materialize-2000": Trial(materialize, layered, 2000, 11),
    "materialize-5000": Trial(materialize, layered, 5000, 1.5),
    "stock-instance": Trial(materialize_on_stock, layered, 500, 0.3),
    "stock-python": Trial(materialize_from_python, layered, 500, 0.6),
    "baseline": Trial(materialize_on_baseline, layered, 500, 0.8),
    "sensors": Trial(tick, layered, 500, 0.4),
    "ui": Trial(launch_from_ui, layered, 500, 2),
    "chain-200": Trial(materialize, projects.chain, 200, 0.2),
    "chain-2000": Trial(materialize, projects.chain, 2000, 0.4),
    "fan-in-100": Trial(materialize, projects.fan_in, 100, 0.2),
    "fan-in-500": Trial(materialize, projects.fan_in, 500, 0.2),
    "partitions-20": Trial(materialize_twice, projects.partitioned, 20, 0.2),
    "partitions-100": Trial(materialize_twice, projects.partitioned, 100, 0.4),
}
