"""How dbt's nodes appear in Dagster: names, asset specs, checks and metadata."""
