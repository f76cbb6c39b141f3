from datetime import datetime

import pytest


def test_retry_runs_what_is_left_with_the_same_options(project, monkeypatch):
    outputs = {"dev": project.target | {"schema": "elsewhere"}, "prod": project.target}
    project.write(
        {
            "profiles.yml": {"shop": {"target": "dev", "outputs": outputs}},
            "models/fine.sql": "select 1 as id",
            "models/broken.sql": "select nonsense",
            "models/below.sql": "select {{ var('n') }} as id from {{ ref('broken') }}",
        }
    )
    project.run("-t", "prod", "build", "--vars", "n: 7", exits=1)
    monkeypatch.setenv("DBT_TARGET", "dev")
    assert project.run("retry", exits=1).statuses == {"broken": "error", "below": "skipped"}
    project.write({"models/broken.sql": "select 1 as id"})
    assert project.run("retry").statuses == {"broken": "success", "below": "success"}
    assert project.rows("below") == [(7,)]
    assert "Nothing to do" in project.run("retry").output


def test_retry_builds_only_the_failed_batches_even_after_a_full_refresh(project):
    model = """
        {{ config(materialized='incremental', incremental_strategy='microbatch',
                  event_time='loaded', batch_size='day', begin='2024-01-01') }}
        select loaded, %s as attempt from {{ source('raw', 'events') }}
    """
    project.source(
        "events",
        "id int, loaded timestamp",
        [(n, datetime(2024, 1, n)) for n in (1, 2, 3)],
        config={"event_time": "loaded"},
    )
    project.write(
        {"models/m.sql": model % "{{ 'nonsense' if model.batch.id == '20240102' else 1 }}"}
    )
    span = ("--event-time-start", "2024-01-01", "--event-time-end", "2024-01-04")
    assert project.run("run", "-f", *span, exits=1).statuses == {"m": "partial success"}
    project.write({"models/m.sql": model % 2})
    project.run("retry")
    assert [attempt for _, attempt in project.rows("m")] == [1, 2, 1]


def test_retry_calls_a_failed_macro_again(project):
    macro = "{%% macro say(word) %%}{{ %s(word) }}{%% endmacro %%}"
    project.write({"macros/say.sql": macro % "exceptions.raise_compiler_error"})
    project.run("run-operation", "say", "--args", "{word: hello}", exits=1)
    project.write({"macros/say.sql": macro % "print"})
    assert project.run("retry").output == "hello\n"


def test_retry_asks_again_for_a_secret_variable(project):
    project.write({"models/m.sql": "select nonsense"})
    project.run("run", "--vars", "api_token: t0p-s3cret", exits=1)
    assert "Pass --vars again" in project.run("retry", exits=2).output
    project.run("retry", "--vars", "api_token: t0p-s3cret", exits=1)


@pytest.mark.parametrize("text", ["", '{"results": [', "[]", '{"metadata": {}, "results": [{}]}'])
def test_a_damaged_artifact_is_named(project, text):
    project.write({"target/run_results.json": text})
    assert "This is not dbt's run_results.json" in project.run("retry", exits=2).output
