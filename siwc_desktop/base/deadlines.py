"""Deadlines that fire only after waiting bytes are read.

A process that was stopped, asleep or blocked wakes up with its timers overdue and a reply in its socket.
A plain timer would throw that reply away. These count only the time in which the event loop was running.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

# A running timer wakes up this often. It notices a pause by waking up late.
_STEP_SECONDS = 1.0
# Less than this is the usual inaccuracy of timers.
_LATE_SECONDS = 0.1
# What is left after a pause, at least: a reply that filled the socket's buffer must be sent on.
_GRACE_SECONDS = 1.0
# Bytes need several turns of the loop to pass through TLS, HTTP and the task that reads them.
_LAST_TURNS = 100


class Timer:
    """Calls `callback(*args)` once, after `seconds` of running time. `math.inf` means never."""

    def __init__(self, seconds: float, callback: Callable[..., object], *args: object) -> None:
        self._loop = asyncio.get_running_loop()
        self._seconds = seconds
        self._handle: asyncio.Handle | None = None
        self.restart()
        if seconds < math.inf:
            self._sleep(seconds, callback, args)

    def restart(self) -> None:
        """Count from now. This only stores the time, so it can be called for every read."""
        self._due = self._loop.time() + self._seconds
        self._grace = _GRACE_SECONDS
        self._turns = _LAST_TURNS

    def suspend(self) -> None:
        """Do not fire until `restart` is called."""
        self._due = math.inf

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel()
            self._handle = None

    # Only the loop's handle holds the callback, so a finished timer keeps nothing in memory.
    def _sleep(self, seconds: float, callback: Callable[..., object], args: tuple[object, ...]) -> None:
        step = max(0, min(seconds, self._seconds, _STEP_SECONDS))
        self._handle = self._loop.call_later(step, self._wake, time.monotonic() + step, callback, args)

    def _wake(self, expected: float, callback: Callable[..., object], args: tuple[object, ...]) -> None:
        # Lateness is measured on the system's clock, so that moving the loop's clock is not a pause.
        now, late = self._loop.time(), time.monotonic() - expected
        if late > _LATE_SECONDS and self._due < math.inf:
            self._due += late
            if self._due < now + self._grace:
                self._due = now + self._grace
                self._grace /= 2  # A loop that is always late must still reach the deadline.
            self._due = min(self._due, now + self._seconds)
        if now < self._due:
            self._sleep(self._due - now, callback, args)
        elif self._turns:
            self._turns -= 1
            self._handle = self._loop.call_soon(self._wake, math.inf, callback, args)
        else:
            self._handle = None
            callback(*args)


@asynccontextmanager
async def timeout(seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
    """`asyncio.timeout` on a `Timer`."""
    async with asyncio.timeout(None) as scope:
        timer = Timer(math.inf if seconds is None else seconds, scope.reschedule, -math.inf)
        try:
            yield scope
        finally:
            timer.cancel()
