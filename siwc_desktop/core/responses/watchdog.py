"""The clocks of one attempt, on a single timer. Noting a read only stores the time."""

import asyncio
import math
from collections.abc import Callable

from siwc_desktop.base.codes import Deadline
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.api_errors import timeout_error
from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.responses.errors import idle_error

Expire = Callable[[SiwcError], object]


class Watchdog:
    """Only the running timer holds `expire`, so no cycle keeps a finished attempt's history in memory."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._deadline = Deadline.HEADERS
        self._ends_at = self._idle_seconds = math.inf
        #: Since when the service has been silent. None while it is our own reader that we wait for.
        self.silent_since: float | None = None

    def await_headers(self, expire: Expire) -> None:
        self._start(Deadline.HEADERS, self._policy.response_headers_timeout_ms, math.inf, expire)

    def await_stream(self, expire: Expire) -> None:
        policy = self._policy
        self._start(
            Deadline.STREAM_TOTAL, policy.stream_total_timeout_ms, policy.stream_idle_timeout_ms, expire
        )

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _start(self, deadline: Deadline, total_ms: float, idle_ms: float, expire: Expire) -> None:
        self.stop()
        self.silent_since = now = self._loop.time()
        self._deadline, self._ends_at, self._idle_seconds = deadline, now + total_ms / 1000, idle_ms / 1000
        self._timer = self._loop.call_later(min(total_ms, idle_ms) / 1000, self._check, expire)

    def _check(self, expire: Expire) -> None:
        # The time is read again because Qt's timers can fire early.
        now = self._loop.time()
        idle_at = (now if self.silent_since is None else self.silent_since) + self._idle_seconds
        due = min(idle_at, self._ends_at)
        if now < due:
            self._timer = self._loop.call_later(due - now, self._check, expire)
        else:
            expire(idle_error() if idle_at < self._ends_at else timeout_error(self._deadline))
