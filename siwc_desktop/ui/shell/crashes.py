"""Unexpected exceptions. A message can quote a token or a prompt, so only types and places are logged."""

import asyncio
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr

MAX_LOG_BYTES = 256 << 10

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
        sys.excepthook = lambda kind, error, trace: self._report(error)
        threading.excepthook = lambda report: self._report(report.exc_value)
        self._loop.set_exception_handler(lambda loop, report: self._report(report.get("exception")))

    def __exit__(self, *_: object) -> None:
        sys.excepthook, threading.excepthook, handler = self._hooks
        self._loop.set_exception_handler(handler)

    def _report(self, error: BaseException | None) -> None:
        if error is None:
            return
        if not isinstance(error, SiwcError):
            outline, now = _outline(error), time.monotonic()
            # Showing a failure to paint would paint, and so fail, again.
            last, self._last_seen[outline] = self._last_seen.get(outline), now
            if last is not None and now - last < _REPEAT_SECONDS:
                return
            self._log(outline)
            error = SiwcError(
                Code.UNEXPECTED_ERROR,
                tr("Something went wrong inside SIWC Desktop."),
                tr("Try again. If it keeps happening, report it with {path}.", path=self.path),
            )
        self._loop.call_soon_threadsafe(self._show, error)

    def _log(self, outline: str) -> None:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        with suppress(OSError):
            if self.path.exists() and self.path.stat().st_size > MAX_LOG_BYTES:
                self.path.replace(self.path.with_suffix(".log.1"))
            with self.path.open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"{stamp} version {__version__} on {sys.platform}\n{outline}\n")


def _outline(error: BaseException) -> str:
    lines: list[str] = []
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in chain:
        chain.append(cause)
        lines.append(type(cause).__qualname__)
        for frame, line in list(traceback.walk_tb(cause.__traceback__))[-30:]:
            lines.append(f"  {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_qualname}")
        cause = cause.__cause__ or cause.__context__
    return "\n".join(lines)
