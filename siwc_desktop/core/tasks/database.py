"""Each change to the tasks' file, and its bounds. Every function blocks."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import astuple

from siwc_desktop.core.tasks.schema import COLUMNS, KEPT_SECONDS, SCHEMA
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.core.usage.database import FAILED
from siwc_desktop.core.usage.entries import OK, Entry, Purpose
from siwc_desktop.core.usage.writer import changing, miss_row_of, row_of

MAX_TASKS = 20_000
MAX_ATTEMPTS = 500_000

_OF_THE_TURN = f"purpose IN ('{Purpose.CHAT}', '{Purpose.COMPACTION}', '{Purpose.COMPACTION_PIECE}')"


class Attempted(NamedTuple):
    task: str
    entry: Entry


class Edit(NamedTuple):
    """New values for the rows whose `column` holds `key`. Without a column, for every row."""

    values: dict[str, object]
    column: str | None = None
    key: str | None = None


Change = Task | Attempted | Edit


def save(path: Path, changes: Iterable[Change], now: float) -> None:
    """All of them or none."""
    with changing(path, SCHEMA) as connection:
        connection.execute(
            "PRAGMA secure_delete = ON"
        )  # A title that has expired must not stay in a free page.
        for change in changes:
            if isinstance(change, Task):
                _save_task(connection, change)
            elif isinstance(change, Attempted):
                _save_attempt(connection, change)
            else:
                values = ", ".join(f"{name} = ?" for name in change.values)
                where, keys = (f"WHERE {change.column} = ?", [change.key]) if change.column else ("", [])
                connection.execute(f"UPDATE tasks SET {values} {where}", [*change.values.values(), *keys])
        _prune(connection, now - KEPT_SECONDS)


def _save_task(connection: sqlite3.Connection, task: Task) -> None:
    connection.execute(
        f"""INSERT INTO tasks VALUES ({", ".join("?" * len(COLUMNS))})
        ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in COLUMNS[1:])}""",
        astuple(task)[: len(COLUMNS)],
    )
    if task.code and not task.state.is_open:
        # The task had not recovered from the failures since its last reply.
        connection.execute(
            f"""UPDATE attempts SET ended_task = 1 WHERE task = :task AND at >= :start AND {FAILED}
            AND {_OF_THE_TURN} AND id > coalesce((SELECT max(id) FROM attempts
                WHERE task = :task AND outcome = '{OK}' AND purpose = '{Purpose.CHAT}'), 0)""",
            {"task": task.id, "start": int(task.started_at * 1000)},
        )


def _save_attempt(connection: sqlite3.Connection, attempted: Attempted) -> None:
    task_id, entry = attempted
    if entry.purpose is Purpose.COMPACTION and entry.outcome != OK:
        # A summary that is refused after it has finished comes again, as a failure.
        same = f"task = ? AND at = ? AND purpose = '{Purpose.COMPACTION}' AND outcome = '{OK}'"
        values = entry.outcome, task_id, row_of(entry)[0]
        if connection.execute(f"UPDATE attempts SET outcome = ? WHERE {same}", values).rowcount:
            return
    row = (*row_of(entry), *miss_row_of(entry))
    # A session that has had no turn on the plan is no task, and nothing would delete its totals.
    connection.execute(
        f"INSERT INTO attempts SELECT NULL, id, {'?, ' * len(row)}0 FROM tasks WHERE id = ?", (*row, task_id)
    )


def _prune(connection: sqlite3.Connection, oldest: float) -> None:
    connection.execute("DELETE FROM tasks WHERE changed_at < ?", (oldest,))
    connection.execute(
        """DELETE FROM tasks WHERE rowid IN (
            SELECT rowid FROM tasks ORDER BY changed_at DESC LIMIT -1 OFFSET ?)""",
        (MAX_TASKS,),
    )
    connection.execute("DELETE FROM attempts WHERE at < ?", (oldest * 1000,))
    connection.execute("DELETE FROM attempts WHERE id <= (SELECT max(id) FROM attempts) - ?", (MAX_ATTEMPTS,))
