"""A thread that is listing a schema holds up no other for good."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dbt_assets.core.relation import Relation
from dbt_assets.engines import catalog

OLD, NEW, GONE = (Relation("db", "shop", name, "table") for name in ("old", "new", "gone"))


@pytest.fixture
def being_listed():
    """A catalog whose first listing gets its reply when the event is set."""
    asked, answered = threading.Event(), threading.Event()

    def relations(database, schema, name):
        if not asked.is_set():
            asked.set()
            assert answered.wait(2)
        return {"old": "table", "gone": "table"}

    found = catalog.Catalog(relations, lambda name, quoted: name)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(found.get, OLD)
        asked.wait()
        yield found, answered
        answered.set()
        assert first.result().is_table


def test_what_changes_meanwhile_is_kept(being_listed):
    found, answered = being_listed
    found.add(NEW)
    found.remove(GONE)
    answered.set()
    assert {relation.identifier for relation in found.in_schema(OLD)} == {"old", "new"}


def test_another_thread_lists_it_too_after_a_while(being_listed, monkeypatch):
    monkeypatch.setattr(catalog, "WAIT_SECONDS", 0.01)
    assert being_listed[0].get(OLD).is_table
