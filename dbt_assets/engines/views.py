"""What engines share in keeping the views that depend on a changing relation."""

from collections.abc import Callable

from msgspec import Struct

from dbt_assets.core.errors import DatabaseError, DataError
from dbt_assets.core.relation import Relation


class OwnView(Struct, frozen=True):
    query: str | None  # as the project has it now
    is_selected: bool  # this run will build it
    awaits_tests: bool = False  # and may then leave it as it is


OwnViews = Callable[[str, str], OwnView | None]
"""The project's view with this schema and name, if it is the project's."""


def broken_view(view: str, own: OwnView | None, changed: Relation, why: DatabaseError) -> DataError:
    cause = f"The view {view} depends on {changed} and cannot be kept: {why.cause}"
    fix = "Keep the columns that it reads, or have its owner change or drop it."
    if own:
        fix = "Change the view's model to match, and select it in the same run."
    return DataError(f"{cause}\nNothing was changed.", fix=fix)
