"""What has been measured so far. It is saved at once, so a run can be stopped and continued."""

from pathlib import Path

import msgspec

from benchmarks.rows import Row, Source
from benchmarks.sides import Figure


class Outcome(msgspec.Struct):
    """Of one side's trial."""

    figures: dict[str, Figure]
    tables: dict[str, str]


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        saved = path.read_bytes() if path.exists() else b"{}"
        self.outcomes = msgspec.json.decode(saved, type=dict[str, dict[str, Outcome]])

    def outcome(self, source: Source) -> Outcome | None:
        return self.outcomes.get(source.side, {}).get(source.trial)

    def add(self, source: Source, outcome: Outcome) -> None:
        self.outcomes.setdefault(source.side, {})[source.trial] = outcome
        self.path.write_bytes(msgspec.json.encode(self.outcomes))

    def figure(self, source: Source) -> Figure:
        return self.outcomes[source.side][source.trial].figures[source.step]

    def has(self, row: Row) -> bool:
        return all(map(self.outcome, row.sources))

    def ratio(self, row: Row) -> float:
        assert row.other
        return self.figure(row.other).seconds / self.figure(row.ours).seconds

    def differences(self, row: Row) -> list[str]:
        """The tables that only one side built, or that have other rows."""
        if not (row.other and row.has_peer):
            return []
        ours, theirs = (self.outcomes[s.side][s.trial].tables for s in (row.ours, row.other))
        return sorted({name for name, _ in ours.items() ^ theirs.items()})
