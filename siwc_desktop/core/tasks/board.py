"""All that a front end may ask about tasks."""

import asyncio
import os
import re
import time
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import sentences, tr, trn
from siwc_desktop.base.text import printable
from siwc_desktop.base.watch import until_next_poll
from siwc_desktop.core.accounts.status import chosen_status
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.tasks.database import Edit, save
from siwc_desktop.core.tasks.journal import Journal
from siwc_desktop.core.tasks.orders import CONTINUE, DONE, Order, Orders, not_running
from siwc_desktop.core.tasks.reader import TaskReader, in_order
from siwc_desktop.core.tasks.schema import KEPT_SECONDS
from siwc_desktop.core.tasks.task import Attempt, Task, TaskState
from siwc_desktop.core.usage.database import stamp
from siwc_desktop.core.usage.live import Process

_WHOLE_ID = re.compile(r"[\w-]{32,100}", re.ASCII)
#: A task stops needing attention, and expires, while nothing is saved.
_REREAD_SECONDS = 60


class TaskBoard:
    def __init__(
        self,
        path: Path,
        accounts: Document[Accounts],
        journal: Journal,
        orders: Orders,
        running: Callable[[], list[Process]],
        clock: Callable[[], float],
    ) -> None:
        self._path = path
        self._reader = TaskReader(path, clock)
        self._accounts = accounts
        self._journal = journal
        self._orders = orders
        self._running = running
        self._clock = clock

    def read(self, newest: int | None = None) -> list[Task]:
        """Newest first. It blocks.

        With `newest`, it gives that many top tasks, and any other that is open, paused or has just stopped.
        Each comes with its subagents.
        """
        own = self._journal.tasks.copy()
        try:
            tasks = {task.id: task for task in self._reader.tasks(newest, also=own)}
        except SiwcError:
            if not own:
                raise
            tasks = {}  # DSH's pages go on with what this process knows, and the window reports the file.
        for task in own.values():
            if task.id not in tasks or task.changed_at > tasks[task.id].changed_at:
                tasks[task.id] = task
        return in_order(self._as_they_are(tasks.values()))

    def find(self, name: str) -> Task:
        """The one task with this ID, or with this start of one. It blocks."""
        found = self._reader.starting_with(name) if name and name.isprintable() else []
        match [task for task in found if task.id == name] or found:
            case [task]:
                return self._as_they_are([task])[0]
            case [_, *_]:
                cause = tr("“{name}” is the start of more than one task's ID.", name=name)
                raise SiwcError(Code.TASK_UNKNOWN, cause, tr("Give more of the ID."))
        raise SiwcError(Code.TASK_UNKNOWN, name=printable(name, 100))

    def session_named(self, name: str) -> tuple[str, bool]:
        """The top session's ID, and whether a task has it. With recording off, none has."""
        try:
            return self.find(name).root, True
        except SiwcError:
            if _WHOLE_ID.fullmatch(name):
                return name, False
            raise

    def attempts(self, task_id: str, newest: int) -> list[Attempt]:
        return self._reader.attempts(task_id, newest)

    async def follow(self, newest: int = 0) -> AsyncGenerator[list[Task] | SiwcError, None]:
        """What `read` gives or raises: now, and after each change by any process."""
        last: object = None
        while True:
            seen, due = self._stamp(), time.monotonic() + _REREAD_SECONDS
            found: list[Task] | SiwcError
            try:
                found = await asyncio.to_thread(self.read, newest)
            except SiwcError as error:
                found = error
            if (now := str(found) if isinstance(found, SiwcError) else found) != last:
                last = now
                yield found
            while True:
                await asyncio.sleep(until_next_poll())
                if self._stamp() != seen or time.monotonic() > due:
                    break

    async def resume(self, tasks: Sequence[Task], at: float | None = None) -> None:
        """Start them again: now, or once at that time."""
        for task in tasks:
            _check_continues(task)
        if at is not None and not 0 < at - self._clock() <= KEPT_SECONDS:
            raise SiwcError(
                Code.TASK_NOT_CONTINUED,
                tr("That time has passed, or is more than 30 days away."),
                tr("Choose another time."),
            )
        orders = [
            Order(CONTINUE, {"task": each.id}, each.dsh_home, each.profile, each.owner, at) for each in tasks
        ]
        if at is not None:
            await self.cancel(tasks)
            await self._orders.add(orders)
            return
        # A DSH that is not running must not hold up the tasks of one that is.
        taken = [order for order in orders if self._orders.has_taker(order)] or orders
        started = (await self._orders.send(taken)).count(DONE)
        if started < len(orders):
            rest = next((order for order in orders if order not in taken), None)
            error = (
                not_running(rest) if rest and started == len(taken) else SiwcError(Code.TASK_NOT_CONTINUED)
            )
            count = trn("{count} task did not start.", "{count} tasks did not start.", len(orders) - started)
            raise error if len(tasks) == 1 else error.replace(message=sentences(count, error.message))

    async def cancel(self, tasks: Iterable[Task]) -> None:
        """They no longer continue at a set time."""
        await self._orders.unschedule({task.id for task in tasks})

    async def dismiss(self, tasks: Sequence[Task]) -> None:
        """They need no more attention, and no notice lists them. A set time stays, and so does Continue."""
        await self.edit([Edit({"dismissed": True}, "id", task.id) for task in tasks])

    async def edit(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            self._journal.remember(edit)
        await self._journal.writer.flush()
        if edits and os.path.lexists(self._path):  # noqa: ASYNC240
            await asyncio.to_thread(save, self._path, edits, self._clock())

    async def clear(self) -> None:
        """A task that nobody can see must not start by itself, so the set times go too."""
        await self._journal.writer.clear()
        await self._orders.unschedule(None)

    def _as_they_are(self, tasks: Collection[Task]) -> list[Task]:
        """With what has changed since each was saved."""
        alive, times = {process.id for process in self._running()}, self._scheduled()
        paused = {task.id for task in tasks if task.state is TaskState.PAUSED}
        accounts = {key: self._account_facts(key) for key in {task.account for task in tasks}}
        found = []
        for task in tasks:
            if task.state.is_open and task.owner not in alive:  # A kill left it open.
                task = replace(task, state=TaskState.STOPPED, code=Code.TASK_INTERRUPTED.value)
            elif task.id in paused and task.root not in paused:  # Its parent has gone on without it.
                task = replace(task, state=TaskState.STOPPED)
            if task.state in (TaskState.PAUSED, TaskState.STOPPED):
                obstacle, is_limited = accounts[task.account]
                task = replace(task, continue_at=times.get(task.id), obstacle=obstacle, is_limited=is_limited)
            found.append(task)
        return found

    def _account_facts(self, account_id: str) -> tuple[str, bool]:
        with suppress(SiwcError):  # The status reports the file.
            status = chosen_status(self._accounts.read(), account_id or None)
            if status.problem:
                return "" if status.can_send else status.problem.next_step, status.limited_at is not None
        return "", False

    def _scheduled(self) -> dict[str, float]:
        with suppress(SiwcError):  # Continuing a task reports the file.
            return self._orders.scheduled()
        return {}

    def _stamp(self) -> object:
        running = [each.id for each in self._running()]
        return (
            stamp(self._path),
            stamp(self._accounts.path),
            self._scheduled(),
            running,
            self._journal.tasks.copy(),
        )


def session_link(task: Task, running: Iterable[Process]) -> str | None:
    """Opens its session, if a DSH with pages runs its profile."""
    for process in sorted(running, key=lambda process: process.id != task.owner):
        host = process.host
        if host and host.port and (host.dsh_home, host.profile) == (task.dsh_home, task.profile):
            return f"http://127.0.0.1:{host.port}/#siwc-session={quote(task.root, safe='')}"
    return None


def paused_on(tasks: Iterable[Task], account_id: str | None, active_id: str | None) -> list[Task]:
    """Those that a notice about this account lists. A task that found no account gets the active one."""
    return [task for task in tasks if task.is_paused and (task.account or active_id) == account_id]


def _check_continues(task: Task) -> None:
    if not task.is_unfinished:
        cause = tr("Only a paused or stopped task can be continued, and a subagent only through its parent.")
        raise SiwcError(Code.TASK_NOT_CONTINUED, cause, tr("Send a message in DSH instead."))
    if task.obstacle:
        raise SiwcError(Code.TASK_NOT_CONTINUED, tr("This task's account cannot be used now."), task.obstacle)
    if not task.continues:
        cause = tr("This task's DSH cannot be asked to continue it.")
        raise SiwcError(Code.TASK_NOT_CONTINUED, cause, task.how_to_resume)
