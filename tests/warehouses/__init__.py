"""The databases that the tests run on."""

from tests.warehouses.duckdb import DuckDB
from tests.warehouses.postgres import Postgres

WAREHOUSES = {
    "duckdb": DuckDB,
    "postgres": Postgres,
}
