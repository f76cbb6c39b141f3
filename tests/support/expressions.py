"""Trying many macro calls in one run."""


def evaluate(project, calls):
    """The value of the SQL expression that each Jinja expression gives."""
    items = (f"{{{{ {call} }}}} as value_{n}" for n, call in enumerate(calls))
    project.write({"models/evaluated.sql": "select\n" + ",\n".join(items)})
    project.run("run", "--select", "evaluated")
    [row] = project.query("select * from {schema}.evaluated")
    return dict(zip(calls, row, strict=True))


def text(value):
    """Jinja for a SQL string."""
    return f'''"'{value}'"'''


def day(value):
    return f"dbt.cast({text(value)}, 'date')"


def moment(value):
    return f"dbt.cast({text(value)}, dbt.type_timestamp())"
