"""Semantic models, metrics, saved queries and exposures are nodes of the graph."""

import pytest

SEPARATE = """
    semantic_models:
      - name: orders
        model: ref('orders')
        entities: [{name: order, type: primary, expr: id}]
        dimensions: [{name: day, type: time, type_params: {time_granularity: day}}]
        measures:
          - {name: revenue, agg: sum, create_metric: true}
          - {name: orders, agg: count, expr: 1, create_metric: true}
    metrics:
      - name: orders
        type: simple
        type_params: {measure: orders}
        filter: "{{ Dimension('order__day') }} > '2020-01-01'"
      - {name: average, type: ratio, type_params: {numerator: revenue, denominator: orders}}
"""
EMBEDDED = """
    models:
      - name: orders
        semantic_model: {enabled: true}
        columns:
          - {name: id, entity: {name: order, type: primary}}
          - {name: day, granularity: day, dimension: time}
        metrics:
          - {name: revenue, type: simple, agg: sum}
          - name: orders
            type: simple
            agg: count
            filter: "{{ Dimension('order__day') }} > '2020-01-01'"
    metrics:
      - {name: average, type: ratio, numerator: revenue, denominator: orders}
"""
USERS = """
    saved_queries:
      - name: daily
        query_params:
          metrics: [average]
          where: ["{{ TimeDimension('metric_time', 'day') }} > '2021-01-01'"]
        exports: [{name: daily, config: {export_as: view}}]
    exposures:
      - {name: board, type: dashboard, owner: {name: Data}, depends_on: ["metric('average')"]}
"""


@pytest.mark.parametrize("form", [SEPARATE, EMBEDDED], ids=["separate", "embedded"])
def test_both_forms_give_one_graph(project, form):
    project.write(
        {"models/orders.sql": "select 1 as id", "models/a.yml": form, "models/b.yml": USERS}
    )
    invocation = project.load()
    assert {n: node.parents for n, node in invocation.manifest.nodes.items()} == {
        "model.shop.orders": (),
        "semantic_model.shop.orders": ("model.shop.orders",),
        "metric.shop.revenue": ("semantic_model.shop.orders",),
        "metric.shop.orders": ("semantic_model.shop.orders",),
        "metric.shop.average": ("metric.shop.revenue", "metric.shop.orders"),
        "saved_query.shop.daily": ("metric.shop.average",),
        "exposure.shop.board": ("metric.shop.average",),
    }
    semantic = invocation.graph["semantic_models"]["semantic_model.shop.orders"]
    assert [(e["name"], e["expr"]) for e in semantic["entities"]] == [("order", "id")]
    assert semantic["dimensions"][0]["type_params"]["time_granularity"] == "day"
    assert semantic["node_relation"]["alias"] == "orders"
    [where] = invocation.graph["metrics"]["metric.shop.orders"]["filter"]["where_filters"]
    assert where["where_sql_template"].startswith("{{ Dimension(")
    statuses = project.run("build").statuses
    assert statuses == {"orders": "success", "daily": "no-op", "board": "no-op"}


def test_a_metric_of_an_unknown_measure_is_refused(project):
    faulty = SEPARATE.replace("{measure: orders}", "{measure: order}")
    project.write({"models/orders.sql": "select 1 as id", "models/a.yml": faulty})
    assert "Did you mean 'orders'?" in project.run("parse", exits=2).output
