"""Trino, on Iceberg tables. It has no transactions there, so each change is one statement."""
