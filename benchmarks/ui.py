"""Launching an asset as Dagster's UI does, through its GraphQL API."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.sides import Figure, Side
from tests.support.ports import free_port

PATIENCE_SECONDS = 600
STOP_SECONDS = 25
POLL_SECONDS = 0.2
_REPOSITORIES = """{ repositoriesOrError {
  ... on RepositoryConnection { nodes { name location { name } } }
} }"""
_LAUNCH = """mutation ($selector: JobOrPipelineSelector!) {
  launchRun(executionParams: {selector: $selector}) {
    __typename ... on LaunchRunSuccess { run { id } }
  }
}"""
_STATUS = "query ($id: ID!) { runOrError(runId: $id) { ... on Run { status } } }"


class UI:
    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}/graphql"
        [self.repository] = _wait_for(self._repositories)

    def launch(self, asset: str) -> Figure:
        selector = {
            "repositoryLocationName": self.repository["location"]["name"],
            "repositoryName": self.repository["name"],
            "jobName": "__ASSET_JOB",
            "assetSelection": [{"path": [asset]}],
        }
        started = time.perf_counter()
        run = self._ask(_LAUNCH, selector=selector)["run"]["id"]
        _wait_for(lambda: self._has_succeeded(run))
        return Figure(time.perf_counter() - started)

    def _has_succeeded(self, run: str) -> bool:
        if (status := self._ask(_STATUS, id=run)["status"]) == "FAILURE":
            raise RuntimeError(f"The run {run} failed.")
        return bool(status == "SUCCESS")

    def _repositories(self) -> Any:
        with suppress(OSError):  # it is not listening yet
            return self._ask(_REPOSITORIES).get("nodes")
        return None

    def _ask(self, query: str, **variables: object) -> Any:
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = Request(self.url, body, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE_SECONDS) as response:
            [answer] = json.load(response)["data"].values()
        return answer


@contextmanager
def serving(side: Side) -> Iterator[UI]:
    port = free_port()
    # A shell's background jobs ignore Ctrl-C, and Dagster could then not stop its own children.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (side.folder / "dev.log").open("w") as log:
        server = subprocess.Popen(
            side.dev_command(port),
            cwd=side.folder,
            env=side.variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield UI(port)
    finally:
        server.send_signal(signal.SIGINT)
        try:
            server.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(server.pid, signal.SIGKILL)


def _wait_for(answer: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := answer()):
        if time.monotonic() > deadline:
            raise RuntimeError(f"Dagster took more than {PATIENCE_SECONDS} s. See dev.log.")
        time.sleep(POLL_SECONDS)
    return found
