"""Values and errors that every layer shares."""

VERSION = "0.1.0"
DBT_VERSION = "1.11.0"
"""The release of dbt-core whose behaviour we follow, and what templates see as `dbt_version`."""
