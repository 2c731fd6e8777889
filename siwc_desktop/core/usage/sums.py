"""Adds up attempts. The stored sums answer where they can, as a month may hold a million attempts."""

import sqlite3
from collections.abc import Iterable, Iterator

from msgspec.structs import astuple

from siwc_desktop.core.usage.database import MEASURES, QUARTER_MS
from siwc_desktop.core.usage.periods import Span
from siwc_desktop.core.usage.reports import Split, Sums, Totals, added, gathered, merged, priced

_SUMS = ", ".join(f"sum({name})" for name in MEASURES)
_ROW_SUMS = ", ".join(f"sum({amount.format('attempts')})" for amount in MEASURES.values())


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
    """For all accounts, and with credits only by model. Parts of a quarter of an hour come from attempts."""
    low, high = map(ms, span)
    first, last = -(-low // QUARTER_MS), high // QUARTER_MS
    whole = f"SELECT key, {_SUMS} FROM sums WHERE split = ? AND quarter >= ? AND quarter < ? GROUP BY key"
    rest = f"SELECT {split}, {_ROW_SUMS} FROM attempts WHERE at >= ? AND at < ? GROUP BY 1"
    edges = [(low, first * QUARTER_MS), (last * QUARTER_MS, high)] if first <= last else [(low, high)]
    parts = [connection.execute(whole, (split.value, first, last)).fetchall()]
    parts += [connection.execute(rest, edge).fetchall() for edge in edges if edge[0] < edge[1]]
    return merged(
        {str(key): priced(str(key) if split is Split.MODEL else "", counts) for key, *counts in rows}
        for rows in parts
    )


def summed(connection: sqlite3.Connection, split: Split, span: Span, account: str | None) -> Sums:
    """For one account or all, with credits."""
    if account is not None:
        accounts = stored(connection, Split.ACCOUNT, span)
        if account not in accounts:
            return {}
        if len(accounts) > 1:
            return counted(connection, split, span, account)
    models = stored(connection, Split.MODEL, span)
    if split is Split.MODEL:
        return models
    # Each split is stored by itself, so a group's credits follow only where its models are not in doubt.
    sums, used = stored(connection, split, span), [model for model, each in models.items() if each.tokens]
    if len(sums) == 1:
        return dict.fromkeys(sums, added(models.values()))
    if len(used) == 1:
        return {key: priced(used[0], counts_of(totals)) for key, totals in sums.items()}
    if all(models[model].credits is None for model in used):
        return sums
    return counted(connection, split, span, account)


def counted(connection: sqlite3.Connection, column: str, span: Span, account: str | None) -> Sums:
    """From the attempts themselves, by the values of `column`."""
    return gathered((key, totals) for key, _, totals in by_model(connection, column, span, account))


def by_model(
    connection: sqlite3.Connection, column: str, span: Span, account: str | None
) -> Iterator[tuple[str, str, Totals]]:
    """Each value of `column`, with each of its models."""
    rows = connection.execute(
        f"""SELECT {column}, model, {_ROW_SUMS} FROM attempts
        WHERE at >= ? AND at < ? AND account = coalesce(?, account) GROUP BY 1, 2""",
        (*map(ms, span), account),
    )
    return ((str(key), str(model), priced(str(model), counts)) for key, model, *counts in rows.fetchall())
