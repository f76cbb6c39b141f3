"""The project in the working directory, as dagster-dbt's guide sets one up."""

from pathlib import Path

import dagster as dg
from dagster_dbt import DbtCliResource, dbt_assets


@dbt_assets(manifest=Path("target/manifest.json").resolve())
def models(context: dg.AssetExecutionContext, dbt: DbtCliResource):
    yield from dbt.cli(["build"], context=context).stream()


resources = {"dbt": DbtCliResource(project_dir=Path.cwd())}
defs = dg.Definitions(assets=[models], resources=resources)

if __name__ == "__main__":
    dg.materialize([models], resources=resources, instance=dg.DagsterInstance.get())
