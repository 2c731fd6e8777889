"""The tasks' file: its format, its bounds and each change to it. Every function blocks."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import astuple

from siwc_desktop.core.tasks.task import Task, TaskState
from siwc_desktop.core.usage.database import FAILED, MEASURES
from siwc_desktop.core.usage.entries import OK, Entry, Purpose
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.writer import changing, row_of

KEPT_SECONDS = 30 * DAY
MAX_TASKS = 20_000
MAX_ATTEMPTS = 500_000

COLUMNS = Task.__struct_fields__[: Task.__struct_fields__.index("totals")]
_OF_THE_TURN = f"purpose IN ('{Purpose.CHAT}', '{Purpose.COMPACTION}', '{Purpose.COMPACTION_PIECE}')"
_AMOUNTS = ", ".join(amount.format("new") for amount in MEASURES.values())
_ADDITIONS = ", ".join(f"{name} = {name} + excluded.{name}" for name in MEASURES)

SCHEMA = (
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY, root TEXT NOT NULL, parent TEXT, title TEXT NOT NULL, folder TEXT NOT NULL,
        dsh_home TEXT NOT NULL, profile TEXT NOT NULL, account TEXT NOT NULL, model TEXT NOT NULL,
        state TEXT NOT NULL, code TEXT, started_at REAL NOT NULL, changed_at REAL NOT NULL,
        owner TEXT NOT NULL, continues INTEGER NOT NULL, dismissed INTEGER NOT NULL)""",
    "CREATE INDEX by_start ON tasks (started_at)",
    "CREATE INDEX by_change ON tasks (changed_at)",
    "CREATE INDEX by_state ON tasks (state, changed_at)",
    "CREATE INDEX by_root ON tasks (root)",
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY, task TEXT NOT NULL, at INTEGER NOT NULL, account TEXT NOT NULL,
        model TEXT NOT NULL, profile TEXT NOT NULL, purpose TEXT NOT NULL, outcome TEXT NOT NULL,
        requests INTEGER NOT NULL, input_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL, reasoning_tokens INTEGER NOT NULL, ended_task INTEGER NOT NULL)""",
    "CREATE INDEX by_time ON attempts (at)",
    "CREATE INDEX by_task ON attempts (task)",
    "CREATE INDEX endings ON attempts (at) WHERE ended_task",
    # These outlast the attempts that they add up. They are by model, as each model has its own rate.
    f"""CREATE TABLE totals (
        task TEXT, model TEXT, {" INTEGER, ".join(MEASURES)} INTEGER,
        PRIMARY KEY (task, model)) WITHOUT ROWID""",
    f"""CREATE TRIGGER added AFTER INSERT ON attempts BEGIN
        INSERT INTO totals VALUES (new.task, new.model, {_AMOUNTS})
            ON CONFLICT (task, model) DO UPDATE SET {_ADDITIONS};
        UPDATE tasks SET changed_at = max(changed_at, new.at / 1000.0)
            WHERE id = new.task AND state IN ('{TaskState.RUNNING}', '{TaskState.WAITING}');
    END""",
    """CREATE TRIGGER dropped AFTER DELETE ON tasks BEGIN
        DELETE FROM attempts WHERE task = old.id;
        DELETE FROM totals WHERE task = old.id;
    END""",
    "PRAGMA user_version = 1",
)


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
    """A session that has had no turn on the plan is no task, and nothing would delete its totals."""
    connection.execute(
        "INSERT INTO attempts SELECT NULL, id, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0 FROM tasks WHERE id = ?",
        (*row_of(attempted.entry), attempted.task),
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
