"""The rows of the table, from cheap to dear: which figures each compares, and its target."""

from typing import NamedTuple

from benchmarks.trials import COMMANDS, SENSORS


class Source(NamedTuple):
    trial: str
    step: str = "first"
    side: str = "ours"


class Row(NamedTuple):
    name: str
    work: str
    ours: Source
    other: Source | None = None  # the peer's figure, or else ours on a smaller project
    target: float | None = None
    limit: Source | None = None  # the same SQL with no tool

    @property
    def sources(self) -> list[Source]:
        return [source for source in (self.ours, self.other, self.limit) if source]

    @property
    def has_peer(self) -> bool:
        return self.other is not None and self.other.side == "peer"


def _versus(
    trial: str, work: str, target: float | None, step: str = "", peer: str = "", limit: str = ""
) -> Row:
    name, step = f"{trial}:{step}" if step else trial, step or "first"
    ours, theirs = Source(trial, step), Source(peer or trial, step, "peer")
    bare = Source(limit) if limit else None
    return Row(name.replace(" ", "-"), work, ours, theirs, target, bare)


def _builds(size: int, target: float) -> list[Row]:
    trial, work = f"build-{size}", f"`build`, {size:,} models"
    return [
        _versus(trial, work, target, limit=f"bare-{size}"),
        _versus(trial, f"{work}, repeated", target, "repeated"),
    ]


def _materialize(size: int, target: float) -> Row:
    return _versus(f"materialize-{size}", f"`materialize`, {size:,} models", target)


def _command(name: str) -> Row:
    """Some have little to do in this project, so their rows measure the start-up."""
    little = {
        "seed": " of one file",
        "snapshot": " of one table",
        "retry": " with nothing to do",
        "show": " of one model",
        "clone": " with nothing to do",
        "deps": " with no packages",
    }
    return _versus("commands", f"`{name}`{little.get(name, '')}, 500 models", 3, name)


def _growth(shape: str, small: int, large: int, work: str, step: str = "first") -> Row:
    ours, smaller = Source(f"{shape}-{large}", step), Source(f"{shape}-{small}", step)
    name = f"flat:{shape}:{step}".removesuffix(":first")
    return Row(name, f"{work}, from {small:,} to {large:,} models", ours, smaller)


ROWS = [
    *_builds(20, 5),
    _materialize(20, 4),
    _versus("microbatch", "365 daily microbatches", 5),
    _versus("seed-duckdb", "A seed of 1,000,000 rows", 3),
    *_builds(500, 10),
    _versus("skip-unchanged", "`build --skip-unchanged`, 500 models", 25, "repeated", "build-500"),
    _versus("postgres", "`build`, 500 models, PostgreSQL", 4, limit="bare-postgres"),
    _versus("remote", "`build`, 100 models, PostgreSQL 50 ms away", 5),
    _versus("remote", "The same, repeated", 5, "repeated"),
    _versus("remote-pooled", "`build`, 100 models, PgBouncer 50 ms away", 5),
    _versus("remote-pooled", "The same, repeated", 5, "repeated"),
    _versus("remote-materialize", "`materialize`, 100 models, PostgreSQL 50 ms away", 5),
    _versus("remote-materialize", "The same, repeated", 5, "repeated"),
    _versus("large-tests", "`test`, 32 tests of 3,000,000 rows, PostgreSQL", 4),
    _versus("large-tests", "`materialize` of a view of those rows and its tests", 4, "materialize"),
    _versus("develop", "`parse`, 2,000 models, cold", 12, "cold"),
    _versus("develop", "`parse` after one edit", 10, "edit"),
    _versus("develop", "`parse` after a change of `--vars`", 20, "vars"),
    _versus("develop", "`run -s` one model of 2,000", 10, "one model"),
    _versus("develop", "Load the definitions after one edit, 2,000 models", 4, "definitions"),
    _versus("check", "`check`, 500 models, against `build --empty`", 10, "cold"),
    _versus("check", "The same after one edit", 10, "edit"),
    _materialize(500, 6),
    _versus("baseline", "`materialize`, 500 models, no accelerators", 2, peer="materialize-500"),
    _versus(
        "stock-instance", "`materialize`, 500 models, stock instance", 2, peer="materialize-500"
    ),
    _versus("stock-python", "The same, by `dagster.materialize`", 2, peer="materialize-500"),
    *(Row(f"sensors:{s}", f"A tick of `{s}`, 500 models", Source("sensors", s)) for s in SENSORS),
    _versus("large-tables", "Models and a snapshot of 10,000,000 rows", 1),
    _versus("large-tables", "The same after a tenth of the rows change", 1, "repeated"),
    _versus("ui", "One asset of 500 from the UI, launch to success", 3, "launch"),
    *map(_command, (*COMMANDS, "clean")),
    _versus("commands", "`docs generate --no-lineage`, 500 models", 5, "docs"),
    _versus("commands", "`docs generate` with column lineage", 3, "docs with lineage"),
    _growth("build", 500, 5000, "`build`"),
    _growth("materialize", 500, 5000, "`materialize`"),
    _growth("chain", 200, 2000, "`materialize`, a chain"),
    _growth("fan-in", 100, 500, "`materialize`, a fan-in"),
    _growth("partitions", 20, 100, "`materialize`, three years of partitions"),
    _growth("partitions", 20, 100, "The same, repeated", "repeated"),
    *_builds(2000, 10),
    _versus("seed-postgres", "A seed of 1,000,000 rows, PostgreSQL", 20),
    _materialize(2000, 10),
]
COMPARED = {
    source.trial for row in ROWS if row.has_peer for source in (row.ours, row.other) if source
}
"""The trials whose tables are read afterwards."""
