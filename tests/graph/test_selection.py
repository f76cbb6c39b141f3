import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbt_assets.core.errors import Location
from dbt_assets.core.manifest import Manifest
from dbt_assets.core.node import Node
from dbt_assets.graph.dag import Dag
from dbt_assets.graph.selector import Selector
from dbt_assets.graph.spec import parse_selection

FILES = {
    "seeds/rates.csv": "id\n1\n",
    "models/staging/stg_orders.sql": "select * from {{ source('raw', 'orders') }}",
    "models/staging/stg_people.sql": "{{ config(tags=['pii'], meta={'team': 'crm'}) }} select 1",
    "models/marts/orders.sql": "{{ config(materialized='table') }}"
    "{{ ref('stg_orders') }} {{ ref('rates') }}",
    "models/marts/people.sql": "{{ ref('stg_people') }} {{ ref('orders') }}",
    "tests/both.sql": "{{ ref('orders') }} {{ ref('stg_orders') }}",
    "models/all.yml": """
        sources: [{name: raw, tables: [{name: orders}]}]
        models: [{name: orders, columns: [{name: id, data_tests: [{unique: {name: own}}]}]}]
        exposures:
          - {name: board, type: dashboard, owner: {name: Ops}, depends_on: ["ref('people')"]}
    """,
    "selectors.yml": """
        selectors:
          - {name: private, definition: "tag:pii"}
          - name: below
            definition: {method: selector, value: private, children: true, children_depth: 1}
          - name: staging
            definition:
              union:
                - {method: path, value: models/staging}
                - resource_type: seed
                - exclude: [{method: selector, value: private}, both, own]
          - name: careful
            definition: {method: fqn, value: orders, indirect_selection: cautious}
          - {name: loop, definition: {method: selector, value: loop}}
    """,
}
SELECTIONS = {
    "-s orders": "orders both own",
    "-s orders --indirect-selection cautious": "orders own",
    "-s orders --indirect-selection buildable": "orders both own",
    "-s stg_orders --indirect-selection buildable": "stg_orders",
    "-s orders stg_orders --indirect-selection cautious": "orders stg_orders both own",
    "-s 1+people --resource-type model": "people stg_people orders",
    "-s stg_orders+1 --resource-type model": "stg_orders orders",
    "-s @rates --exclude-resource-type test": "rates orders people board"
    " stg_people stg_orders raw.orders",
    "-s +exposure:board,staging": "stg_orders stg_people both",
    "-s shop.staging.* --exclude tag:p?i both": "stg_orders",
    "-m marts": "orders people",
    "-s source:raw+1": "raw.orders stg_orders both",
    "-s config.materialized:table,test_type:singular": "both",
    "-s config.meta.team:crm people.sql": "stg_people people",
    "-s models/staging/stg_people.sql test_name:unique": "stg_people own",
    "--selector below": "stg_people people",
    "--selector staging": "stg_orders rates",
    "--selector careful": "orders own",
    "-s selector:private rates --indirect-selection empty": "stg_people rates",
}


def listed(project, *args):
    return set(project.run("ls", "-q", "--output", "name", *args).output.split())


def test_the_selection_syntax(project):
    project.write(FILES)
    found = {text: listed(project, *text.split()) for text in SELECTIONS}
    assert found == {text: set(names.split()) for text, names in SELECTIONS.items()}


def test_a_default_selector_yields_to_any_selection(project):
    default = "selectors: [{name: d, default: \"{{ target.name == 'dev' }}\", definition: people}]"
    project.write(FILES | {"selectors.yml": default})
    assert listed(project) == {"people"}
    assert listed(project, "-s", "stg_people") == {"stg_people"}


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("--selector loop", "is defined by itself"),
        ("--selector privat", "Did you mean 'private'?"),
        ("-s tags:pii", "Did you mean 'tag'?"),
        ("-s @orders+", "Cannot read the selector"),
        ("-s resource_type:models", "is not a selector"),
        ("-s state:modified", "Pass --state"),
        ("-s state:modified --state nowhere", "manifest.json: Cannot read the file"),
    ],
)
def test_a_wrong_selection_is_explained(project, args, said):
    project.write(FILES)
    assert said in project.run("ls", *args.split(), exits=2).output


@given(st.lists(st.sets(st.integers(0, 7)), min_size=1, max_size=8), st.data())
def test_graph_operators_agree_with_each_other(parents, data):
    def node(at, above):
        name, above = f"m{at}", tuple(f"m{n}" for n in above if n < at)
        places = {"package": "p", "fqn": ("p", name), "path": "", "file": "", "where": Location("")}
        return Node(kind="model", unique_id=name, name=name, parents=above, **places)

    manifest = Manifest("p", [node(at, above) for at, above in enumerate(parents)])
    selector = Selector(manifest, Dag(manifest.nodes))
    a, b = (data.draw(st.sampled_from(sorted(manifest.nodes))) for _ in "ab")

    def select(text, *excluded):
        return selector.select(parse_selection([text], excluded))

    assert (b in select(f"{a}+")) == (a in select(f"+{b}"))
    assert select(f"@{a}") == select(" ".join(f"+{n}" for n in select(f"{a}+")))
    assert select(f"+{a},{b}+") | select(f"+{a}", f"{b}+") == select(f"+{a}")
