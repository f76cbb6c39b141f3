"""The example is portable, and so is the SQL that only Dagster runs."""

import shutil

import pytest

from dbt_assets import EXAMPLE


@pytest.mark.slow
def test_the_example_builds_twice_and_remembers_its_loads(project, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", "")
    ignore = shutil.ignore_patterns("profiles.yml", "target", "logs", ".dagster", "*.duckdb*")
    shutil.copytree(EXAMPLE, project.root, ignore=ignore, dirs_exist_ok=True)
    variables = "--vars", "{days_of_history: 3}"
    project.run("build", *variables)
    revenue = project.rows("daily_revenue")
    assert len({day for day, *_ in revenue}) == 4

    project.run("materialize", *variables)
    assert project.rows("daily_revenue") == revenue
    first_day = f"{revenue[0][0]:%Y-%m-%d}"
    again = project.run("materialize", "-s", "orders", "--partition", first_day, *variables)
    assert "Covered by the load" in again.results["orders"]["message"]
