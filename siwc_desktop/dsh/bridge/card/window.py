"""Opens the window from the bridge, which has no display and no Qt of its own."""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import CONTRACT

_WAIT_SECONDS = 30
_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def window_command() -> list[str]:
    program = Path(sys.executable)
    if getattr(sys, "frozen", False):
        return [str(program.with_name(f"siwc-desktop{program.suffix}"))]
    # The bridge's own interpreter and isolation, as pip and pipx need not put a script on PATH.
    return [str(program), *(["-I"] if sys.flags.isolated else ["-E", "-P"]), "-m", "siwc_desktop.ui.main"]


async def open_window(home: Home, desktop: Mapping[str, str]) -> None:
    """Return once a window is open. `desktop` holds the variables that the bridge does not inherit."""
    environment = {
        **{name: value for name, value in os.environ.items() if name in CONTRACT.environment},
        **{name: value for name, value in desktop.items() if name in CONTRACT.desktop_environment},
        "SIWC_HOME": str(home.root),
        "SIWC_SANDBOX_URL": home.sandbox_url or "",
    }
    if sys.platform == "linux" and not any(map(environment.get, _DISPLAYS)):
        raise SiwcError(
            Code.DISPLAY_MISSING,
            tr("The window cannot open, because DSH was started without a display, as over SSH."),
            tr("Use the “siwc” command on the computer that runs DSH, or open SIWC Desktop there."),
        )
    before = _address(home)
    process = await asyncio.to_thread(_start, environment)
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_SECONDS):
            while process.returncode is None and _address(home) in (before, None):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            # A second launch ends with 0 once it has raised the first one's window.
            if not process.returncode:
                return
    raise SiwcError(Code.WINDOW_NOT_OPENED)


def _start(environment: dict[str, str]) -> subprocess.Popen[bytes]:
    try:
        process = subprocess.Popen(
            window_command(),
            cwd=Path.home(),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        raise SiwcError(Code.WINDOW_NOT_OPENED) from None
    # asyncio would kill its own subprocess with the bridge, and the window must outlive that.
    threading.Thread(target=process.wait, name="window", daemon=True).start()
    return process


def _address(home: Home) -> bytes | None:
    """Each window writes a new one when it is up."""
    return read_limited(home.accounts_folder / "window.address", 4096) or None
