"""Reads the tasks' file. Each method blocks, and raises a SiwcError that says how to recover."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.tasks.schema import COLUMNS, KEPT_SECONDS, SCHEMA
from siwc_desktop.core.tasks.task import Attempt, Task, TaskState
from siwc_desktop.core.usage import database
from siwc_desktop.core.usage.database import MEASURES
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.misses import Miss, MissCause
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.reports import added, priced

_UNSETTLED = tuple(state.value for state in TaskState if state.is_open or state is TaskState.PAUSED)
#: The top tasks that are among the newest, or that may need attention.
_RECENT = f"""root IN (
    SELECT id FROM (SELECT id FROM tasks WHERE parent IS NULL ORDER BY started_at DESC LIMIT :newest)
    UNION ALL SELECT root FROM tasks WHERE id IN (SELECT value FROM json_each(:also))
    UNION ALL SELECT root FROM tasks WHERE state IN {_UNSETTLED}
    UNION ALL SELECT root FROM tasks WHERE state = '{TaskState.STOPPED}' AND changed_at > :yesterday)"""


class TaskReader:
    def __init__(self, path: Path, clock: Callable[[], float]) -> None:
        self._path = path
        self._clock = clock

    def tasks(self, newest: int | None = None, also: Iterable[str] = ()) -> list[Task]:
        """All, or else the `newest`, any unsettled one and those in `also`, with their subagents."""
        if newest is None:
            return self._select("1")
        return self._select(
            _RECENT, newest=newest, yesterday=self._clock() - DAY, also=json.dumps(list(also))
        )

    def starting_with(self, start: str) -> list[Task]:
        """The start of an ID may be given with or without DSH's `session-`."""
        starts = "substr(id, 1, length(:start)) = :start OR substr(id, 1, length(:long)) = :long"
        return self._select(starts, start=start, long=f"session-{start}")

    def attempts(self, task_id: str, newest: int) -> list[Attempt]:
        """Newest first."""
        query = """SELECT at, model, purpose, outcome, input_tokens, cached_tokens, output_tokens, ended_task,
            miss_cause, missed_tokens FROM attempts WHERE task = ? ORDER BY id DESC LIMIT ?"""
        with self._reading() as connection:
            rows = connection.execute(query, (task_id, newest))
            return [
                Attempt(
                    at / 1000,
                    str(model),
                    Purpose(purpose),
                    str(outcome),
                    int(sent),
                    int(cached),
                    int(got),
                    bool(ended),
                    Miss(MissCause(cause), int(missed)) if cause else None,
                )
                for at, model, purpose, outcome, sent, cached, got, ended, cause, missed in rows
            ]

    def endings(self, since: float) -> list[int]:
        """The time of each failure that ended a task, in ms as the ledger has it."""
        with suppress(SiwcError), self._reading() as connection:  # The list of tasks reports the file.
            rows = connection.execute("SELECT at FROM attempts WHERE ended_task AND at >= ?", (since * 1000,))
            return [int(at) for (at,) in rows]
        return []

    def _reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return database.reading(self._path, SCHEMA)

    def _select(self, condition: str, **values: object) -> list[Task]:
        values["oldest"] = self._clock() - KEPT_SECONDS
        where = f"WHERE changed_at >= :oldest AND ({condition})"
        sums = ", ".join(f"totals.{name}" for name in ("task", "model", *MEASURES))
        with self._reading() as connection:
            used = defaultdict(list)
            for task_id, model, *counts in connection.execute(
                f"SELECT {sums} FROM tasks JOIN totals ON task = id {where}", values
            ):
                used[task_id].append(priced(model, counts))
            rows = connection.execute(f"SELECT * FROM tasks {where}", values)
            tasks = msgspec.convert(
                [dict(zip(COLUMNS, row, strict=True)) for row in rows], list[Task], strict=False
            )
            return [replace(task, totals=added(used[task.id])) for task in tasks]


def in_order(tasks: Iterable[Task]) -> list[Task]:
    """Newest first."""
    return sorted(tasks, key=lambda task: (-task.started_at, task.id))
