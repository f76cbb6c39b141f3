"""Running a graph of work on threads, each piece as soon as all that it waits for is done."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping

Work = Callable[[str, str | None], str | None]
"""Takes a node and the failed node that blocks it, if any. Gives what blocks its descendants."""


class Scheduler:
    def __init__(self, waits_for: Mapping[str, Collection[str]], work: Work) -> None:
        self._work = work
        self._waiting = {node: len(parents) for node, parents in waits_for.items()}
        self._children: dict[str, list[str]] = {node: [] for node in waits_for}
        for node in sorted(waits_for):
            for parent in waits_for[node]:
                self._children[parent].append(node)
        self._ready = deque(sorted(node for node, count in self._waiting.items() if not count))
        self._blocked_by: dict[str, str] = {}
        self._unfinished = len(waits_for)
        self._changed = threading.Condition()
        self._crash: BaseException | None = None

    def run(self, threads: int) -> None:
        workers = [
            threading.Thread(target=self._serve, name=f"Thread-{number + 1} (worker)", daemon=True)
            for number in range(min(threads, self._unfinished))
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if self._crash:
            raise self._crash

    def _serve(self) -> None:
        while node := self._take():
            try:
                blocker = self._work(node, self._blocked_by.get(node))
            except BaseException as error:
                self._crash, blocker = error, node
            self._finish(node, blocker)

    def _take(self) -> str | None:
        with self._changed:
            while self._unfinished and not self._ready:
                self._changed.wait()
            return self._ready.popleft() if self._ready else None

    def _finish(self, node: str, blocker: str | None) -> None:
        with self._changed:
            for child in self._children[node]:
                if blocker:
                    self._blocked_by.setdefault(child, blocker)
                self._waiting[child] -= 1
                if not self._waiting[child]:
                    self._ready.append(child)
            self._unfinished -= 1
            self._changed.notify_all()
