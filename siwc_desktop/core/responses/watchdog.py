"""The deadlines of one attempt. Noting a read only stores the time."""

from collections.abc import Callable

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.deadlines import Timer
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.core.policy.declarations import Policy

Expire = Callable[[SiwcError], object]


class Watchdog:
    """Only a running timer holds `expire`, so no cycle keeps a finished attempt's history in memory."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._timers: list[Timer] = []
        self._uploaded = False

    def await_headers(self, expire: Expire) -> None:
        def fire() -> None:
            expire(
                SiwcError(Code.TIMEOUT, deadline=Deadline.HEADERS) if self._uploaded else _upload_timeout()
            )

        self.stop()
        self._uploaded = False
        self._timers = [Timer(self._policy.response_headers_timeout_ms / 1000, fire)]

    def note_uploaded(self) -> None:
        self._uploaded = True

    def await_stream(self, expire: Expire) -> Timer:
        """Returns the idle timer, which the reader restarts at each read."""
        self.stop()
        idle = Timer(
            self._policy.stream_idle_timeout_ms / 1000, lambda: expire(SiwcError(Code.STREAM_IDLE_TIMEOUT))
        )
        seconds = self._policy.stream_total_timeout_ms / 1000
        self._timers = [
            idle,
            Timer(seconds, lambda: expire(SiwcError(Code.TIMEOUT, deadline=Deadline.STREAM_TOTAL))),
        ]
        return idle

    def stop(self) -> None:
        while self._timers:
            self._timers.pop().cancel()


def _upload_timeout() -> SiwcError:
    return SiwcError(
        Code.TIMEOUT,
        tr("The request was still being uploaded when the headers timeout passed."),
        advice(
            "The connection is slow or broken. "
            "Compact the session, or raise responseHeadersTimeoutMs {at.POLICY}."
        ),
        deadline=Deadline.HEADERS,
    )
