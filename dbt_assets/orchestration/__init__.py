"""The project as Dagster definitions. No other layer imports Dagster."""
