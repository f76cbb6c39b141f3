"""Run a dbt project, unchanged, as native Dagster assets."""
