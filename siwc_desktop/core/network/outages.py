"""Waits for a route that has worked in this process. Only a request that was never sent is tried again."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from siwc_desktop.base.codes import Reaction
from siwc_desktop.core.network.errors import UnsentError

T = TypeVar("T")

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 2.0


class Outages:
    def __init__(self, is_down: Callable[[str, str], Awaitable[bool]]) -> None:
        """`is_down(way, origin)` tries a new connection."""
        self._is_down = is_down
        #: For each `Route.way`, the origins that have answered along it.
        self._answered: dict[str, set[str]] = {}

    def note_answer(self, way: str, origin: str) -> None:
        self._answered.setdefault(way, set()).add(origin)

    def has_worked(self, way: str) -> bool:
        return way in self._answered

    async def wait_out(
        self,
        operation: Callable[[], Awaitable[T]],
        seconds: float,
        on_wait: Callable[[UnsentError], object] | None,
    ) -> T:
        now = asyncio.get_running_loop().time
        give_up: float | None = None
        may_confirm = True
        pause = FIRST_PAUSE_SECONDS
        while True:
            try:
                return await operation()
            except UnsentError as error:
                if error.code.reaction is Reaction.STOP or seconds <= 0:
                    raise
                # Only the start of a wait needs a route that has worked. A proxy program that restarts
                # often turns the system's proxy off for a moment, and that must not end the wait.
                if give_up is None:
                    failed_at = now()
                    if not await self._is_outage(error):
                        if not (may_confirm and self.has_worked(error.way)):
                            raise
                        may_confirm = False  # The route may have come back just before the other host's test.
                        continue
                    give_up = failed_at + seconds
                    if on_wait:
                        on_wait(error)
                elif now() >= give_up:
                    raise
            await asyncio.sleep(min(pause, give_up - now()))
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def _is_outage(self, error: UnsentError) -> bool:
        answered = self._answered.get(error.way)
        if not answered:
            return False
        # The first refresh may be the first request to the sign-in host. If the host that did answer
        # is now unreachable too, the route is down. If not, the route may block this one host for good.
        return error.origin in answered or await self._is_down(error.way, min(answered))
