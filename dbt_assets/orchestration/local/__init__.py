"""`dbt-assets dev` and `materialize`, and the Dagster instance that they share."""
