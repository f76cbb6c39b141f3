import json
from datetime import datetime, timedelta

import pytest

WARNING_TEST = {"tests/odd.sql": "{{ config(severity='warn') }} select 1 as id"}
TALKING = {
    "models/m.sql": "{% if execute %}{{ log('noted') }}{{ print('said') }}{% endif %}select 1 as id"
}


@pytest.mark.parametrize(
    ("flags", "test_exits", "selection_exits"),
    [
        ([], 0, 0),
        (["--warn-error"], 1, 2),
        (["--warn-error-options", "{error: [LogTestResult]}"], 1, 0),
        (["--warn-error-options", "{include: all, exclude: [LogTestResult]}"], 0, 2),
        (["--warn-error-options", "{error: '*', silence: [NoNodesForSelectionCriteria]}"], 1, 0),
    ],
)
def test_warnings_become_errors_as_asked(project, flags, test_exits, selection_exits):
    project.write(WARNING_TEST)
    project.run(*flags, "test", exits=test_exits)
    project.run("ls", "-s", "odd", "absent", *flags, exits=selection_exits)


def test_the_command_line_wins_over_the_environment_and_that_over_the_project(project, monkeypatch):
    def is_json(*args):
        return project.run("parse", *args).output.startswith("{")

    project.configure({"flags": {"log_format": "json", "warn_error": True}})
    assert is_json()
    monkeypatch.setenv("DBT_LOG_FORMAT", "text")
    assert not is_json()
    assert is_json("--log-format", "json")
    project.write(WARNING_TEST)
    project.run("test", exits=1)
    project.run("test", "--no-warn-error")


def test_levels_and_the_log_file(project):
    project.write(TALKING)
    assert project.run("run", "--quiet").output == "said\n"
    assert project.run("run", "--quiet", "--no-print").output == ""
    assert "noted" in project.read("logs/dbt.log")
    assert "noted" not in project.run("run").output
    assert "select 1 as id" in project.run("--log-level", "debug", "run").output
    project.run("run", "--log-path", project.root / "other", "--log-file-max-bytes", 1)
    project.run("run", "--log-path", project.root / "other", "--log-file-max-bytes", 1)
    assert (
        project.read("other/dbt.log.1").count("said")
        == project.read("other/dbt.log").count("said")
        == 1
    )


def test_every_json_line_is_an_event_even_for_an_error(project):
    project.write(TALKING)
    events = [
        json.loads(line) for line in project.run("run", "--log-format", "json").output.splitlines()
    ]
    [built] = [event for event in events if event["info"]["name"] == "LogModelResult"]
    assert built["data"]["node_info"]["unique_id"] == "model.shop.m"
    failed = project.run("run", "--log-format", "json", "-t", "absent", exits=2)
    assert json.loads(failed.output)["info"]["level"] == "error"


def test_no_write_json(project):
    project.write(TALKING)
    project.run("run", "--no-write-json")
    assert not list((project.root / "target").glob("*.json"))


def test_an_option_that_we_lack_is_refused_and_a_harmless_one_accepted(project):
    project.run(
        "parse", "--no-send-anonymous-usage-stats", "--no-static-parser", "--printer-width", 9
    )
    refused = project.run("parse", "--record-timing-info", "out", exits=2)
    assert "--record-timing-info is not supported" in refused.output


def test_fail_fast_skips_the_rest(project):
    project.write({"models/a.sql": "select nonsense", "models/b.sql": "select 1 as id"})
    assert project.run("run", "-x", "--threads", 1, exits=1).statuses == {
        "a": "error",
        "b": "skipped",
    }


def test_sample_and_empty_limit_what_models_read(project):
    rows = [(1, datetime(2020, 1, 1)), (2, datetime.now() - timedelta(days=2))]
    project.source("events", "id int, loaded timestamp", rows, config={"event_time": "loaded"})
    project.write({"models/m.sql": "select id from {{ source('raw', 'events') }}"})
    for flags, ids in [
        (["--sample", "1 month"], [(2,)]),
        (["--sample", "{start: 2020-01-01, end: '2020-01-02 10:00:00'}"], [(1,)]),
        (["--empty"], []),
    ]:
        project.run("run", *flags)
        assert project.rows("m") == ids
    assert "year first" in project.run("run", "--event-time-start", "1/2/2020", exits=2).output


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("appends", [False, True])
def test_the_query_comment_reaches_the_server_as_a_comment(project, appends):
    project.configure(
        {"query-comment": {"comment": "{{ node.name }} */ /* end", "append": appends}}
    )
    project.write(
        {"models/m.sql": "{{ config(materialized='table') }} select current_query() as q"}
    )
    project.run("run")
    [(query,)] = project.rows("m")
    assert (
        query.index("/* m * / / * end */") > 0
        if appends
        else query.startswith("/* m * / / * end */")
    )
