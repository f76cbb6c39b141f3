"""Seeds: a CSV file as a table. One reader and one typing serve every engine."""

from dbt_assets.core.errors import DatabaseError, ProjectError
from dbt_assets.core.events import Result
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Reply
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.seed.column import SeedColumn
from dbt_assets.materializations.seed.table import SeedFile, SeedTable


def seed(build: Build) -> Result:
    file = seed_file(build)
    with file.read() as table, build.changing():
        reply = build.replace("table", lambda relation: _create(build, relation, file, table))
        return build.success(reply)


def seed_file(build: Build) -> SeedFile:
    node, invocation = build.node, build.scope.invocation
    delimiter = str(build.config["delimiter"] or ",").replace("\\t", "\t")
    if len(delimiter) != 1 or delimiter in '"\r\n':
        cause = f"The `delimiter` of {node.label} cannot be {delimiter!r}."
        raise ProjectError(cause, node.where, 'Give one character, such as ";" or "\\t".')
    return SeedFile(
        invocation.project.packages[node.package].root / node.file,
        node.where.path,
        delimiter,
        {name: str(type) for name, type in build.config["column_types"].items() if type},
        invocation.notify,
    )


def _create(build: Build, relation: Relation, file: SeedFile, table: SeedTable) -> Reply:
    quoted = build.config["quote_columns"] is not False
    columns = [
        (build.engine.quote(column.name) if quoted else column.name, _type(build, column))
        for column in table.columns
    ]
    build.run(build.macro("get_create_columns_sql", relation, columns))
    # Like dbt, `build --empty` fills seeds, and limits only what models read from them.
    count = 0 if build.options.empty and build.options.which == "seed" else table.rows.count
    try:
        if count:
            build.connection.load(relation, table.rows)
    except DatabaseError as error:
        if error.transient or build.connection.broken or not file.column_types:
            raise
        raise file.refusal(table, error) from None
    return Reply(f"INSERT {count}", count)


def _type(build: Build, column: SeedColumn) -> str:
    return build.macro("seed_declared_type" if column.declared else "seed_column_type", column)
