"""Incremental models: new rows go into the table that is there."""

from dbt_assets.core.errors import ProjectError, did_you_mean
from dbt_assets.core.events import Result
from dbt_assets.core.relation import Relation
from dbt_assets.core.values import as_list
from dbt_assets.engines.connection import Reply
from dbt_assets.materializations import guards
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.rebuilt import table
from dbt_assets.materializations.schema_change import reconcile

STRATEGIES = ("append", "delete+insert", "merge", "microbatch")


def incremental(build: Build) -> Result:
    strategy_macro(build)
    if starts_afresh(build):
        return table(build)
    sql = build.sql
    with build.changing():
        return build.success(add_rows(build, build.stage(sql), build.relation))


def starts_afresh(build: Build) -> bool:
    existing = build.existing
    return existing is None or not existing.is_table or build.full_refresh


def strategy_macro(build: Build) -> str:
    strategy = build.config["incremental_strategy"] or "default"
    name = f"get_incremental_{strategy.replace('+', '_')}_sql"
    if build.scope.get(name) is None:
        fix = did_you_mean(strategy, STRATEGIES, f"Use {', '.join(STRATEGIES)}, or define {name}.")
        where = build.node.line_of("incremental_strategy")
        raise ProjectError(f"There is no incremental strategy '{strategy}'.", where, fix)
    return name


def add_rows(build: Build, staged: Relation, target: Relation) -> Reply:
    """Within the open transaction, move the staged rows into the target."""
    config, target = build.config, target.incorporate(type="table")
    strategy = config["incremental_strategy"] or build.engine.facts.keyed_strategy
    keys = guards.unique_key(build) if strategy != "append" else []
    incoming = build.connection.columns(staged)
    if strategy in STRATEGIES:
        guards.require_columns(build, "unique_key", keys, incoming)
    columns = reconcile(build, target, incoming, config["on_schema_change"])
    if strategy in STRATEGIES:  # a project's own strategy may mean anything by its key and columns
        guards.refuse_narrowing(build, staged, incoming, kept_as=columns)
        guards.match_null_keys(build, staged, keys, columns)
        if keys and strategy != "delete+insert":
            guards.refuse_duplicate_keys(build, staged, keys)
    predicates = config.get("incremental_predicates") or config.get("predicates")
    arguments = {
        "target_relation": target,
        "temp_relation": staged,
        "unique_key": keys if len(keys) > 1 else config["unique_key"],
        "dest_columns": columns,
        "incremental_predicates": as_list(predicates) or None,
    }
    reply = build.run(build.macro(strategy_macro(build), arguments))
    build.connection.drop(staged)
    return reply
