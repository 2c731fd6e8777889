"""Follows the tasks of the DSH that this process serves: into their file, and into notifications.

It runs on the event loop, and no method raises or waits for the disk.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.core.settings import SettingsFile
from siwc_desktop.core.tasks.database import Attempted, Change, Edit, save
from siwc_desktop.core.tasks.task import PAUSING_CODES, Task, TaskState
from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry
from siwc_desktop.core.usage.notices import NoticeKind, save_event
from siwc_desktop.core.usage.writer import QueuedWriter

#: The end of a shorter run is not notified, as the user is probably still watching.
LONG_RUN_SECONDS = 120
#: A goal's next round, or a queued message, starts within this time. The task was then not done.
_SETTLE_SECONDS = 2
_REMEMBERED_TASKS = 1024


class Journal:
    def __init__(self, home: Home, settings: SettingsFile, clock: Callable[[], float]) -> None:
        self.writer: QueuedWriter[Change] = QueuedWriter(
            home.tasks_file, lambda path, changes: save(path, changes, clock())
        )
        self._path = home.tasks_file
        self._folder = home.accounts_folder
        self._settings = settings
        self._clock = clock
        #: By ID, the least recently changed first. With recording off, DSH's pages still need them.
        self.tasks: dict[str, Task] = {}
        self._last_failures: dict[str, str] = {}
        self._finishing: dict[str, asyncio.TimerHandle] = {}

    def note(self, task: Task, *, was_continued: bool = False) -> None:
        if task.state is TaskState.WAITING:
            task = replace(task, code=self._last_failures.get(task.id))
        elif task.state is TaskState.STOPPED and task.code in PAUSING_CODES:
            task = replace(task, state=TaskState.PAUSED)
        before = self.tasks.pop(task.id, None)
        self.tasks[task.id] = task
        if len(self.tasks) > _REMEMBERED_TASKS:
            oldest = min(self.tasks.values(), key=lambda each: each.state.is_open)
            del self.tasks[oldest.id]
        self._record(task)
        if not task.state.is_open:
            self._last_failures.pop(task.id, None)
        if before is None or before.state is not task.state:
            self._notify(task, was_continued)

    def note_attempt(self, task_id: str, entry: Entry) -> None:
        if (task := self.tasks.get(task_id)) and task.state.is_open:
            if entry.outcome not in (OK, CANCELLED):
                self._last_failures[task_id] = entry.outcome
            self._record(task)  # A Clear may have deleted its row, or recording was off when it began.
        self._record(Attempted(task_id, entry))

    def edit(self, edit: Edit) -> None:
        self.remember(edit)
        self._record(edit)

    def remember(self, edit: Edit) -> None:
        for task in list(self.tasks.values()):
            if edit.column is None or getattr(task, edit.column) == edit.key:
                self.tasks[task.id] = replace(task, **edit.values)

    def notify_stop(self, code: str) -> None:
        save_event(self._folder, NoticeKind.TASK_STOPPED, self._clock(), code)

    async def aclose(self) -> None:
        """DSH sends no word when it quits or is killed."""
        for task in [each for each in self.tasks.values() if each.state.is_open]:
            code = Code.TASK_INTERRUPTED.value
            self.note(replace(task, state=TaskState.STOPPED, code=code, changed_at=self._clock()))
        for task_id in list(self._finishing):
            self._finish(task_id)
        await self.writer.flush()

    def _notify(self, task: Task, was_continued: bool) -> None:
        if timer := self._finishing.pop(task.id, None):
            timer.cancel()
        if task.state is TaskState.NEEDS_YOU:
            save_event(self._folder, NoticeKind.TASK_NEEDS_YOU, self._clock())
        elif task.state is TaskState.DONE:
            if task.parent is None and task.seconds(self._clock()) >= LONG_RUN_SECONDS:
                loop = asyncio.get_running_loop()
                self._finishing[task.id] = loop.call_later(_SETTLE_SECONDS, self._finish, task.id)
        # A first pause has the account's own notification.
        elif task.is_unfinished and task.code and (task.state is TaskState.STOPPED or was_continued):
            self.notify_stop(task.code)

    def _finish(self, task_id: str) -> None:
        self._finishing.pop(task_id).cancel()
        save_event(self._folder, NoticeKind.TASK_FINISHED, self._clock())

    def _record(self, change: Change) -> None:
        # Settings that cannot be read may hold the off switch.
        with suppress(SiwcError):
            if self._settings.current().record_usage:
                self.writer.write(change)
            elif (
                not isinstance(change, Attempted) and (edit := _of_the_state(change)) and self._path.exists()
            ):
                self.writer.write(edit)


def _of_the_state(change: Task | Edit) -> Edit | None:
    """With recording off, a task that was recorded before must still not be listed in a false state."""
    if isinstance(change, Edit):
        return None if "title" in change.values else change
    names = ("account", "state", "code", "started_at", "changed_at", "owner", "dismissed")
    return Edit({name: getattr(change, name) for name in names}, "id", change.id)
