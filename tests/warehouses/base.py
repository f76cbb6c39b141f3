from contextlib import contextmanager


class Warehouse:
    gaps = {}  # tests that must fail here, each with the reason
    types = {}  # this engine's names for the types that tests write
    flags = {}  # for dbt_project.yml
    weeks_start_on_monday = False  # for `datediff`, as with this engine's dbt adapter
    is_slow = False  # tests/behaviour runs here only if `--engines` says so

    @staticmethod
    def is_wanted():
        """Whether to test here when `--engines` does not say."""
        return True

    @contextmanager
    def running(self):
        yield self

    def scratch(self, folder):
        """A context manager that gives a profile target, with an empty schema of its own."""
        raise NotImplementedError

    def create_schema(self, schema):
        return f"create schema if not exists {schema}"

    def fill(self, schema, table, columns, rows):
        """The statements that leave a table with just these columns and rows."""
        types = [self.types.get(dtype, dtype) for _, dtype in columns]
        definitions = [f"{name} {dtype}" for (name, _), dtype in zip(columns, types, strict=True)]
        yield self.create_schema(schema)
        yield self.drop_table(f"{schema}.{table}")
        yield f"create table {schema}.{table} ({', '.join(definitions)})"
        if rows:
            values = (f"({', '.join(map(self.literal, row, types))})" for row in rows)
            yield f"insert into {schema}.{table} values {', '.join(values)}"

    def drop_table(self, name):
        return f"drop table if exists {name}"

    def literal(self, value, dtype):
        text = "null" if value is None else "'" + str(value).replace("'", "''") + "'"
        return f"cast({text} as {dtype})"
