"""Usage by any split. The ledger is anonymous, so those by project and task come from the tasks' file."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.i18n import tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.tasks.task import MAX_TITLE_LENGTH, project_of
from siwc_desktop.core.usage.database import has_tables, reading
from siwc_desktop.core.usage.ledger import Ledger
from siwc_desktop.core.usage.periods import Span
from siwc_desktop.core.usage.reports import Group, Split, Sums, Totals, gathered, grouped, merged, priced
from siwc_desktop.core.usage.sums import ModelRow, by_model, counts_of, in_turn

#: The key of what the ledger has and no task has: test requests, and what is older than the tasks' records.
REMAINDER = ""


class TaskSplit(StrEnum):
    PROJECT = "project"
    TASK = "task"

    @property
    def label(self) -> str:
        return tr("Project") if self is TaskSplit.PROJECT else tr("Task")


class SplitUsage(NamedTuple):
    #: One for each span.
    parts: list[Sums]
    label: Callable[[str], str]

    def groups(self, first: int = 0) -> tuple[Group, ...]:
        """Over the spans from the one at `first` on."""
        return grouped(merged(self.parts[first:]), self.label)


class _Root(NamedTuple):
    id: str
    title: str
    folder: str


def split_usage(
    ledger: Ledger, tasks_file: Path, split: Split | TaskSplit, spans: Sequence[Span], account: str | None
) -> SplitUsage:
    """It blocks. A task's key is its ID, and a project's is its folder. A subagent counts for its root."""
    if isinstance(split, Split):
        return SplitUsage(ledger.sums(split, spans, account), partial(ledger.names().label, split))
    used: list[list[ModelRow]] = [[] for _ in spans]
    roots = {}
    with reading(tasks_file, schema=()) as connection:
        if has_tables(connection):
            used = [by_model(connection, "task", span, account) for span in in_turn(connection, spans)]
            roots = _roots(connection, {task for rows in used for task, _, _ in rows})
    if split is TaskSplit.TASK:
        keys = {task: root.id for task, root in roots.items()}
        labels = {root.id: _name(root.title) or tr("Untitled task") for root in roots.values()}
        labels[REMAINDER] = tr("No recorded task")
    else:
        keys = {task: root.folder for task, root in roots.items() if root.folder}
        labels = {**_projects(set(keys.values())), REMAINDER: tr("No recorded project")}
    parts = [
        _with_remainder([(keys[task], model, totals) for task, model, totals in rows if task in keys], models)
        for rows, models in zip(used, ledger.sums(Split.MODEL, spans, account), strict=True)
    ]
    return SplitUsage(parts, labels.__getitem__)


def _roots(connection: sqlite3.Connection, tasks: Iterable[str]) -> dict[str, _Root]:
    rows = connection.execute(
        """SELECT own.id, own.root, coalesce(top.title, ''), coalesce(nullif(top.folder, ''), own.folder)
        FROM tasks AS own LEFT JOIN tasks AS top ON top.id = own.root
        WHERE own.id IN (SELECT value FROM json_each(?))""",
        (json.dumps(list(tasks)),),
    )
    return {str(task): _Root(*map(str, root)) for task, *root in rows.fetchall()}


def _name(text: str) -> str:
    return printable(text, MAX_TITLE_LENGTH)


def _projects(folders: Iterable[str]) -> dict[str, str]:
    """The last part of each folder, and the whole path too where that does not tell them apart."""
    names = {folder: project_of(folder) for folder in folders}
    times = Counter(names.values())
    return {
        folder: _name(name if times[name] == 1 else f"{name} ({folder})") for folder, name in names.items()
    }


def _with_remainder(rows: Sequence[ModelRow], in_ledger: Sums) -> Sums:
    """The remainder is found for each model, so that it has credits too."""
    in_tasks = gathered((model, totals) for _, model, totals in rows)
    parts = [(key, totals) for key, _, totals in rows]
    for model, whole in in_ledger.items():
        pairs = zip(counts_of(whole), counts_of(in_tasks.get(model, Totals())), strict=True)
        # The two files are not written at one moment, so the tasks' may be ahead.
        if any(rest := [max(0, all_ - part) for all_, part in pairs]):
            parts.append((REMAINDER, priced(model, rest)))
    return gathered(parts)
