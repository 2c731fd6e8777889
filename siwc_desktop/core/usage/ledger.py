"""Reads the ledger. Each method blocks, and raises a SiwcError that says how to recover."""

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.usage import database
from siwc_desktop.core.usage.database import FAILED
from siwc_desktop.core.usage.entries import Purpose, profile_label
from siwc_desktop.core.usage.limits import limit_times
from siwc_desktop.core.usage.periods import DAY, HOUR, Period, Span, Step, end_of_today
from siwc_desktop.core.usage.reports import (
    Breakdown,
    Failure,
    Group,
    Limit,
    Overview,
    Split,
    Sums,
    Totals,
    added,
    grouped,
    merged,
)
from siwc_desktop.core.usage.spending import Spending, spending_of
from siwc_desktop.core.usage.sums import ModelRow, in_turn, missed, moment_of, ms, stored, summed, with_models

_FAILURE_SECONDS = 7 * DAY
_FAILURES_READ = 1000
_FAILURES_SHOWN = 20
_LEAST_FREE_BYTES = 256 << 10


class Ledger:
    """Where a method takes an `account`, that is an ID, and None stands for all of them."""

    def __init__(
        self,
        path: Path,
        accounts: Document[Accounts],
        clock: Callable[[], float],
        endings: Callable[[float], Iterable[int]] = lambda since: (),
    ) -> None:
        """`endings` gives the times of the failures that ended a task, which the ledger cannot know."""
        self.path = path
        self._endings = endings
        self._accounts = accounts
        self._clock = clock

    def stamp(self) -> object:
        return database.stamp(self.path)

    def overview(self) -> Overview:
        now, names, periods = self._clock(), self.names(), {}
        failures = self._failures(None)
        with self.reading() as connection:
            for period in Period:
                span = self._until_tonight(period.start(now))
                total = added(stored(connection, Split.MODEL, span).values())
                periods[period] = Breakdown(total, stored(connection, Split.ACCOUNT, span))
            empty = connection.execute("SELECT 1 FROM attempts LIMIT 1").fetchone() is None
        known = (*names.account_ids, *periods[Period.THIRTY_DAYS].accounts)
        accounts = {key: names.label(Split.ACCOUNT, key) for key in known if key}
        return Overview(periods, accounts, self.active_account(), failures, self.problem(), empty)

    def incidents(self, account: str | None = None) -> tuple[Limit | None, tuple[Failure, ...]]:
        """The last limit, and the recent failures."""
        return next(iter(self.limits(account, 1)), None), self._failures(account)

    def limits(self, account: str | None, most: int) -> tuple[Limit, ...]:
        """Newest first. Of all accounts, those of the one that reached a limit last."""
        names = self.names()
        latest = "SELECT account FROM limits WHERE account = coalesce(?, account) ORDER BY at DESC LIMIT 1"
        with self.reading() as connection:
            return tuple(
                _limit(connection, str(key), at, names)
                for (key,) in connection.execute(latest, (account,)).fetchall()
                for at in islice(limit_times(connection, key), most)
            )

    def has_account(self, account: str | None) -> bool:
        """Whether any attempt of it is recorded."""
        query = "SELECT 1 FROM sums WHERE split = ? AND key = coalesce(?, key) LIMIT 1"
        with self.reading() as connection:
            return connection.execute(query, (Split.ACCOUNT.value, account)).fetchone() is not None

    def today(self) -> Totals:
        return self._total(Period.TODAY, None)

    def five_hours(self, account_id: str) -> Totals:
        return self._total(Period.FIVE_HOURS, account_id)

    def by_split(self, split: Split, since: float, account: str | None = None) -> tuple[Group, ...]:
        sums = merged(self.sums(split, self.spans(Step.DAY, since), account))
        return grouped(sums, partial(self.names().label, split))

    def by_time(self, step: Step, since: float, account: str | None = None) -> tuple[Group, ...]:
        """Oldest first, and only the days or hours with an attempt."""
        spans = self.spans(step, since)
        return tuple(
            Group(step.key(span.start), step.label(span.start), added(sums.values()))
            for span, sums in zip(spans, self.sums(Split.MODEL, spans, account), strict=True)
            if sums
        )

    def spans(self, step: Step, since: float) -> list[Span]:
        """The days or hours that have an attempt. Each begins with the quarter of an hour of its first."""
        spans, end = [], end_of_today(self._clock())
        query = "SELECT min(at) FROM attempts WHERE at >= ? AND at < ?"
        with self.reading() as connection:
            while first := connection.execute(query, (ms(since), ms(end))).fetchone()[0]:
                spans.append(step.rest(max(since, moment_of(first - first % database.QUARTER_MS))))
                since = max(spans[-1].end, moment_of(first + 1))
        return spans

    def sums(self, split: Split, spans: Iterable[Span], account: str | None) -> list[Sums]:
        with self.reading() as connection:
            return [summed(connection, split, span, account) for span in in_turn(connection, spans)]

    def with_models(self, split: Split, since: float, account: str | None) -> list[ModelRow]:
        spans = self.spans(Step.DAY, since)
        with self.reading() as connection:
            days = in_turn(connection, spans)
            return [row for day in days for row in with_models(connection, split, day, account)]

    def spending(self, since: float, account: str | None = None) -> Spending:
        models = merged(self.sums(Split.MODEL, self.spans(Step.DAY, since), account))
        with self.reading() as connection:
            return spending_of(models, missed(connection, self._until_tonight(since), account))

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

    def active_account(self) -> str | None:
        with suppress(SiwcError):  # The status reports the file.
            return self._accounts.read().active_id
        return None

    def names(self) -> "Names":
        try:
            return Names(self.account_labels())
        except SiwcError:  # The totals still hold, and the status reports the file.
            return Names(None)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return database.reading(self.path, database.SCHEMA)

    def _failures(self, account: str | None) -> tuple[Failure, ...]:
        """Newest first. Where there are too many, those that ended a task stay."""
        now = self._clock()
        since = now - _FAILURE_SECONDS
        values = json.dumps(list(self._endings(since))), ms(since), ms(end_of_today(now)), account
        with self.reading() as connection:
            rows = connection.execute(
                f"""SELECT max(at), count(*), outcome, account, model, profile, purpose, ended FROM (
                    SELECT *, at IN (SELECT value FROM json_each(?)) AS ended FROM attempts
                    WHERE {FAILED} AND at BETWEEN ? AND ? AND account = coalesce(?, account)
                    ORDER BY at DESC LIMIT ?)
                GROUP BY 3, 4, 5, 6, 7, 8 ORDER BY ended DESC, 1 DESC LIMIT ?""",
                (*values, _FAILURES_READ, _FAILURES_SHOWN),
            )
            found = [
                Failure(
                    moment_of(at),
                    count,
                    str(code),
                    str(key),
                    str(model),
                    str(profile),
                    Purpose(purpose),
                    bool(ended),
                )
                for at, count, code, key, model, profile, purpose, ended in rows
            ]
        return tuple(sorted(found, key=lambda each: -each.at))

    def _total(self, period: Period, account: str | None) -> Totals:
        [models] = self.sums(Split.MODEL, [self._until_tonight(period.start(self._clock()))], account)
        return added(models.values())

    def _until_tonight(self, start: float) -> Span:
        return Span(start, end_of_today(self._clock()))


class Names:
    """Labels are looked up when the ledger is read, so that it holds none."""

    def __init__(self, accounts: dict[str, str] | None) -> None:
        #: None if the accounts cannot be read.
        self._accounts = accounts
        self.account_ids = tuple(accounts or ())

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


def _limit(connection: sqlite3.Connection, account: str, at: float, names: Names) -> Limit:
    hours = added(summed(connection, Split.MODEL, Span(at - 5 * HOUR, at), account).values())
    days = stored(connection, Split.ACCOUNT, Span(at - 7 * DAY, at)).get(account, Totals())
    return Limit(at, account, names.label(Split.ACCOUNT, account), hours, days)
