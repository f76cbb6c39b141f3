"""Sandboxed Jinja in dbt's dialect. It knows nothing of nodes, macro lookup or databases."""
