"""SQL functions."""

from dbt_assets.core.events import Result
from dbt_assets.materializations.build import Build


def function(build: Build) -> Result:
    build.scope.compile()
    with build.changing():
        target = build.relation.incorporate(type="function")
        return build.success(build.run(build.macro("scalar_function_sql", target)))
