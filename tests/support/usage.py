"""Entries for the usage ledger."""

import random

from siwc_desktop.core.tasks.database import Attempted, save
from siwc_desktop.core.tasks.task import Task, TaskState
from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry, Purpose
from siwc_desktop.core.usage.writer import append

_OUTCOMES = [OK] * 36 + [CANCELLED, "TIMEOUT", "RATE_LIMIT", "USAGE_LIMIT_REACHED"]
_MODELS = ("gpt-6.1-sol", "gpt-6-astra", "gpt-6-luna", "gpt-6.1-terra", "gpt-5.5")


def assorted(count, now, seconds):
    """Oldest first, evenly over the `seconds` before `now`: 5 models, 3 accounts, 4 profiles, 6 purposes."""
    pick, purposes = random.Random(count), list(Purpose)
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
        )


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
