"""DuckDB. A file takes one process at a time, so runs wait their turn when they connect."""
