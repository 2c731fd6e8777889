"""Writes the ledger and the tasks. Whatever happens to the disk, a request neither waits nor fails."""

import asyncio
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import when_unshared, writing
from siwc_desktop.base.locks import locked
from siwc_desktop.core.usage import additions
from siwc_desktop.core.usage.database import SCHEMA, has_tables, transaction
from siwc_desktop.core.usage.entries import Entry

T = TypeVar("T")

#: Past this, each new attempt drops the oldest.
MAX_ATTEMPTS = 1_000_000

_MAX_WAITING = 4096
#: A server may report any number, and no sum may overflow.
_MAX_COUNT = 2**32
#: Keeps the write away from the end of the reply, and lets attempts that end together share it.
_DELAY_SECONDS = 0.1
_CLOSE_SECONDS = 3


def row_of(entry: Entry) -> tuple[object, ...]:
    """The columns of `attempts` after its ID."""
    return (int(entry.at * 1000), *map(str, entry[1:6]), *map(_bounded, entry[6:11]))


def miss_row_of(entry: Entry) -> tuple[str | None, int]:
    """The cause and the tokens."""
    return (entry.miss.cause.value, _bounded(entry.miss.tokens)) if entry.miss else (None, 0)


def _bounded(count: int) -> int:
    return max(0, min(count, _MAX_COUNT))


@contextmanager
def changing(path: Path, schema: Iterable[str]) -> Iterator[sqlite3.Connection]:
    """One write, saved whole or not at all. It creates the file if need be."""
    with locked(path.with_suffix(".lock")):
        with writing(path), suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
        with transaction(path, "BEGIN IMMEDIATE") as connection:
            if not has_tables(connection):
                for statement in schema:
                    connection.execute(statement)
            yield connection


def append(path: Path, entries: Iterable[Entry], keep: int = MAX_ATTEMPTS) -> None:
    with changing(path, SCHEMA) as connection:
        additions.add_to(connection, path)
        for entry in entries:
            connection.execute(
                "INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row_of(entry)
            )
            if entry.miss:
                connection.execute(
                    "INSERT INTO misses VALUES (last_insert_rowid(), ?, ?)", miss_row_of(entry)
                )
        connection.execute("DELETE FROM attempts WHERE id <= (SELECT max(id) FROM attempts) - ?", (keep,))


def _delete(path: Path) -> None:
    """Deleting the file leaves no row in a free page, and works on a damaged ledger too."""
    # SQLite's own locks are in the file, so they cannot keep a writer away while it is deleted.
    with locked(path.with_suffix(".lock")), writing(path):
        for each in (path, path.with_name(f"{path.name}-journal")):
            with suppress(FileNotFoundError):
                when_unshared(each.unlink)
        with suppress(OSError):  # It only stops a write that is under way elsewhere.
            path.with_suffix(".cleared").touch(0o600)


def _last_clear(path: Path) -> int | None:
    with suppress(OSError):  # It was never cleared.
        return path.with_suffix(".cleared").stat().st_mtime_ns
    return None


@dataclass(frozen=True)
class _Queued(Generic[T]):
    entry: T
    #: Tells whether any process has cleared the file since.
    last_clear: int | None


class QueuedWriter(Generic[T]):
    def __init__(self, path: Path, save: Callable[[Path, Iterable[T]], None]) -> None:
        """`save` runs on a thread, and reads its entries while it holds the file's lock."""
        self._path = path
        self._save = save
        # What cannot be saved waits here for the next write. The oldest are dropped, to bound memory.
        self._waiting: deque[_Queued[T]] = deque(maxlen=_MAX_WAITING)
        self._guard = threading.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._thread: threading.Thread | None = None

    def write(self, entry: T) -> None:
        """Queue `entry`. This never raises or waits for the disk."""
        queued = _Queued(entry, _last_clear(self._path))
        with self._guard:
            self._waiting.append(queued)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_DELAY_SECONDS, self._start)

    def discard(self) -> None:
        with self._guard:
            self._waiting.clear()

    async def clear(self) -> None:
        """Delete the file, and what any process has yet to add to it."""
        await self.flush()
        self.discard()
        await asyncio.to_thread(_delete, self._path)

    async def flush(self) -> None:
        """Give queued entries a moment to reach the disk."""
        self._start()
        if thread := self._thread:
            await asyncio.to_thread(thread.join, _CLOSE_SECONDS)

    def _start(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        with self._guard, suppress(RuntimeError):  # The system may refuse another thread.
            if self._waiting and self._thread is None:
                # A daemon, so that a disk that hangs cannot keep the process from ending.
                thread = threading.Thread(target=self._drain, name="usage", daemon=True)
                thread.start()
                self._thread = thread

    def _drain(self) -> None:
        while batch := self._next_batch():
            try:
                self._save(self._path, self._not_cleared(batch))
            except SiwcError:  # The next write tries again, and `Ledger.problem` tells the user.
                with self._guard:
                    self._waiting = deque([*batch, *self._waiting], _MAX_WAITING)
                    self._thread = None
                return

    def _not_cleared(self, batch: list[_Queued[T]]) -> Iterator[T]:
        """A generator, so that it looks while `changing` holds the lock."""
        last_clear = _last_clear(self._path)
        yield from (each.entry for each in batch if each.last_clear == last_clear)

    def _next_batch(self) -> list[_Queued[T]]:
        with self._guard:
            batch = list(self._waiting)
            self._waiting.clear()
            if not batch:
                self._thread = None
            return batch


class LedgerWriter(QueuedWriter[Entry]):
    def __init__(self, path: Path) -> None:
        super().__init__(path, append)
