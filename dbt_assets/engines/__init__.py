"""One folder for each database. No other Python code asks which engine it is on."""

from importlib import import_module

from dbt_assets.core.errors import ProjectError, one_of
from dbt_assets.core.events import Notify
from dbt_assets.engines.engine import Engine
from dbt_assets.project.profile import Target

_CLASSES = {
    "duckdb": "duckdb.engine.DuckDB",
    "fabric": "tsql.fabric.engine.Fabric",
    "postgres": "postgres.engine.Postgres",
    "sqlserver": "tsql.sqlserver.SqlServer",
    "trino": "trino.engine.Trino",
}


def engine_for(target: Target, notify: Notify) -> Engine:
    if target.type not in _CLASSES:
        cause = f"The adapter type '{target.type}' is not supported."
        raise ProjectError(cause, target.settings.where("type"), one_of(_CLASSES))
    module, _, name = _CLASSES[target.type].rpartition(".")
    engine: Engine = getattr(import_module(f"{__name__}.{module}"), name)(target, notify)
    return engine
