"""Groups, access, deprecation, and what a project may change in its packages."""

import pytest

MODELS = {"models/orders.sql": "select 1 as id", "models/report.sql": "from {{ ref('orders') }}"}
GROUPS = [{"name": "finance", "owner": {"name": "Finance"}}]


@pytest.mark.parametrize(
    ("properties", "exits", "message"),
    [
        ({"group": "finance", "access": "private"}, 2, "private to the group 'finance'"),
        ({"group": "finanse"}, 2, "Did you mean 'finance'?"),
        ({"deprecation_date": "2001-01-31"}, 0, "orders, which was retired on 2001-01-31"),
        ({"deprecation_date": "2999-01-31"}, 0, "orders, which will be retired on 2999-01-31"),
        ({"deprecation_date": "soon"}, 2, "is not a date"),
    ],
)
def test_references_are_checked(project, properties, exits, message):
    described = {"groups": GROUPS, "models": [{"name": "orders", **properties}]}
    project.write(MODELS | {"models/a.yml": described})
    assert message in project.run("parse", exits=exits).output


def test_a_source_override_changes_only_what_it_names(project):
    tested = [{"name": "id", "data_tests": ["unique"]}]
    tables = [{"name": "orders", "columns": tested}, {"name": "people", "identifier": "persons"}]
    changes = {"schema": "mine", "tables": [{"name": "orders", "identifier": "sales"}]}
    project.write(
        {
            "dbt_packages/crm/dbt_project.yml": {"name": "crm"},
            "dbt_packages/crm/models/a.yml": {"sources": [{"name": "raw", "tables": tables}]},
            "models/a.yml": {"sources": [{"name": "raw", "overrides": "crm", **changes}]},
        }
    )
    for _ in ("cold", "cached"):
        manifest = project.load().manifest
        assert {n.unique_id: (n.schema, n.alias) for n in manifest.of_kind("source")} == {
            "source.crm.raw.orders": ("mine", "sales"),
            "source.crm.raw.people": ("mine", "persons"),
        }
        assert [test.parents for test in manifest.of_kind("test")] == [("source.crm.raw.orders",)]


def test_jinja_suffixes_count_only_with_their_flag(project):
    project.write(
        {
            "models/orders.sql.j2": "select {{ one() }} as id",
            "macros/one.sql.jinja": "{% macro one() %}1{% endmacro %}",
        }
    )
    assert project.load().manifest.nodes == {}
    project.configure({"flags": {"allow_jinja_file_extensions": True}})
    assert project.run("run").statuses == {"orders": "success"}
