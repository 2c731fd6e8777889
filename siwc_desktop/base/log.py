"""The log of bugs and of errors that nobody is shown.

A message can quote a token or a prompt, so only types and places go in.
"""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from siwc_desktop import __version__

MAX_LOG_BYTES = 256 << 10

_path: Path | None = None


def use_log(path: Path | None) -> None:
    """The window and the bridge each have one. A command has none."""
    global _path
    _path = path


@contextmanager
def logged(*kinds: type[Exception]) -> Iterator[None]:
    """Like `suppress`, for a failure that must not stop the work, and that nothing else reports."""
    try:
        yield
    except kinds as error:
        log_exception(error)


def log_exception(error: BaseException) -> None:
    """This never fails. A full log replaces the one before it."""
    if (path := _path) is None:
        return
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    with suppress(OSError):  # There is nowhere left to report it.
        if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
            path.replace(path.with_suffix(".log.1"))
        with path.open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"{stamp} version {__version__} on {sys.platform}\n{outline(error)}\n")


def outline(error: BaseException) -> str:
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
