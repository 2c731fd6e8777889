"""Tasks that belong to a part of the window, and end with it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from siwc_desktop.base.errors import SiwcError


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(
        self, work: Coroutine[Any, Any, object], on_error: Callable[[SiwcError], object]
    ) -> asyncio.Task[None]:
        async def guarded() -> None:
            try:
                await work
            except SiwcError as error:
                on_error(error)

        def finish(task: asyncio.Task[None]) -> None:
            work.close()  # In case it was cancelled before it began.
            self._running.discard(task)
            if not task.cancelled():
                task.result()  # Anything unexpected reaches the loop's handler now, not when collected.

        task = asyncio.ensure_future(guarded())
        task.add_done_callback(finish)
        self._running.add(task)
        return task

    async def aclose(self) -> None:
        while self._running:  # A task that ends can start another.
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running)


class TaskSlot:
    """Holds at most one task. `on_change` is called when it gets a task, and when it is empty again."""

    def __init__(self, on_change: Callable[[], object] = lambda: None) -> None:
        self._task: asyncio.Task[None] | None = None
        self._on_change = on_change

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def replace(self, task: asyncio.Task[None]) -> None:
        """Cancel the task that is here, so that its result never shows, and hold `task` instead."""
        self.cancel()
        self._task = task
        task.add_done_callback(self._finish)
        self._on_change()

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def toggle(self, start: Callable[[], asyncio.Task[None]]) -> None:
        """For a button that starts the task, and stops it while it runs."""
        if self.running:
            self.cancel()
        else:
            self.replace(start())

    async def wait(self) -> None:
        """Wait until the task has ended, in any way."""
        if self._task:
            await asyncio.wait([self._task])

    def _finish(self, task: asyncio.Task[None]) -> None:
        if task is self._task:
            self._task = None
            self._on_change()
