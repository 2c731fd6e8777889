"""Adds up attempts. The stored sums answer where they can, as a month may hold a million attempts."""

import sqlite3
from collections.abc import Iterable, Iterator

from msgspec.structs import astuple

from siwc_desktop.core.usage.additions import HOUR_MS, SPLITS, first_hour
from siwc_desktop.core.usage.database import MEASURES, QUARTER_MS, ROW_SUMS
from siwc_desktop.core.usage.misses import MissCause
from siwc_desktop.core.usage.periods import Span
from siwc_desktop.core.usage.reports import Split, Sums, Totals, gathered, priced
from siwc_desktop.core.usage.spending import Missed

#: A key, a model and their totals.
ModelRow = tuple[str, str, Totals]
#: The first value, and the first after it.
_Range = tuple[int, int]

_SUMS = ", ".join(f"sum({name})" for name in MEASURES)
_IN_HOURS = "hour >= ? AND hour < ? AND account = coalesce(?, account)"
_IN_EDGE = "at >= ? AND at < ? AND account = coalesce(?, account)"


def ms(moment: float) -> int:
    return round(moment * 1000)


def moment_of(at: int) -> float:
    if not 0 <= at < 2**44:
        raise ValueError("not a time")
    return at / 1000


def counts_of(totals: Totals) -> tuple[int, ...]:
    return astuple(totals)[: len(MEASURES)]


def in_turn(connection: sqlite3.Connection, spans: Iterable[Span]) -> Iterator[Span]:
    """Begins a new read for each span, so that a writer never waits for more than one."""
    for span in spans:
        if connection.in_transaction:
            connection.execute("COMMIT")
            connection.execute("BEGIN")
        yield span


def stored(connection: sqlite3.Connection, split: Split, span: Span) -> Sums:
    """For all accounts, and with credits only by model."""
    quarters, edges = _cut(span, QUARTER_MS)
    whole = f"SELECT key, {_SUMS} FROM sums WHERE split = ? AND quarter >= ? AND quarter < ? GROUP BY key"
    rest = f"SELECT {split}, {ROW_SUMS} FROM attempts WHERE at >= ? AND at < ? GROUP BY 1"
    rows = connection.execute(whole, (split.value, *quarters)).fetchall()
    rows += [row for edge in edges for row in connection.execute(rest, edge)]
    return gathered(
        (str(key), priced(str(key) if split is Split.MODEL else "", counts)) for key, *counts in rows
    )


def summed(connection: sqlite3.Connection, split: Split, span: Span, account: str | None) -> Sums:
    """For one account or all, with credits."""
    if split is Split.MODEL and account is None:
        return stored(connection, split, span)
    return gathered((key, totals) for key, _, totals in with_models(connection, split, span, account))


def with_models(
    connection: sqlite3.Connection, split: Split, span: Span, account: str | None
) -> list[ModelRow]:
    """Each key of `split`, with each of its models. A pair may come more than once."""
    hours, edges = _cut(span, HOUR_MS, first_hour(connection))
    rows = [row for edge in edges for row in _counted(connection, split, edge, account)]
    if hours[0] < hours[1]:
        # The account and the model are in the rows of any split.
        source, column = (split.value, "key") if split in SPLITS else (SPLITS[0], split.value)
        query = f"SELECT {column}, model, {_SUMS} FROM hours WHERE split = ? AND {_IN_HOURS} GROUP BY 1, 2"
        rows += _priced(connection.execute(query, (source, *hours, account)))
    return rows


def by_model(connection: sqlite3.Connection, column: str, span: Span, account: str | None) -> list[ModelRow]:
    """From the attempts themselves: each value of `column`, with each of its models."""
    return _counted(connection, column, (ms(span.start), ms(span.end)), account)


def missed(connection: sqlite3.Connection, span: Span, account: str | None) -> list[Missed]:
    if first_hour(connection) is None:
        return []
    hours, edges = _cut(span, HOUR_MS)
    whole = f"SELECT cause, model, sum(steps), sum(tokens) FROM missed_hours WHERE {_IN_HOURS} GROUP BY 1, 2"
    # CROSS keeps the order of the tables, so that the attempts are found by their time.
    rest = f"""SELECT cause, model, count(*), sum(tokens) FROM attempts CROSS JOIN misses USING (id)
        WHERE {_IN_EDGE} GROUP BY 1, 2"""
    rows = connection.execute(whole, (*hours, account)).fetchall()
    rows += [row for edge in edges for row in connection.execute(rest, (*edge, account))]
    return [
        Missed(MissCause(cause), str(model), int(steps), int(tokens)) for cause, model, steps, tokens in rows
    ]


def _cut(span: Span, step_ms: int, earliest: int | None = 0) -> tuple[_Range, list[_Range]]:
    """The whole steps from `earliest` on, and the times in ms that are left for the attempts to answer."""
    low, high = map(ms, span)
    first, last = max(-(-low // step_ms), earliest or 0), high // step_ms
    if earliest is None or first >= last:
        return (0, 0), [(low, high)]
    edges = (low, first * step_ms), (last * step_ms, high)
    return (first, last), [edge for edge in edges if edge[0] < edge[1]]


def _counted(
    connection: sqlite3.Connection, column: str, edge: _Range, account: str | None
) -> list[ModelRow]:
    query = f"SELECT {column}, model, {ROW_SUMS} FROM attempts WHERE {_IN_EDGE} GROUP BY 1, 2"
    return _priced(connection.execute(query, (*edge, account)))


def _priced(rows: sqlite3.Cursor) -> list[ModelRow]:
    return [(str(key), str(model), priced(str(model), counts)) for key, model, *counts in rows.fetchall()]
