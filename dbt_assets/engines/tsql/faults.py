"""What the driver's errors mean. pyodbc gives a state, and the rest as one line of text."""

import re

from msgspec import Struct

# The server undid the work: write conflicts, concurrent DDL, a deadlock, a lock that timed out.
_CONFLICTS = {24556, 24706, 3960, 3961, 1205, 1222}
# The service is restarting, moving or busy, and wants a new connection.
_OUTAGES = {24804, 6005, 4221, 10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920}

_NUMBER = re.compile(r" \((-?\d+)\)(?: \(SQL\w+\))?(?:; (?=\[\w{5}\])|$)")
_SOURCES = re.compile(r"^\[\w{5}\] (?:\[[^]]*\])*", re.MULTILINE)


class Fault(Struct, frozen=True):
    state: str  # ODBC's SQLSTATE
    numbers: set[int]  # the server's own
    message: str

    @classmethod
    def of(cls, error: Exception) -> "Fault":
        state, text = str(error.args[0]), str(error.args[-1])
        lines = _SOURCES.sub("", _NUMBER.sub(r" (\1)\n", text)).replace(" (0)\n", "\n")
        message = "\n".join(dict.fromkeys(lines.strip().splitlines()))
        return cls(state, set(map(int, _NUMBER.findall(text))), message)

    @property
    def is_conflict(self) -> bool:
        return self.state == "40001" or not self.numbers.isdisjoint(_CONFLICTS)

    @property
    def is_outage(self) -> bool:
        return not self.numbers.isdisjoint(_OUTAGES)

    @property
    def is_silence(self) -> bool:
        return self.state in ("08001", "08S01", "HYT00")

    @property
    def ends_session(self) -> bool:
        return self.is_outage or self.state.startswith("08") or 18456 in self.numbers
