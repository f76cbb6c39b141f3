"""`python -m benchmarks`: measure what the chosen rows still lack, and print the table."""

import sys
import time
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path

import click

from benchmarks import report, warehouses
from benchmarks.relay import Relay
from benchmarks.results import Outcome, Results
from benchmarks.rows import COMPARED, ROWS, Row
from benchmarks.sides import HERE, Figure, Ours, Peer, Side, install_peers
from benchmarks.trials import TRIALS
from tests.warehouses.pgbouncer import PgBouncer
from tests.warehouses.postgres import Postgres

MOST_RUNS = 3
SHORT_SECONDS = 5  # a trial is repeated until it has had this long
SMALLEST = 5
_Positive = click.FloatRange(0, min_open=True)
_Folder = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Show the rows and their expected times.")
@click.option("--saved", is_flag=True, help="Measure nothing: report the rows that are finished.")
@click.option("--scale", type=_Positive, default=1.0, help="Shrink every project, to try it out.")
@click.option("--peers", type=_Folder, help="A virtual environment that has peers.txt installed.")
@click.option("--work", type=_Folder, default=HERE / ".work", help="For projects and results.")
@click.option("--again", type=click.Choice(["ours", "peer"]), multiple=True, help="Measure anew.")
@click.option("--publish", is_flag=True, help="Write the figures and chart of docs/speed.md.")
def main(
    names: tuple[str, ...],
    only_list: bool,
    saved: bool,
    scale: float,
    peers: Path | None,
    work: Path,
    again: tuple[str, ...],
    publish: bool,
) -> None:
    """NAMES are rows, or patterns such as 'build-*'. The default is all."""
    if publish and scale != 1:
        raise click.UsageError("Only figures at full size are published.")
    rows = [row for name in names or ["*"] for row in _named(name)]
    if only_list:
        _list(rows)
        return
    work.mkdir(parents=True, exist_ok=True)
    results = Results(work / f"results-{scale:g}.json")
    needed = dict.fromkeys(source._replace(step="") for row in rows for source in row.sources)
    lacking = [s for s in needed if not saved and (s.side in again or not results.outcome(s))]
    if not peers and any(source.side == "peer" for source in lacking):
        click.echo(f"Installing the peers in {work / 'peers'}, which takes minutes the first time.")
        install_peers(work / "peers")
    python = (peers or work / "peers") / "bin/python"
    sides = {"ours": Ours(Path(sys.executable), work), "peer": Peer(python, work)}
    for name in {source.side for source in lacking}:
        sides[name].compile_to_bytecode()

    failures = []
    for source in lacking:
        click.echo(f"{time.strftime('%X')} {source.trial}, {source.side}: ", nl=False)
        try:
            outcome = _measure(source.trial, sides[source.side], scale)
        except RuntimeError as error:
            failures.append(f"{source.trial} failed for {source.side}.")
            click.echo(error)
            continue
        results.add(source, outcome)
        click.echo(", ".join(f"{step} {f.seconds:.2f} s" for step, f in outcome.figures.items()))

    finished = list(filter(results.has, rows))
    click.echo(f"\n{report.tables(results, finished)}")
    if scale != 1:
        click.echo(f"Each project had {scale:g} of the size that its row names, or {SMALLEST}.")
    if kept := [source for source in needed if source not in lacking and results.outcome(source)]:
        click.echo(f"{len(kept)} of the trials are from an earlier run. See --again.")
    if publish:
        report.publish(results, list(filter(results.has, ROWS)), HERE.parent / "docs/speed.md")
    for row in finished:
        if differences := results.differences(row):
            failures.append(f"{row.name}: these tables differ: {', '.join(differences[:10])}")
    if failures:
        raise click.ClickException("\n".join(failures))


def _named(name: str) -> list[Row]:
    found = [r for r in ROWS if fnmatch(r.name, name) or fnmatch(r.name.partition(":")[0], name)]
    if not found:
        raise click.UsageError(f"No row is named '{name}'. See --list.")
    return found


def _list(rows: list[Row]) -> None:
    """A row costs nothing if one above it has the same trials."""
    counted: set[str] = set()
    click.echo(f"{'Row':28} Minutes  In all")
    for row in rows:
        added = {source.trial for source in row.sources} - counted
        counted |= added
        minutes, total = (sum(TRIALS[name].minutes for name in names) for names in (added, counted))
        click.echo(f"{row.name:28} {minutes:7.1f} {total:7.1f}  {row.work}")


def _measure(name: str, side: Side, scale: float) -> Outcome:
    """Each run starts from fresh files and an empty database. A step's figure is its median."""
    trial = TRIALS[name]
    size = max(SMALLEST, round(trial.size * scale))
    project = trial.project(size)
    runs: list[dict[str, Figure]] = []
    with ExitStack() as stack:
        warehouse: warehouses.Warehouse = warehouses.DuckDB(side.folder)
        if trial.on_postgres:
            server = stack.enter_context((PgBouncer if trial.is_pooled else Postgres)().running())
            relay = (
                stack.enter_context(Relay(server.port, trial.latency)) if trial.latency else None
            )
            warehouse = warehouses.Postgres(
                server.direct_port if trial.is_pooled else server.port, relay
            )
        started = time.monotonic()
        while len(runs) < MOST_RUNS and time.monotonic() - started < SHORT_SECONDS * scale:
            side.set_up(project, warehouse)
            runs.append(dict(trial.steps(side, size)))
        medians = {step: sorted(run[step] for run in runs)[len(runs) // 2] for step in runs[0]}
        tables = warehouse.contents() if name in COMPARED else {}
    if name in COMPARED and not tables:
        raise RuntimeError("It built no table to compare.")
    return Outcome(medians, tables)


if __name__ == "__main__":
    main()
