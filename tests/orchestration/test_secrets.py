import pytest


@pytest.mark.usefixtures("dagster")
def test_dagsters_history_holds_no_secret(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", 'hun"ter2')
    read = "{{ env_var('API_TOKEN') }}"
    column = {"name": "v", "description": read, "tests": [{"accepted_values": {"values": ["x"]}}]}
    project.write(
        {
            "models/a.sql": f"{{{{ log(env_var('API_TOKEN'), true) }}}}select '{read}' as v",
            "models/b.sql": f"{{{{ config(materialized='table') }}}}select cast('{read}' as int) n",
            "models/a.yml": {"models": [{"name": "a", "description": read, "columns": [column]}]},
        }
    )
    project.run("materialize", exits=1)
    files = (path for path in (project.root / ".dagster").rglob("*") if path.is_file())
    stored = b"".join(path.read_bytes() for path in files)
    assert b"*****" in stored
    assert b"ter2" not in stored
