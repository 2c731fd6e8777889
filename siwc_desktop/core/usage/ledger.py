"""Reads the ledger. Each method blocks, and raises a SiwcError that says how to recover."""

import os
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.usage import database
from siwc_desktop.core.usage.database import FAILED, MEASURES, QUARTER_MS
from siwc_desktop.core.usage.entries import Purpose, profile_label
from siwc_desktop.core.usage.periods import CHART_DAYS, DAY, HOUR, Period, day_of, end_of_today, midnight
from siwc_desktop.core.usage.reports import (
    Breakdown,
    Day,
    Failure,
    Group,
    Limit,
    Overview,
    Split,
    Totals,
    added,
    priced,
)

_FAILURE_SECONDS = 7 * DAY
_FAILURES_READ = 1000
_FAILURES_SHOWN = 20
_LEAST_FREE_BYTES = 256 << 10

_SUMS = ", ".join(f"sum({name})" for name in MEASURES)
_ROW_SUMS = ", ".join(f"sum({amount.format('attempts')})" for amount in MEASURES.values())

Sums = dict[str, Totals]


class Ledger:
    def __init__(self, path: Path, accounts: Document[Accounts], clock: Callable[[], float]) -> None:
        self.path = path
        self._accounts = accounts
        self._clock = clock

    def stamp(self) -> object:
        """Differs after a write or a clear. It opens nothing, so it can be polled on the event loop."""
        with suppress(OSError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None

    def overview(self) -> Overview:
        now, names = self._clock(), self.names()
        dates = [day_of(now) - timedelta(back) for back in reversed(range(CHART_DAYS))]
        with self.reading() as connection:
            daily = {day: {split: _of_day(connection, split, day) for split in Split} for day in dates}
            recent = {
                split: _sums(connection, split, Period.FIVE_HOURS.start(now), end_of_today(now))
                for split in Split
            }
            periods = {Period.FIVE_HOURS: names.breakdown(recent)}
            for period in (Period.TODAY, Period.WEEK, Period.THIRTY_DAYS):
                within = [daily[day] for day in dates if midnight(day) >= period.start(now)]
                periods[period] = names.breakdown(
                    {split: _merged(day[split] for day in within) for split in Split}
                )
            days = tuple(Day(day, *names.breakdown(daily[day])) for day in dates)
            found = _last_limit(connection, names), _failures(connection, now)
            empty = connection.execute("SELECT 1 FROM attempts LIMIT 1").fetchone() is None
        return Overview(periods, days, *found, self.problem(), empty)

    def incidents(self) -> tuple[Limit | None, tuple[Failure, ...]]:
        """The last limit, and the recent failures."""
        names = self.names()
        with self.reading() as connection:
            return _last_limit(connection, names), _failures(connection, self._clock())

    def today(self) -> Totals:
        with self.reading() as connection:
            return added(_of_day(connection, Split.ACCOUNT, day_of(self._clock())).values())

    def five_hours(self, account_id: str) -> Totals:
        now = self._clock()
        span = _ms(Period.FIVE_HOURS.start(now)), _ms(end_of_today(now))
        query = f"SELECT model, {_ROW_SUMS} FROM attempts WHERE at >= ? AND at < ? AND account = ? GROUP BY 1"
        with self.reading() as connection:
            rows = connection.execute(query, (*span, account_id))
            return added(priced(model, counts) for model, *counts in rows)

    def by_split(self, split: Split, since: float) -> tuple[Group, ...]:
        names = self.names()
        with self.reading() as connection:
            return names.groups(split, _sums(connection, split, since, end_of_today(self._clock())))

    def by_day(self, since: float) -> tuple[Group, ...]:
        """Oldest first, and only the days with an attempt."""
        groups, end = [], end_of_today(self._clock())
        query = "SELECT min(at) FROM attempts WHERE at >= ? AND at < ?"
        with self.reading() as connection:
            while first := connection.execute(query, (_ms(since), _ms(end))).fetchone()[0]:
                day = day_of(first / 1000)
                until = max(end_of_today(first / 1000), first / 1000 + 1)
                sums = _sums(connection, Split.ACCOUNT, max(since, midnight(day)), until)
                groups.append(Group(day.isoformat(), day.isoformat(), added(sums.values())))
                since = until
        return tuple(groups)

    def problem(self) -> SiwcError | None:
        """What would keep a writer from saving. A writer cannot leave word on a disk that takes no write."""
        with suppress(OSError):
            nearest = next(each for each in (self.path, *self.path.parents) if each.exists())
            needed = (nearest, nearest.parent) if nearest == self.path else (nearest,)
            if not (needed[-1].is_dir() and all(os.access(each, os.W_OK) for each in needed)):
                return database.read_only(self.path)
            if shutil.disk_usage(needed[-1]).free < _LEAST_FREE_BYTES:
                return database.disk_full(self.path)
            if nearest == self.path:
                try:
                    with database.transaction(self.path, "BEGIN EXCLUSIVE"):
                        pass
                except SiwcError as error:
                    return error
        return None

    def account_labels(self) -> dict[str, str]:
        return {account.id: account.label for account in self._accounts.read().accounts}

    def names(self) -> "Names":
        try:
            return Names(self.account_labels())
        except SiwcError:  # The totals still hold, and the status reports the file.
            return Names(None)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. Where nothing was saved yet, it is a view of empty tables."""
        if os.path.lexists(self.path):
            with database.transaction(self.path) as connection:
                if database.has_tables(connection):
                    try:
                        yield connection
                    except (TypeError, ValueError, OverflowError):  # SQLite has no checksum for a value.
                        raise database.damaged(self.path) from None
                    return
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript(";".join(database.SCHEMA))
            yield connection


class Names:
    """Labels are looked up when the ledger is read, so that it holds none."""

    def __init__(self, accounts: dict[str, str] | None) -> None:
        #: None if the accounts cannot be read.
        self._accounts = accounts

    def label(self, split: Split, key: str) -> str:
        match split:
            case Split.ACCOUNT if not key:
                return tr("No account")
            case Split.ACCOUNT if self._accounts is not None:
                return self._accounts.get(key) or tr("Removed account ({id})", id=key[:6])
            case Split.MODEL if not key:
                return tr("Unknown model")
            case Split.PROFILE:
                return profile_label(key)
            case Split.PURPOSE:
                return Purpose(key).label
        return key

    def groups(self, split: Split, sums: Sums) -> tuple[Group, ...]:
        groups = (Group(key, self.label(split, key), totals) for key, totals in sums.items())
        return tuple(sorted(groups, key=lambda each: (-each.totals.tokens, -each.totals.requests, each.key)))

    def breakdown(self, splits: dict[Split, Sums]) -> Breakdown:
        groups = {split: self.groups(split, sums) for split, sums in splits.items()}
        return Breakdown(added(splits[Split.ACCOUNT].values()), groups)


def _ms(moment: float) -> int:
    return round(moment * 1000)


def _moment(ms: int) -> float:
    if not 0 <= ms < 2**44:
        raise ValueError("not a time")
    return ms / 1000


def _sums(connection: sqlite3.Connection, split: Split, start: float, end: float) -> Sums:
    """Whole quarters of an hour come from their sums, and the rest from the attempts themselves."""
    low, high = _ms(start), _ms(end)
    first, last = -(-low // QUARTER_MS), high // QUARTER_MS
    whole = f"SELECT key, {_SUMS} FROM sums WHERE split = ? AND quarter >= ? AND quarter < ? GROUP BY key"
    rest = f"SELECT {split}, {_ROW_SUMS} FROM attempts WHERE at >= ? AND at < ? GROUP BY 1"
    edges = [(low, first * QUARTER_MS), (last * QUARTER_MS, high)] if first <= last else [(low, high)]
    parts = [connection.execute(whole, (split.value, first, last)).fetchall()]
    parts += [connection.execute(rest, edge).fetchall() for edge in edges if edge[0] < edge[1]]
    return _merged({str(key): Totals(*map(int, amounts)) for key, *amounts in rows} for rows in parts)


def _of_day(connection: sqlite3.Connection, split: Split, day: date) -> Sums:
    return _sums(connection, split, midnight(day), midnight(day + timedelta(1)))


def _merged(parts: Iterable[Sums]) -> Sums:
    by_key = defaultdict(list)
    for sums in parts:
        for key, totals in sums.items():
            by_key[key].append(totals)
    return {key: found[0] if len(found) == 1 else added(found) for key, found in by_key.items()}


def _last_limit(connection: sqlite3.Connection, names: Names) -> Limit | None:
    for account, at_ms in connection.execute("SELECT account, at FROM limits ORDER BY at DESC LIMIT 1"):
        at = _moment(at_ms)
        before = (
            _sums(connection, Split.ACCOUNT, at - span, at).get(account, Totals())
            for span in (5 * HOUR, 7 * DAY)
        )
        return Limit(at, account, names.label(Split.ACCOUNT, account), *before)
    return None


def _failures(connection: sqlite3.Connection, now: float) -> tuple[Failure, ...]:
    rows = connection.execute(
        f"""SELECT max(at), count(*), outcome, account, model, profile, purpose
        FROM (SELECT * FROM attempts WHERE {FAILED} AND at BETWEEN ? AND ? ORDER BY at DESC LIMIT ?)
        GROUP BY 3, 4, 5, 6, 7 ORDER BY 1 DESC LIMIT ?""",
        (_ms(now - _FAILURE_SECONDS), _ms(end_of_today(now)), _FAILURES_READ, _FAILURES_SHOWN),
    )
    return tuple(
        Failure(_moment(at), count, str(code), str(account), str(model), str(profile), Purpose(purpose))
        for at, count, code, account, model, profile, purpose in rows
    )
