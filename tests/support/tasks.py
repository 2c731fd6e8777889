"""Tasks in a data folder, with no DSH."""

import time

from msgspec.structs import replace

from siwc_desktop.core.tasks.database import save
from siwc_desktop.core.tasks.task import Task, TaskState

_SAMPLE = Task(
    "", "", None, "", "/work/shop", "/dsh", "web", "", "sample-1.5-vega", TaskState.DONE, None, 0, 0, "", True
)


def task(task_id, state="done", *, ago=60, **fields):
    """An open task needs the `owner` of a running process: `provider.process.id`, after `announce_host`."""
    began = time.time() - ago
    usual = {
        "root": fields.get("parent") or task_id,
        "title": task_id,
        "started_at": began,
        "changed_at": began + 30,
    }
    return replace(_SAMPLE, id=task_id, state=TaskState(state), **usual | fields)


def store_tasks(home, *changes):
    save(home.tasks_file, changes, time.time())
