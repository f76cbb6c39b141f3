"""What differs on Windows, as far as another system can show it."""

import os
import subprocess
import sys

import duckdb


def test_output_that_a_pipes_code_page_lacks_does_not_end_the_command(project):
    project.write({"models/a.sql": "{{ print('é 日本') }} select 1 as id"})
    command = [sys.executable, "-c", "from dbt_assets.cli import main; main()", "parse"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=project.root, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert r"é \u65e5\u672c" in done.stdout.decode("cp1252")


def test_a_locked_database_is_waited_for_in_any_language(project, monkeypatch):
    project.write({"models/a.sql": "select 1 as id"})
    connect = duckdb.connect

    def refuse_once(*args, **kwargs):
        monkeypatch.setattr(duckdb, "connect", connect)
        raise duckdb.IOException("Der Prozess kann nicht zugreifen.\nFile is already open in x.exe")

    monkeypatch.setattr(duckdb, "connect", refuse_once)
    assert "Waiting for another process" in project.run("run").output
