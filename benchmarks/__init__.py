"""dbt-assets beside dbt-core and dagster-dbt. See docs/speed.md."""
