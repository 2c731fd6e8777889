"""Finds when an account reached its limits. A limit is the first refusal after a success."""

import sqlite3
from collections.abc import Iterator

from siwc_desktop.base.codes import Code
from siwc_desktop.core.usage.database import FAILED
from siwc_desktop.core.usage.entries import OK
from siwc_desktop.core.usage.sums import moment_of

#: A reply that was under way at the limit may still finish. The refusal after it is no new limit.
_LATE_REPLY_MS = 5 * 60_000
#: `FAILED` lets SQLite use the index of failures.
_REFUSED = f"{FAILED} AND outcome = '{Code.USAGE_LIMIT_REACHED}'"


def limit_times(connection: sqlite3.Connection, account: str) -> Iterator[float]:
    """Newest first."""

    def find(pick: str, outcome: str, low: int, high: int) -> int | None:
        query = f"SELECT {pick}(at) FROM attempts WHERE {outcome} AND account = ? AND at >= ? AND at < ?"
        at: int | None = connection.execute(query, (account, low, high)).fetchone()[0]
        return at

    def first_of_its_run(refusal: int) -> int:
        success = find("max", f"outcome = '{OK}'", 0, refusal + 1)
        return find("min", _REFUSED, success or 0, refusal) or refusal

    before = 2**62
    while (last := find("max", _REFUSED, 0, before)) is not None:
        first = first_of_its_run(last)
        if earlier := find("min", _REFUSED, first - _LATE_REPLY_MS, first):
            first = first_of_its_run(earlier)
        if first >= before:
            raise ValueError("the index is out of order")
        yield moment_of(before := first)
