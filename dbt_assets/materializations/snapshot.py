"""Snapshots: every version of every row. A key has one current version, and none overlap."""

from collections.abc import Sequence

from msgspec import Struct

from dbt_assets.core.column import Column
from dbt_assets.core.errors import DataError, ProjectError, did_you_mean
from dbt_assets.core.events import Result
from dbt_assets.core.relation import Relation
from dbt_assets.core.values import as_list
from dbt_assets.engines.connection import Reply
from dbt_assets.materializations import guards
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.rebuilt import replace_with_query
from dbt_assets.materializations.schema_change import reconcile


class Plan(Struct, frozen=True):
    """The pieces of SQL that the snapshot macros put together."""

    keys: list[str]
    updated_at: str
    scd_id: str
    row_changed: str
    hard_deletes: str
    meta: dict[str, str]  # the names of dbt's own columns
    open_end: str | None  # a current version's `dbt_valid_to`, if not NULL


def snapshot(build: Build) -> Result:
    sql, existing = build.sql, build.existing
    if existing is not None and not existing.is_table:
        cause = f"{existing} is a {existing.type}, and a snapshot needs a table."
        raise DataError(cause, build.node.where, "Drop it, or give the snapshot another `alias`.")
    if existing is not None and build.options.reads_partial_data:
        message = "Left as it is: part of the data would be recorded as history."
        return Result(node=build.node, status="success", message=message)
    with build.changing():
        source = build.stage(sql)
        columns = build.connection.columns(source)
        keys = guards.unique_key(build)
        guards.require_columns(build, "unique_key", keys, columns)
        guards.refuse_duplicate_keys(build, source, keys)
        if existing is None:
            plan = _plan(build, columns, stored=columns)
            first = build.macro("snapshot_first_versions_sql", plan, source)
            reply = replace_with_query(build, "table", first)
        else:
            reply = _record_changes(build, source, columns, existing)
        build.connection.drop(source)
        return build.success(reply)


def _record_changes(
    build: Build, source: Relation, columns: list[Column], target: Relation
) -> Reply:
    stored = build.connection.columns(target)
    plan = build.scope.bound["snapshot_plan"] = _plan(build, columns, stored)
    if missing := [name for name in plan.meta.values() if not guards.find_column(name, stored)]:
        cause = f"{target} lacks the snapshot column(s) {', '.join(missing)}. Nothing was changed."
        fix = "Add them to the table, or restore `snapshot_meta_column_names` and `hard_deletes`."
        raise DataError(cause, build.node.where, fix)
    filled = reconcile(build, target, columns, "append_new_columns")
    guards.refuse_narrowing(build, source, columns, kept_as=filled)
    guards.match_null_keys(build, source, plan.keys, filled)
    changes_sql = build.macro("snapshot_changes_sql", plan, source, target, columns)
    changes = build.stage(changes_sql, "__dbt_changes")
    inserted = [*(column.quoted for column in columns), *plan.meta.values()]
    reply = build.run(build.macro("snapshot_merge_sql", target, changes, inserted))
    build.connection.drop(changes)
    return reply


def _plan(build: Build, columns: Sequence[Column], stored: Sequence[Column]) -> Plan:
    config = build.config
    hard_deletes = config.get("hard_deletes") or (
        "invalidate" if config.get("invalidate_hard_deletes") else "ignore"
    )
    meta = {key: name or key for key, name in config["snapshot_meta_column_names"].items()}
    if hard_deletes != "new_record":
        del meta["dbt_is_deleted"]
    keys = guards.unique_key(build)
    updated_at = _of_source(config["updated_at"] or build.macro("snapshot_get_time"), columns)
    scd_id = build.macro(
        "snapshot_hash_arguments", [*(_of_source(k, columns) for k in keys), updated_at]
    )
    if config["strategy"] == "timestamp":
        guards.require_columns(build, "updated_at", [config["updated_at"]], columns)
        last = f"snapshotted_data.{meta['dbt_updated_at']}"
        changed = f"{last} < {updated_at} or ({last} is null and {updated_at} is not null)"
    elif config["strategy"] == "check":
        changed = _any_checked_column_differs(build, columns, stored)
    else:
        fix = did_you_mean(config["strategy"], ("timestamp", "check"), "Use timestamp or check.")
        where = build.node.line_of("strategy")
        raise ProjectError(f"There is no snapshot strategy '{config['strategy']}'.", where, fix)
    return Plan(
        keys, updated_at, scd_id, changed, hard_deletes, meta, config["dbt_valid_to_current"]
    )


def _of_source(expression: str, columns: Sequence[Column]) -> str:
    column = guards.find_column(expression, columns)
    return f"source_data.{column.quoted}" if column else expression


def _any_checked_column_differs(
    build: Build, columns: Sequence[Column], stored: Sequence[Column]
) -> str:
    names = as_list(build.config["check_cols"])
    if names == ["all"]:
        names = [column.quoted for column in columns]
    guards.require_columns(build, "check_cols", names, columns)
    checked = [column for name in names if (column := guards.find_column(name, columns))]
    if any(guards.find_column(column.quoted, stored) is None for column in checked):
        return "1 = 1"  # a column is new, so every row is
    pairs = [(f"snapshotted_data.{c.quoted}", f"source_data.{c.quoted}") for c in checked]
    return " or ".join(
        f"{old} <> {new} or ({old} is null and {new} is not null)"
        f" or ({old} is not null and {new} is null)"
        for old, new in pairs
    )
