import pytest

MODEL = """
    {{ config(
        materialized='incremental', incremental_strategy='microbatch',
        event_time='read_at', batch_size='day', begin='2024-03-01'
    ) }}
    select read_at, cast(reading as int) as reading from {{ source('raw', 'readings') }}
"""
THREE_DAYS = ("--event-time-start", "2024-03-01", "--event-time-end", "2024-03-04")


@pytest.fixture
def readings(project):
    project.write({"models/readings.sql": MODEL})

    def fill(*values, filtered=True):
        rows = [(f"2024-03-0{day} 12:00:00", value) for day, value in enumerate(values, 1)]
        config = {"event_time": "read_at"} if filtered else {}
        project.source("readings", "read_at timestamp, reading text", rows, config=config)

    return fill


@pytest.mark.parametrize("filtered", [True, False])
def test_a_window_rebuilds_exactly_its_batches(project, readings, filtered):
    readings("1", "2", "3", filtered=filtered)
    project.run("run", *THREE_DAYS)
    readings("10", "20", "30", filtered=filtered)
    for _ in range(2):
        project.run("run", "--event-time-start", "2024-03-02", "--event-time-end", "2024-03-03")
    assert project.rows("readings", "reading") == [(1,), (3,), (20,)]


def test_a_bad_batch_keeps_its_old_rows_and_the_others_are_built(project, readings):
    readings("1", "2", "3")
    project.run("run", *THREE_DAYS)
    readings("10", "broken", "30")
    outcome = project.run("run", *THREE_DAYS, exits=1)
    assert outcome.statuses == {"readings": "partial success"}
    assert "2024-03-02" in outcome.output
    assert project.rows("readings", "reading") == [(2,), (10,), (30,)]


def test_a_full_refresh_with_a_bad_batch_leaves_the_old_table(project, readings):
    readings("1", "2", "3")
    project.run("run", *THREE_DAYS)
    readings("10", "broken", "30")
    project.run("run", "--full-refresh", *THREE_DAYS, exits=1)
    assert project.rows("readings", "reading") == [(1,), (2,), (3,)]
    assert set(project.relations()) == {"raw_readings", "readings"}


def test_an_empty_run_deletes_no_batch(project, readings):
    readings("1", "2", "3")
    project.run("run", *THREE_DAYS)
    project.run("run", "--empty", *THREE_DAYS)
    assert project.rows("readings", "reading") == [(1,), (2,), (3,)]
