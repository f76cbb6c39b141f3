"""The databases that the tests run on."""

from tests.warehouses.duckdb import DuckDB
from tests.warehouses.postgres import Postgres
from tests.warehouses.tsql import Babelfish, Fabric, SqlServer

WAREHOUSES = {
    "duckdb": DuckDB,
    "postgres": Postgres,
    "sqlserver": SqlServer,
    "fabric": Fabric,
    "babelfish": Babelfish,
}
