"""The tables that the ledger has gained since version 1 was released: cache misses, and sums by the hour.

They change nothing that version 1 has, and triggers keep them in step. So a bridge of an earlier release
goes on counting in the same file. Only a writer adds them, and a reader works with or without them.
"""

import sqlite3
from pathlib import Path

from siwc_desktop.core.usage.database import MEASURES, ROW_SUMS, damaged, newer

VERSION = 1
HOUR_MS = 3_600_000
#: Each is summed with the account and the model, because credits need the model.
SPLITS = ("profile", "purpose")

#: Older attempts are summed this many in a write, so that no other process waits long for the file.
_BATCH = 50_000
_CHANGES = ", ".join(f"{name} = {name} + excluded.{name}" for name in ("attempts", *MEASURES))


def _hours_trigger(name: str, event: str, row: str, sign: str, then: str = "") -> str:
    amounts = ", ".join(sign + amount.format(row) for amount in MEASURES.values())
    hour = f"{row}.at / {HOUR_MS}"
    rows = (
        f"('{split}', {hour}, {row}.account, {row}.model, {row}.{split}, {sign}1, {amounts})"
        for split in SPLITS
    )
    return f"""CREATE TRIGGER {name} AFTER {event} ON attempts
        WHEN {hour} >= (SELECT first_hour FROM additions) BEGIN
        INSERT INTO hours VALUES {", ".join(rows)}
            ON CONFLICT (split, hour, account, model, key) DO UPDATE SET {_CHANGES};
        {then}
    END"""


_SCHEMA = (
    # `hours` holds every attempt from `first_hour` on, and none before it.
    "CREATE TABLE additions (version INTEGER NOT NULL, first_hour INTEGER NOT NULL)",
    f"INSERT INTO additions SELECT {VERSION}, coalesce(max(at) / {HOUR_MS} + 1, 0) FROM attempts",
    f"""CREATE TABLE hours (
        split TEXT, hour INTEGER, account TEXT, model TEXT, key TEXT, attempts INTEGER,
        {" INTEGER, ".join(MEASURES)} INTEGER,
        PRIMARY KEY (split, hour, account, model, key)) WITHOUT ROWID""",
    _hours_trigger("hour_added", "INSERT", "new", "+"),
    _hours_trigger(
        *("hour_dropped", "DELETE", "old", "-"),
        f"DELETE FROM hours WHERE split IN {SPLITS} AND hour = old.at / {HOUR_MS} AND attempts = 0;",
    ),
    # `id` is the attempt's.
    "CREATE TABLE misses (id INTEGER PRIMARY KEY, cause TEXT NOT NULL, tokens INTEGER NOT NULL)",
    """CREATE TABLE missed_hours (
        hour INTEGER, account TEXT, model TEXT, cause TEXT, steps INTEGER, tokens INTEGER,
        PRIMARY KEY (hour, account, model, cause)) WITHOUT ROWID""",
    f"""CREATE TRIGGER miss_added AFTER INSERT ON misses BEGIN
        INSERT INTO missed_hours
            SELECT at / {HOUR_MS}, account, model, new.cause, 1, new.tokens FROM attempts WHERE id = new.id
            ON CONFLICT (hour, account, model, cause)
            DO UPDATE SET steps = steps + 1, tokens = tokens + excluded.tokens;
    END""",
    f"""CREATE TRIGGER miss_dropped AFTER DELETE ON attempts
        WHEN EXISTS (SELECT 1 FROM misses WHERE id = old.id) BEGIN
        UPDATE missed_hours
            SET steps = steps - 1, tokens = tokens - (SELECT tokens FROM misses WHERE id = old.id)
            WHERE hour = old.at / {HOUR_MS} AND account = old.account AND model = old.model
            AND cause = (SELECT cause FROM misses WHERE id = old.id);
        DELETE FROM missed_hours WHERE hour = old.at / {HOUR_MS} AND steps = 0;
        DELETE FROM misses WHERE id = old.id;
    END""",
)


def first_hour(connection: sqlite3.Connection) -> int | None:
    """Where the sums by the hour begin. None if the ledger has no additions that this version knows."""
    if not _are_present(connection):
        return None
    found = connection.execute("SELECT first_hour FROM additions WHERE version = ?", (VERSION,)).fetchone()
    return found and int(found[0])


def add_to(connection: sqlite3.Connection, path: Path) -> None:
    """Call it in each write. It adds the tables, and sums the next batch of older attempts."""
    if not _are_present(connection):
        for statement in _SCHEMA:
            connection.execute(statement)
    match connection.execute("SELECT version, first_hour FROM additions").fetchall():
        case [(int(version), _)] if version > VERSION:
            raise newer(path)
        case [(_, int(hour))]:
            if hour > 0:
                _sum_before(connection, hour * HOUR_MS)
        case _:
            raise damaged(path)


def _are_present(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'additions'").fetchone() is not None


def _sum_before(connection: sqlite3.Connection, end: int) -> None:
    connection.execute(
        f"""UPDATE additions SET first_hour = coalesce(
            (SELECT at / {HOUR_MS} FROM attempts WHERE at < ? ORDER BY at DESC LIMIT 1 OFFSET ?), 0)""",
        (end, _BATCH),
    )
    for split in SPLITS:
        connection.execute(
            f"""INSERT INTO hours
            SELECT '{split}', at / {HOUR_MS}, account, model, {split}, count(*), {ROW_SUMS}
            FROM attempts WHERE at >= (SELECT first_hour * {HOUR_MS} FROM additions) AND at < ?
            GROUP BY 2, 3, 4, 5""",
            (end,),
        )
