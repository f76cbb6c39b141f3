"""The project in the working directory, through the Python interface."""

import dagster as dg

from dbt_assets import load_definitions

defs = load_definitions(".")

if __name__ == "__main__":
    dg.materialize(defs.assets, instance=dg.DagsterInstance.get())
