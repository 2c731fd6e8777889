"""Passes the plugin's news of tasks to the core, and the user's orders to the plugin."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.watch import until_next_poll
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.conversation import Root
from siwc_desktop.core.tasks.database import Edit
from siwc_desktop.core.tasks.orders import CONTINUE, DONE, Order
from siwc_desktop.core.tasks.task import MAX_TITLE_LENGTH, Task, TaskState
from siwc_desktop.core.usage.live import Host
from siwc_desktop.dsh.bridge import protocol
from siwc_desktop.dsh.bridge.pipes import Pipes
from siwc_desktop.dsh.bridge.protocol import Done, Fork, TaskEdit, TaskNews, encode_line

_MAX_NAME_LENGTH = 100
_MAX_PATH_LENGTH = 4096


class TaskRelay:
    def __init__(self, provider: Provider, pipes: Pipes) -> None:
        self._provider = provider
        self._pipes = pipes
        self._taken: dict[str, Order] = {}
        self._taking: asyncio.Task[None] | None = None
        self._writes: set[asyncio.Task[None]] = set()
        self._generation: int | None = None

    def hear(self, news: TaskNews | TaskEdit | Fork | Done) -> None:
        match news:
            case TaskNews():
                task = self._task(news)
                self._provider.task_journal.note(task, was_continued=news.continued)
                if not (task.state.is_open or task.code):  # It is done, or the user has stopped it.
                    self._unschedule(task.id)
            case TaskEdit(task_id, str(title)):
                self._provider.task_journal.edit(Edit({"title": title[:MAX_TITLE_LENGTH]}, "id", task_id))
            case TaskEdit(task_id, left=True):
                self._provider.task_journal.edit(Edit({"state": TaskState.DONE, "code": None}, "id", task_id))
                self._unschedule(task_id)
            case TaskEdit(task_id, leaving=True):
                self._unschedule(task_id)
            case Fork(root):
                with suppress(SiwcError):  # Its first request reports the file.
                    self._provider.note_fork(root)
            case Done(order_id, error) if order := self._taken.pop(order_id, None):
                self._write(self._provider.orders.answer(order, error[:_MAX_NAME_LENGTH] if error else DONE))
                if error and order.at:  # Nobody waits for this answer.
                    self._note_not_continued(order.fields.get("task", ""))

    def follow_moves(self) -> None:
        """Another process may move a session while this one has yet to save it, or with recording off."""
        journal = self._provider.task_journal
        with suppress(SiwcError):  # The session's next request reports the file.
            before, self._generation = self._generation, self._provider.read_accounts().generation
            tasks = journal.tasks.values() if before != self._generation else ()
            for root, was in {task.root: task.account for task in tasks}.items():
                if (now := self._provider.session_account(Root(root))) and now != was:
                    journal.edit(Edit({"account": now}, "root", root))

    def take_orders(self) -> None:
        self._taking = self._taking or asyncio.create_task(self._take_orders())

    async def aclose(self) -> None:
        if self._taking:
            self._taking.cancel()
            await asyncio.wait([self._taking])
        await asyncio.gather(*self._writes)

    async def _take_orders(self) -> None:
        while True:
            with suppress(SiwcError):  # Whoever gives an order reports the file.
                for order in await self._provider.orders.take(self._provider.process):
                    self._taken[order.id] = order
                    self._pipes.send(encode_line(protocol.Order(order.id, order.kind, order.fields)))
            await asyncio.sleep(until_next_poll())

    def _task(self, news: TaskNews) -> Task:
        process, account = self._provider.process, None
        host = process.host or Host()
        with suppress(SiwcError):  # Its request reports the file.
            account = self._provider.settle_session(news.root)
        return Task(
            id=news.id,
            root=news.root.id,
            parent=news.parent,
            title=news.title[:MAX_TITLE_LENGTH],
            folder=news.folder[:_MAX_PATH_LENGTH],
            dsh_home=host.dsh_home or "",
            profile=host.profile or "",
            account=account or "",
            model=news.model[:_MAX_NAME_LENGTH],
            state=news.state,
            code=news.code and news.code[:_MAX_NAME_LENGTH],
            started_at=news.since / 1000,
            changed_at=news.at / 1000,
            owner=process.id,
            continues=CONTINUE in host.orders,
        )

    def _note_not_continued(self, task_id: str) -> None:
        code, journal = Code.TASK_NOT_CONTINUED.value, self._provider.task_journal
        values = {"state": TaskState.STOPPED, "code": code, "dismissed": False}
        journal.edit(Edit(values, "id", task_id))
        journal.notify_stop(code)

    def _unschedule(self, task_id: str) -> None:
        self._write(self._provider.orders.unschedule({task_id}))

    def _write(self, work: Coroutine[Any, Any, None]) -> None:
        async def write() -> None:
            with suppress(SiwcError):  # Whoever gives an order reports the file.
                await work

        task = asyncio.create_task(write())
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
