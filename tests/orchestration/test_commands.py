"""`init` and `materialize`, on the example and on a test's project."""

import subprocess
import sys

import dagster as dg
from click.testing import CliRunner

from dbt_assets.cli import cli
from tests.support.instance import day


def test_init_then_materialize(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(cli, ["init", "shop"]).exit_code == 0
    again = CliRunner().invoke(cli, ["init", "shop"])
    assert (again.exit_code, "not empty" in again.output) == (2, True)

    monkeypatch.chdir(tmp_path / "shop")
    done = CliRunner().invoke(cli, ["materialize"])
    assert done.exit_code == 0, done.output
    assert "WARN=0 ERROR=0 SKIP=0" in done.output

    # The project moves, and Dagster's own classes open its history.
    monkeypatch.chdir(tmp_path)
    home = (tmp_path / "shop").rename(tmp_path / "moved") / ".dagster"
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with dg.DagsterInstance.from_config(str(home)) as stock:
        [run] = stock.get_runs()
        assert (run.is_success, run.job_name) == (True, "build_shop")
        assert len(stock.get_materialized_partitions(dg.AssetKey("daily_revenue"))) == 31


def test_materialize_selects_and_exits_with_dbts_codes(project, dagster, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", str(project.root / ".dagster"))
    project.write(
        {
            "models/good.sql": "{{ config(materialized='incremental') }} select 1 as id",
            "models/bad.sql": "select nothing",
            "tests/holds.sql": "from {{ ref('good') }} where false",
        }
    )
    assert project.run("materialize", "-s", "good").statuses == {"good": "success", "holds": "pass"}
    assert project.run("materialize", "-s", "holds").statuses == {"holds": "pass"}
    assert "good" in project.run("materialize", "--exclude", "bad", "tag:unused").statuses
    assert "models/bad.sql:1" in project.run("materialize", exits=1).output
    project.run("materialize", "-s", "good", "--partition", f"{day(3)}...{day(2)}")
    assert dagster.instance.get_runs()[0].tags["dagster/asset_partition_range_start"] == day(3)
    assert "no partition" in project.run("materialize", "--partition", "1999-01-01", exits=2).output
    assert "Nothing to do" in project.run("materialize", "-s", "tag:none").output
    assert len(dagster.instance.get_runs()) == 5


def test_dbts_commands_do_not_import_dagster(project):
    project.write({"models/m.sql": "select 1 as id"})
    script = (
        "import sys; from dbt_assets.cli import cli\n"
        "for command in ('build', '--help'): cli([command], standalone_mode=False)\n"
        "assert 'dagster' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=project.root, check=True)
    assert project.rows("m") == [(1,)]
