"""The ledger as CSV. It is read a page at a time, which bounds memory and each writer's wait."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.usage.additions import first_hour
from siwc_desktop.core.usage.ledger import Ledger

COLUMNS = (
    *("time", "account", "model", "profile", "purpose", "outcome", "requests"),
    *("inputTokens", "cachedTokens", "outputTokens", "reasoningTokens"),
    *("missCause", "missedTokens"),
)
_PAGE_ROWS = 2000
_WITHOUT_MISSES = "SELECT *, '', 0 FROM attempts"
_WITH_MISSES = (
    "SELECT attempts.*, coalesce(cause, ''), coalesce(tokens, 0) FROM attempts LEFT JOIN misses USING (id)"
)


class StoppedError(Exception):
    pass


def export(ledger: Ledger, target: Path, is_stopped: Callable[[], bool] = lambda: False) -> int:
    """Write one row for each attempt, and give their number. After a stop, `target` is as it was."""
    if target.resolve() == ledger.path.resolve():
        raise SiwcError(
            Code.STORE_UNWRITABLE,
            tr("{path} is the usage record itself.", path=target),
            tr("Choose another file."),
        )
    count = 0

    def parts() -> Iterator[bytes]:
        nonlocal count
        yield codecs.BOM_UTF8 + _csv([COLUMNS])  # Without the mark, Excel takes the legacy code page.
        for page in _pages(ledger):
            if is_stopped():
                raise StoppedError
            count += len(page)
            yield _csv(page)

    write_atomically(target, parts())
    return count


def _pages(ledger: Ledger) -> Iterator[list[tuple[object, ...]]]:
    last, cell = 0, cache(as_text)
    while True:
        with ledger.reading() as connection:
            source = _WITHOUT_MISSES if first_hour(connection) is None else _WITH_MISSES
            rows = connection.execute(
                f"{source} WHERE id > ? ORDER BY id LIMIT ?", (last, _PAGE_ROWS)
            ).fetchall()
            page = [
                (_time(row[1]), *map(cell, row[2:7]), *map(int, row[7:12]), cell(row[12]), int(row[13]))
                for row in rows
            ]
        if not rows:
            return
        yield page
        last = rows[-1][0]


def as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, and turn `1e5` or `3-4` into a number."""
    line = printable(name, len(name))
    return f"'{line}" if line and not (line[0].isalpha() or line[0] == "/") else line


def _time(at_ms: int) -> str:
    return datetime.fromtimestamp(at_ms / 1000, UTC).isoformat(timespec="milliseconds")


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    # Every name is quoted, because some spreadsheets also split at a semicolon.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()
