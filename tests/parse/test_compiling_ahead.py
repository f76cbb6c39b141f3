"""A command compiles a fresh checkout's Jinja in a second process."""

import os
import subprocess
import sys

import pytest

from dbt_assets.jinja.blocks import as_macro
from dbt_assets.jinja.code_cache import CodeCache
from dbt_assets.parse import ahead

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it needs a core to fork to"
)

MACROS = {
    "by_a_model": "{% macro by_a_model() %}{{ adapter.dispatch('far')() }}{% endmacro %}",
    "far": "{% macro default__far() %}1{% endmacro %}",
    "by_a_hook": "{% macro by_a_hook() %}select 2{% endmacro %}",
    "by_yaml": "{% test by_yaml(model) %}{{ by_a_test() if execute }}{% endtest %}",
    "by_a_test": "{% macro by_a_test() %}select 3 where false{% endmacro %}",
    "unused": "{% macro unused() %}4{% endmacro %}",
}
WAITING = """
import os
from dbt_assets.cli import main
try:
    main()
finally:
    os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
"""


def command(project, *args):
    return subprocess.run([sys.executable, *args], cwd=project.root, capture_output=True, text=True)


def test_what_a_run_will_call_is_compiled_once_and_nothing_is_rendered(project):
    project.write({f"macros/{name}.sql": source for name, source in MACROS.items()})
    project.write(
        {
            "models/a.sql": "{{ print('rendered') }} select {{ by_a_model() if execute }} as id",
            "models/a.yml": {"models": [{"name": "a", "data_tests": ["by_yaml"]}]},
        }
    )
    project.configure({"on-run-end": "{{ by_a_hook() if execute }}"})
    first = command(project, "-c", WAITING, "parse")
    assert (first.returncode, first.stdout.count("rendered"), first.stderr) == (0, 1, "")
    cache = CodeCache(project.root / "target/dbt-assets/jinja")
    kept = {name for name, code in MACROS.items() if cache.get(f"False Parser {as_macro(code)}")}
    assert kept == MACROS.keys() - {"unused"}
    assert "ChildProcessError" in command(project, "-c", WAITING, "parse").stderr


def test_a_mistake_is_reported_once_and_no_process_is_left(project):
    models = {f"models/m{n}.sql": f"{{{{ m{n}() if false }}}}" for n in range(50)}
    project.write(models | {"models/m0.sql": "{{ 1 + }}"})
    arguments = [sys.executable, "-m", "dbt_assets", "parse"]
    with subprocess.Popen(
        arguments, cwd=project.root, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert process.wait() == 2
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
        assert process.stderr.read().count("Invalid Jinja") == 1


def test_a_copy_that_is_gone_gets_no_signal(monkeypatch):
    with subprocess.Popen(["true"]) as gone:
        pass
    monkeypatch.setattr(os, "kill", lambda *_: pytest.fail("it may be another process"))
    ahead._end(gone.pid)
