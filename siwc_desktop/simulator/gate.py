"""Lets a test hold the simulator at a chosen point without sleeping."""

import asyncio
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress


class Gate:
    """Holds every request that reaches it until `release()`. Usable from any thread."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self._opened: Future[None] = Future()
        # A running future cannot be cancelled, so one client leaving does not break the gate.
        self._opened.set_running_or_notify_cancel()

    def release(self) -> None:
        with suppress(InvalidStateError):
            self._opened.set_result(None)

    def wait_reached(self, timeout: float = 30) -> None:
        if not self.reached.wait(timeout):
            raise TimeoutError("No request reached the gate.")

    async def hold(self) -> None:
        self.reached.set()
        await asyncio.wrap_future(self._opened)
