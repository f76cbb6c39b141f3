"""What a relation gets once its rows are there: indexes, grants, comments and a version pointer."""

from dbt_assets.core.errors import DataError
from dbt_assets.core.relation import Relation
from dbt_assets.materializations.contract import has_contract
from dbt_assets.templating.run_scope import RunScope


def finish_relation(scope: RunScope, relation: Relation, is_new: bool) -> None:
    if relation.is_table and has_contract(scope.node):
        if is_new:
            scope.call("add_constraints", relation)
        scope.call("check_constraints", relation)
    if is_new and not relation.is_view and scope.config.get("indexes"):
        scope.call("create_indexes", relation)
    _describe_and_grant(scope, relation)
    if alias := scope.node.pointer_alias:
        _describe_and_grant(scope, _point_at(scope, relation, alias))


def _describe_and_grant(scope: RunScope, relation: Relation) -> None:
    if grants := scope.config.get("grants"):
        scope.call("apply_grants", relation, grants, True)
    if scope.config.get("persist_docs"):
        scope.call("persist_docs", relation, scope.get("model"))


def _point_at(scope: RunScope, latest: Relation, alias: str) -> Relation:
    engine = scope.invocation.engine
    pointer = latest.incorporate({"identifier": alias}, type="view")
    existing = engine.catalog.get(pointer)
    if existing is not None and not existing.is_view:
        cause = f"The pointer to the latest version would replace the {existing.type} {existing}."
        fix = "Drop or rename that, or give `latest_version_pointer` another `alias`."
        raise DataError(cause, scope.node.where, fix)
    engine.catalog.doubt(pointer)
    if existing is not None and not engine.facts.renames_views:
        engine.connection.drop(existing)
        existing = None
    in_place = existing is None or engine.facts.creates_or_replaces
    made = pointer if in_place else engine.sibling(pointer, "__dbt_tmp")
    query = f"select * from {latest.render()}"
    engine.connection.execute(scope.call("get_create_view_as_sql", made, query))
    if not in_place:
        engine.connection.swap(made, pointer)
    return pointer
