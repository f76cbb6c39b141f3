"""Sensors and alerts, tick by tick."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.instance import day
from tests.support.ports import free_port

FRESHNESS = {"loaded_at_field": "seen", "freshness": {"error_after": {"count": 1, "period": "day"}}}


def selected(tick):
    [request] = tick.run_requests
    return {key.to_user_string() for key in request.asset_selection}


def test_new_rows_build_what_is_downstream_once(project, dagster):
    project.source("orders", "id int", [(1,)])
    project.source("people", "id int", [(1,)])
    project.write(
        {
            "seeds/rates.csv": "rate\n1\n",
            "models/orders.sql": "{{ config(materialized='incremental', unique_key='id') }}"
            " from {{ source('raw', 'orders') }}, {{ ref('rates') }}",
            "models/people.sql": "from {{ source('raw', 'people') }}",
            "tests/none.sql": "from {{ ref('orders') }} where id < 0",
        }
    )
    first = dagster.tick("new_rows")
    for observation in first.asset_events:
        dagster.instance.report_runless_asset_event(observation)
    assert dagster.request(first.run_requests[0]).built == {"rates", "orders", "people"}
    assert dagster.stale() == set()
    assert not dagster.tick("new_rows", first.cursor).run_requests

    project.source("orders", "id int", [(1,), (2,)])
    second, after_restart = (dagster.tick("new_rows", first.cursor) for _ in range(2))
    assert selected(second) == {"orders"}
    keys = [tick.run_requests[0].run_key for tick in (first, second, after_restart)]
    assert keys[0] != keys[1] == keys[2]
    assert dagster.request(second.run_requests[0]).checks["none"].passed
    assert project.rows("orders", "id") == [(1,), (2,)]


def test_a_sensor_waits_for_a_run_from_the_asset_graph(project, dagster):
    project.source("orders", "id int", [(1,)])
    project.write({"models/m.sql": "from {{ source('raw', 'orders') }}"})
    dagster.instance.create_run_for_job(dagster.load().resolve_implicit_global_asset_job_def())
    assert "has not finished" in dagster.tick("new_rows").skip_message


def test_a_locked_file_loses_no_run(project, dagster):
    project.source("orders", "seen timestamp", [("2020-01-01 00:00:00",)], config=FRESHNESS)
    project.write({"models/m.sql": "from {{ source('raw', 'orders') }}"})
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, project.target["path"]], **pipes) as holder:
        holder.stdout.readline()
        ticks = [dagster.tick(sensor) for sensor in ("new_rows", "source_freshness")]
        holder.communicate(b"\n")
    for tick in ticks:
        assert "out of reach" in tick.skip_message
        assert not (tick.cursor or tick.asset_events or tick.run_requests)
    assert selected(dagster.tick("new_rows")) == {"m"}


def test_an_unreachable_server_skips_the_tick(project, dagster):
    project.source("orders", "id int", [])
    server = {"host": "127.0.0.1", "port": free_port(), "user": "u", "dbname": "d", "retries": 0}
    project.target = {}
    project.configure_target(type="postgres", schema="s", password="", **server)
    project.write({"models/m.sql": "select 1"})
    assert "out of reach" in dagster.tick("new_rows").skip_message


def test_a_deploy_rebuilds_what_has_changed(project, dagster):
    project.write(
        {
            "models/a.sql": "select 1",
            "models/b.sql": "from {{ ref('a') }}",
            "models/c.sql": "select 1",
        }
    )
    never_built = dagster.tick("changed_models")
    assert not never_built.run_requests
    dagster.launch()
    project.write({"models/a.sql": "select 2", "models/new.sql": "select 3"})
    deployed = dagster.tick("changed_models", never_built.cursor)
    assert selected(deployed) == {"a", "b", "new"}
    assert not dagster.tick("changed_models", deployed.cursor).run_requests


def test_missed_partitions_are_caught_up(project, dagster):
    rows = [(f"{day(ago)} 00:00:00",) for ago in range(6)]
    project.source("events", "seen timestamp", rows, config={"event_time": "seen"})
    config = (
        f"incremental_strategy='microbatch', event_time='seen', batch_size='day', begin='{day(5)}'"
    )
    model = f"{{{{ config(materialized='incremental', {config}) }}}}"
    model += " from {{ source('raw', 'events') }}"
    project.write({"models/m.sql": model, "models/after.sql": "from {{ ref('m') }}"})
    assert not dagster.tick("missed_partitions").run_requests
    dagster.launch(day(3), day(2))
    requests = dagster.tick("missed_partitions").run_requests
    built = [dagster.request(request).partitions("m") for request in requests]
    assert built == [[day(5), day(4)], [day(1)]]
    assert len(project.rows("after")) == 5
    assert not dagster.tick("missed_partitions").run_requests


@pytest.fixture
def webhook(project, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.taken += [body] * (server.status == 200)
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.taken, server.status = [], 200
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/T0KEN")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def alerts(project, **settings):
    project.write(
        {"orchestration.yml": {"alerts": {"webhook": "{{ env_var('HOOK') }}", **settings}}}
    )


def test_a_failure_is_posted_once_and_not_lost(project, dagster, webhook):
    alerts(project, dagster_url="https://dagster.example.com/")
    project.write(
        {
            "models/a.sql": "select 'private' as word",
            "models/b.sql": "from {{ ref('a') }}",
            "tests/empty.sql": "from {{ ref('a') }}",
        }
    )
    run_id = dagster.launch(succeeds=False).run.run_id
    webhook.status = 500
    refused = dagster.tick("alerts")
    assert "status 500" in refused.skip_message
    assert "T0KEN" not in refused.skip_message
    webhook.status = 200
    dagster.tick("alerts", dagster.tick("alerts", refused.cursor).cursor)
    [message] = webhook.taken
    assert message["text"].split("\n")[1:] == [
        "The check empty on a failed.",
        "Not built: b.",
        f"https://dagster.example.com/runs/{run_id}",
    ]


def test_a_stale_source_is_posted_once_as_a_card(project, dagster, webhook):
    alerts(project, format="teams", events=["source", "check"])
    project.source("orders", "seen timestamp", [("2020-01-01 00:00:00",)], config=FRESHNESS)
    project.write({"models/broken.sql": "select nothing"})
    dagster.launch(assets=["broken"], succeeds=False)
    cursor = None
    for _ in range(2):
        [evaluation] = dagster.tick("source_freshness").asset_events
        dagster.instance.report_runless_asset_event(evaluation)
        cursor = dagster.tick("alerts", cursor).cursor
    [message] = webhook.taken
    title, line = (
        block["inlines"][0]["text"] for block in message["attachments"][0]["content"]["body"]
    )
    assert title == "Stale sources in shop"
    assert line.startswith("raw.orders: The newest row is")
