"""Notices what other processes write. It polls, as that works the same on every system and file system."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import FileBusyError, without_waiting

# Half of the second within which a change is promised to take effect.
_INTERVAL_SECONDS = 0.5


def until_next_poll() -> float:
    """All of a process's polls keep one beat, so that it wakes once for them all."""
    return _INTERVAL_SECONDS - asyncio.get_running_loop().time() % _INTERVAL_SECONDS


class Watch:
    def __init__(self, *sources: Callable[[], object]) -> None:
        self._sources = sources
        self._listeners: list[Callable[[], object]] = []
        self._seen: list[object] = []
        self._timer: asyncio.TimerHandle | None = None

    def subscribe(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` after each change, until the returned function is called."""
        if self._timer is None:
            self._seen = self._snapshot()
            self._schedule()
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def check(self) -> None:
        """Look now, for a caller that has just changed something or is about to rely on it."""
        seen, self._seen = self._seen, self._snapshot()
        if seen != self._seen:
            for listener in tuple(self._listeners):
                listener()

    async def aclose(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(until_next_poll(), self._tick)

    def _tick(self) -> None:
        self._schedule()
        self.check()

    def _snapshot(self) -> list[object]:
        # This runs on the event loop, so a busy file is left for the next poll.
        with suppress(FileBusyError), without_waiting():
            return [_outcome(source) for source in self._sources]
        return self._seen


def _outcome(source: Callable[[], object]) -> object:
    try:
        return source()
    except SiwcError as error:
        return str(error)
