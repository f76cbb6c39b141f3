"""`docs generate` and `docs serve`."""

import json
import re
import subprocess
import sys
from http.client import HTTPConnection

import pytest

from dbt_assets.engines.connection import Connection


@pytest.fixture
def shop(project):
    project.write(
        {
            "models/orders.sql": "select 1 as id",
            "models/report.sql": "select id from {{ ref('orders') }}",
        }
    )
    project.run("run")
    return project


def site(project):
    data = re.search(r'type="application/json">(.*?)</script>', project.read("target/index.html"))
    return {node["name"]: node for node in json.loads(data[1])["nodes"]}


def catalogued(project):
    return sorted(json.loads(project.read("target/catalog.json"))["nodes"])


def test_generate_writes_dbts_files_and_keeps_the_last_runs_results(shop):
    results = shop.read("target/run_results.json")
    shop.run("docs", "generate", "--static")
    assert shop.read("target/static_index.html") == shop.read("target/index.html")
    assert shop.read("target/run_results.json") == results
    manifest = json.loads(shop.read("target/manifest.json"))
    assert manifest["nodes"]["model.shop.orders"]["compiled_code"] == "select 1 as id"


def test_flags_leave_parts_out(shop):
    shop.run("docs", "generate", "--select", "report")
    assert catalogued(shop) == ["model.shop.report"]
    assert "compiled" not in site(shop)["orders"]
    assert site(shop)["report"]["columns"][0]["inputs"] == [["model.shop.orders", "id"]]
    shop.run("docs", "generate", "--no-lineage")
    assert site(shop)["report"]["columns"] == [{"name": "id", "type": "INTEGER"}]
    shop.run("docs", "generate", "--no-compile", "--empty-catalog")
    assert catalogued(shop) == []
    assert not {"compiled", "columns"} & site(shop)["report"].keys()


def test_the_catalog_takes_one_query_for_each_schema(shop, monkeypatch):
    shop.write({"models/other.sql": "{{ config(schema='other') }} select 1 as id"})
    sent, query = [], Connection.query
    monkeypatch.setattr(Connection, "query", lambda self, sql: sent.append(sql) or query(self, sql))
    shop.run("docs", "generate", "--no-compile")
    assert len(sent) == 2


def test_a_model_that_does_not_compile_costs_only_its_own_sql(shop):
    shop.write({"models/orders.sql": "{% do run_query('select nothing') %} select 1 as id"})
    assert "models/orders.sql" in shop.run("docs", "generate", exits=1).output
    assert "compileError" in site(shop)["orders"] and "compiled" in site(shop)["report"]
    shop.run("docs", "generate", "--fail-fast", exits=2)


def test_no_secret_is_in_the_site_or_its_cache(shop, monkeypatch):
    secret = 'Zq9_*x*<k>"77'
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", secret)
    described = {
        "name": "orders",
        "description": f"Use {secret}",
        "config": {"meta": {"a": secret}},
    }
    shop.write(
        {
            "models/orders.yml": {"models": [described]},
            "models/report.sql": f"select '{secret}' as id",
        }
    )
    shop.run("docs", "generate")
    for name in ("index.html", "catalog.json", "dbt-assets/lineage.msgpack"):
        assert b"Zq9" not in (shop.root / "target" / name).read_bytes()


def test_serve_gives_the_site_and_its_assets_on_loopback_and_nothing_else(shop):
    assert "docs generate" in shop.run("docs", "serve", exits=2).output
    shop.configure({"asset-paths": ["pictures"]})
    shop.write({"pictures/logo.svg": "<svg/>"})
    shop.run("docs", "generate")
    command = [sys.executable, "-m", "dbt_assets", "docs", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=shop.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1]

            def status(path):
                connection = HTTPConnection("127.0.0.1", int(port))
                connection.request("GET", path)
                with connection.getresponse() as response:
                    response.read()
                    return response.status

            assert {*map(status, ("/", "/catalog.json", "/pictures/logo.svg"))} == {200}
            hidden = ("/compiled/", "/run_results.json", "/pictures/../run_results.json")
            assert {*map(status, (*hidden, "/../profiles.yml"))} == {404}
            assert "another --port" in shop.run("docs", "serve", "--port", port, exits=2).output
        finally:
            server.terminate()
