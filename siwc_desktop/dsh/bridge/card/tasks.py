"""Follows the paused tasks for DSH's notice, and does what its buttons ask."""

import asyncio
import math
from collections.abc import Callable, Collection
from contextlib import aclosing, suppress

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.dsh.bridge.card.shapes import CancelTime, Continue, ContinueAt, DismissTasks, TaskAction


class PausedTasks:
    def __init__(self, provider: Provider, on_change: Callable[[], object]) -> None:
        self._provider = provider
        self._on_change = on_change
        self._following: asyncio.Task[None] | None = None
        self.now: list[Task] = []

    async def follow(self) -> None:
        """Only a bridge whose page has asked needs them."""
        if self._following is None:
            self._following = asyncio.create_task(self._follow())
            await self._read()

    async def act(self, action: TaskAction) -> None:
        board, tasks = self._provider.tasks, self._still_paused(action.tasks)
        if not tasks:
            return
        match action:
            case Continue():
                await board.resume(tasks)
            case ContinueAt(text=text):
                await board.resume(tasks, at=_seconds(text))
            case CancelTime():
                await board.cancel(tasks)
            case DismissTasks():
                await board.dismiss(tasks)
        await self._read()

    async def aclose(self) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])

    def _still_paused(self, ids: Collection[str]) -> list[Task]:
        return [task for task in self.now if task.id in ids]

    async def _read(self) -> None:
        with suppress(SiwcError):  # The Activity page says what is wrong with the file.
            self._take(await asyncio.to_thread(self._provider.tasks.read, 0))

    async def _follow(self) -> None:
        async with aclosing(self._provider.tasks.follow()) as changes:
            async for found in changes:
                self._take([] if isinstance(found, SiwcError) else found)

    def _take(self, tasks: list[Task]) -> None:
        paused = [task for task in tasks if task.is_paused]
        if paused != self.now:
            self.now = paused
            self._on_change()


def _seconds(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        return math.nan  # It is refused like any other time that cannot be used.
