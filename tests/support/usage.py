"""Entries for the usage ledger."""

import random
import sqlite3
import time
from contextlib import closing

from siwc_desktop.core.tasks.database import Attempted, save
from siwc_desktop.core.tasks.task import Task, TaskState
from siwc_desktop.core.usage.database import SCHEMA
from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry, Purpose
from siwc_desktop.core.usage.misses import Miss, MissCause
from siwc_desktop.core.usage.writer import append, row_of

_OUTCOMES = [OK] * 36 + [CANCELLED, "TIMEOUT", "RATE_LIMIT", "USAGE_LIMIT_REACHED"]
_MODELS = ("gpt-6.1-sol", "gpt-6-astra", "gpt-6-luna", "gpt-6.1-terra", "gpt-5.5")


def assorted(count, now, seconds):
    """Oldest first, evenly over the `seconds` before `now`: 5 models, 3 accounts, 4 profiles, 6 purposes."""
    pick, purposes, causes = random.Random(count), list(Purpose), list(MissCause)
    for number in range(count):
        tokens = pick.randrange(100_000)
        yield Entry(
            int(now - seconds * (1 - number / count)) + 0.5,
            pick.choice("abc") * 16,
            pick.choice(_MODELS),
            pick.choice(("web", "desktop", "sdk", "headless")),
            pick.choice(purposes),
            pick.choice(_OUTCOMES),
            1,
            tokens,
            tokens // 2,
            tokens // 50,
            miss=None if number % 7 else Miss(causes[number % len(causes)], tokens // 3),
        )


def steps(count, history, model="gpt-6.1-sol", purpose=Purpose.CHAT, account="a", at=None):
    """Each adds 1,500 tokens to a cached history."""
    step = Entry(at or time.time() - 60, account, model, "web", purpose)
    return [step._replace(input_tokens=history + 1500, cached_tokens=history, output_tokens=400)] * count


def append_as_released(path, entries, keep=1_000_000):
    """With the statements of version 0.2.0, which knows no additions and refuses a later `user_version`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        [(version,)] = connection.execute("PRAGMA user_version")
        assert version <= 1
        if not version:
            connection.executescript(";".join(SCHEMA))
        insert = "INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        connection.executemany(insert, map(row_of, entries))
        connection.execute("DELETE FROM attempts WHERE id <= (SELECT max(id) FROM attempts) - ?", (keep,))


def task_changes(task_id, title, folder, entries, parent=None):
    first, last = entries[0], entries[-1]
    task = Task(
        *(task_id, parent or task_id, parent, title, folder, "", first.profile, first.account, first.model),
        *(TaskState.DONE, None, first.at, last.at, "", False),
    )
    return [task, *(Attempted(task_id, each) for each in entries)]


def record_task(home, task_id, title, folder, *entries, parent=None):
    """In both files, as a bridge does."""
    append(home.usage_file, entries)
    save(home.tasks_file, task_changes(task_id, title, folder, entries, parent), entries[-1].at)
