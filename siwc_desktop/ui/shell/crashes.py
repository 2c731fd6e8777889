"""Logs and shows the window's unexpected exceptions."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.log import log_exception, outline, use_log

_REPEAT_SECONDS = 5


class Crashes:
    """While entered, it logs and shows whatever a slot, a task or a thread lets escape."""

    def __init__(self, data_folder: Path, show: Callable[[SiwcError], object]) -> None:
        self.path = data_folder / "window.log"
        self._show = show
        self._loop = asyncio.get_running_loop()
        self._last_seen: dict[str, float] = {}

    def __enter__(self) -> None:
        self._hooks = sys.excepthook, threading.excepthook, self._loop.get_exception_handler()
        use_log(self.path)
        sys.excepthook = lambda kind, error, trace: self._report(error)
        threading.excepthook = lambda report: self._report(report.exc_value)
        self._loop.set_exception_handler(lambda loop, report: self._report(report.get("exception")))

    def __exit__(self, *_: object) -> None:
        use_log(None)
        sys.excepthook, threading.excepthook, handler = self._hooks
        self._loop.set_exception_handler(handler)

    def _report(self, error: BaseException | None) -> None:
        if error is None:
            return
        if not isinstance(error, SiwcError):
            place, now = outline(error), time.monotonic()
            # Skip repeats: showing an error from a paint causes another paint, which fails again.
            last, self._last_seen[place] = self._last_seen.get(place), now
            if last is not None and now - last < _REPEAT_SECONDS:
                return
            log_exception(error)
            error = SiwcError(Code.UNEXPECTED_ERROR, path=self.path)
        self._loop.call_soon_threadsafe(self._show, error)
