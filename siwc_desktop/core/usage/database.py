"""The ledger's file: its format, and what each of SQLite's failures means for the user.

A connection lasts for one read or one write. With that and the rollback journal, the ledger at rest is one
file that nobody holds, so it can be deleted, copied or read on a read-only disk.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.core.usage.entries import CANCELLED, OK, Purpose

VERSION = 1
BUSY_SECONDS = 2.0
#: The step of the sums. Every time zone's midnight is a multiple of it.
QUARTER_MS = 15 * 60_000
SPLITS = ("model", "account", "profile", "purpose")
FAILED = f"outcome NOT IN ('{OK}', '{CANCELLED}')"

#: What one row of `attempts` adds to each column of `sums`. `{0}` stands for the row.
MEASURES = {
    "requests": "{0}.requests",
    "failed": f"({{0}}.{FAILED})",
    "compactions": f"({{0}}.purpose = '{Purpose.COMPACTION}' AND {{0}}.outcome = '{OK}')",
    "input_tokens": "{0}.input_tokens",
    "cached_tokens": "{0}.cached_tokens",
    "output_tokens": "{0}.output_tokens",
}
ROW_SUMS = ", ".join(f"sum({amount.format('attempts')})" for amount in MEASURES.values())


def _add_to_sums(row: str, sign: str) -> str:
    amounts = ", ".join(sign + amount.format(row) for amount in MEASURES.values())
    rows = (f"('{split}', {row}.at / {QUARTER_MS}, {row}.{split}, {sign}1, {amounts})" for split in SPLITS)
    changes = ", ".join(f"{name} = {name} + excluded.{name}" for name in ("attempts", *MEASURES))
    return f"""INSERT INTO sums VALUES {", ".join(rows)}
        ON CONFLICT (split, quarter, key) DO UPDATE SET {changes};"""


SCHEMA = (
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, account TEXT NOT NULL, model TEXT NOT NULL,
        profile TEXT NOT NULL, purpose TEXT NOT NULL, outcome TEXT NOT NULL, requests INTEGER NOT NULL,
        input_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
        reasoning_tokens INTEGER NOT NULL)""",
    "CREATE INDEX by_time ON attempts (at)",
    f"CREATE INDEX failures ON attempts (at) WHERE {FAILED}",
    # Each split is summed by itself, so the rows grow with the number of keys and not of their combinations.
    f"""CREATE TABLE sums (
        split TEXT, quarter INTEGER, key TEXT, attempts INTEGER, {" INTEGER, ".join(MEASURES)} INTEGER,
        PRIMARY KEY (split, quarter, key)) WITHOUT ROWID""",
    # The first refusal of each account's latest limit. The limit has passed once a request succeeds.
    "CREATE TABLE limits (account TEXT PRIMARY KEY, at INTEGER, passed INTEGER) WITHOUT ROWID",
    f"""CREATE TRIGGER added AFTER INSERT ON attempts BEGIN
        {_add_to_sums("new", "+")}
        UPDATE limits SET passed = 1 WHERE new.outcome = '{OK}' AND account = new.account AND at < new.at;
        INSERT INTO limits SELECT new.account, new.at, 0 WHERE new.outcome = '{Code.USAGE_LIMIT_REACHED}'
            ON CONFLICT (account) DO UPDATE SET at = excluded.at, passed = 0 WHERE passed;
    END""",
    # A summary that is refused after it has finished comes again, as a failure, and takes its own place.
    f"""CREATE TRIGGER refused AFTER INSERT ON attempts
        WHEN new.purpose = '{Purpose.COMPACTION}' AND new.{FAILED} AND new.requests BEGIN
        DELETE FROM attempts WHERE id = (
            SELECT max(id) FROM attempts WHERE at = new.at AND outcome = '{OK}'
            AND (account, model, profile, purpose) = (new.account, new.model, new.profile, new.purpose));
    END""",
    f"""CREATE TRIGGER dropped AFTER DELETE ON attempts BEGIN
        {_add_to_sums("old", "-")}
        DELETE FROM sums WHERE split IN {SPLITS} AND quarter = old.at / {QUARTER_MS} AND attempts = 0;
        DELETE FROM limits WHERE account = old.account AND at = old.at;
    END""",
    f"PRAGMA user_version = {VERSION}",
)


@contextmanager
def transaction(path: Path, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
    """One transaction on an existing file. A reader opens it for writing too, to undo a killed write."""
    try:
        # Not `as_uri`, whose form of a Windows network path SQLite refuses.
        address = f"file:{quote(bytes(path), safe='')}?mode=rw"
        connection = sqlite3.connect(address, timeout=BUSY_SECONDS, isolation_level=None, uri=True)
        with closing(connection):
            connection.execute(begin)
            if _version(connection) > VERSION:
                raise newer(path)
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes.
        raise _explained(path, error) from None


@contextmanager
def reading(path: Path, schema: Iterable[str]) -> Iterator[sqlite3.Connection]:
    """One consistent view. Where nothing was saved yet, it is a view of empty tables."""
    if os.path.lexists(path):
        with transaction(path) as connection:
            if has_tables(connection):
                try:
                    yield connection
                except (TypeError, ValueError, OverflowError):  # SQLite has no checksum for a value.
                    raise damaged(path) from None
                return
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(";".join(schema))
        yield connection


def stamp(path: Path) -> object:
    """Differs after a write or a clear. It opens nothing, so it can be polled on the event loop."""
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def has_tables(connection: sqlite3.Connection) -> bool:
    """The file is empty until its first write is committed."""
    return _version(connection) != 0


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return version


def _explained(path: Path, error: Exception) -> SiwcError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY:
            return SiwcError(
                Code.STORE_BUSY,
                tr("Another program has locked the usage record {path}.", path=path),
                tr("Requests still work. Close that program, so that they are counted again."),
            )
        case sqlite3.SQLITE_FULL:
            return disk_full(path)
        case sqlite3.SQLITE_READONLY:
            return read_only(path)
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM | sqlite3.SQLITE_IOERR:
            return SiwcError(Code.FILE_UNREADABLE, tr("The usage record {path} cannot be opened.", path=path))
    return damaged(path)


def newer(path: Path) -> SiwcError:
    return SiwcError(
        Code.STORE_INVALID,
        tr("The usage record {path} is from a newer SIWC Desktop.", path=path),
        tr("Requests still work, but are not counted. Update SIWC Desktop, or clear the usage."),
    )


def damaged(path: Path) -> SiwcError:
    return SiwcError(
        Code.STORE_INVALID,
        tr("The record {path} is damaged.", path=path),
        advice(
            "Requests still work, but nothing more is saved in it. "
            "To start again, clear the records of usage and tasks {at.CLEAR_USAGE}."
        ),
    )


def disk_full(path: Path) -> SiwcError:
    return SiwcError(
        Code.STORE_UNWRITABLE,
        tr("The disk that holds the usage record {path} is full.", path=path),
        tr("Requests still work. Free some disk space, so that they are counted again."),
    )


def read_only(path: Path) -> SiwcError:
    return SiwcError(
        Code.STORE_UNWRITABLE,
        tr("The usage record {path} cannot be written.", path=path),
        tr("Requests still work. Make the file and its folder writable, so that they are counted again."),
    )
