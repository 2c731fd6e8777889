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
