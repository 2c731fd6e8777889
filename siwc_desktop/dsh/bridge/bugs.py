"""Logs the bridge's unexpected exceptions, because the plugin discards standard error."""

import asyncio
import sys
import threading
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.log import log_exception, use_log


def log_bugs(data_folder: Path) -> None:
    """Also those that nothing catches. The hooks stay, as closing the provider can fail too."""

    def note(error: BaseException | None) -> None:
        if error is not None:
            log_exception(error)

    use_log(data_folder / "bridge.log")
    asyncio.get_running_loop().set_exception_handler(lambda _, context: note(context.get("exception")))
    threading.excepthook = lambda escaped: note(escaped.exc_value)
    sys.excepthook = lambda _kind, error, _traceback: note(error)


def bug_error(error: Exception) -> SiwcError:
    """Log it, and give the error to show in its place."""
    log_exception(error)
    # DSH may upload this text. An exception's message can quote a prompt, and a full path names the user.
    return SiwcError(Code.BRIDGE_INTERNAL_ERROR, kind=type(error).__name__)
