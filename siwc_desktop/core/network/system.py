"""The operating system's proxy setting, followed as it changes.

Reading it can take a child process, so each request only looks at a stamp: when the setting's file or
registry key was last written.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.core.network import system_formats
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.system_formats import SystemProxy

if sys.platform == "win32":
    import winreg

# A VPN or an administrator can change the setting without touching the stamp.
_RECHECK_SECONDS = 30
_READ_SECONDS = 5
_MAX_FILE_BYTES = 1024 * 1024
_GNOME_FAMILY = ("gnome", "unity", "cinnamon", "budgie", "pantheon", "mate", "deepin", "dde", "ukui")


class ProxySource(NamedTuple):
    stamp: Callable[[], object]
    #: May block.
    read: Callable[[], SystemProxy]


class SystemSetting:
    def __init__(self, source: ProxySource | None, clock: Callable[[], float] = time.monotonic) -> None:
        self._source = source
        self._clock = clock
        self._stamp: object = None
        self._read_at = 0.0
        self._known: asyncio.Task[SystemProxy | SiwcError] | None = None
        self._latest: asyncio.Task[SystemProxy | SiwcError] | None = None

    async def current(self) -> SystemProxy:
        if self._source is None:
            return SystemProxy()
        stamp = self._source.stamp()
        if self._known is None or stamp != self._stamp:
            self._stamp = stamp
            self._known = self._start_reading(self._source)
        elif self._latest and self._latest.done():
            self._known = self._latest
            if self._clock() - self._read_at > _RECHECK_SECONDS:
                self._start_reading(self._source)
        outcome = await asyncio.shield(self._known)
        if isinstance(outcome, SiwcError):
            self.forget()
            raise outcome
        return outcome

    def forget(self) -> None:
        """Make the next request read the setting again."""
        self._known = None

    async def aclose(self) -> None:
        if self._latest:
            await self._latest

    def _start_reading(self, source: ProxySource) -> asyncio.Task[SystemProxy | SiwcError]:
        self._read_at = self._clock()
        self._latest = asyncio.create_task(asyncio.to_thread(_outcome, source))
        return self._latest


def _outcome(source: ProxySource) -> SystemProxy | SiwcError:
    try:
        return source.read()
    except UnsentError as error:
        return error
    except (OSError, subprocess.TimeoutExpired, SiwcError):  # Its text may hold a password.
        return UnsentError(Code.PROXY_SETTING_UNREADABLE)


if sys.platform == "win32":
    _KEY = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"

    def platform_source() -> ProxySource | None:
        return ProxySource(_key_written_at, _read_key)

    def _key_written_at() -> int | None:
        # Reading the key reports it.
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _KEY) as key:
            return winreg.QueryInfoKey(key)[2]
        return None

    def _read_key() -> SystemProxy:
        values = {}
        with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _KEY) as key:
            values = dict(winreg.EnumValue(key, index)[:2] for index in range(winreg.QueryInfoKey(key)[1]))
        return system_formats.from_windows(values)

elif sys.platform == "darwin":

    def platform_source() -> ProxySource | None:
        preferences = Path("/Library/Preferences/SystemConfiguration/preferences.plist")
        return ProxySource(
            # The resolver's file changes whenever the Mac joins another network.
            lambda: (file_stamp(preferences), file_stamp(Path("/var/run/resolv.conf"))),
            lambda: system_formats.from_macos(_output("/usr/sbin/scutil", "--proxy")),
        )

else:

    def platform_source() -> ProxySource | None:
        desktop = os.environ.get("XDG_CURRENT_DESKTOP", "").lower()
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        if "kde" in desktop:
            return ProxySource(
                lambda: file_stamp(config / "kioslaverc"), lambda: _read_kde(config / "kioslaverc")
            )
        if any(name in desktop for name in _GNOME_FAMILY):
            stores = (config / "dconf" / "user", config / "glib-2.0" / "settings" / "keyfile")
            return ProxySource(lambda: [file_stamp(store) for store in stores], _read_gnome)
        return None


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError, ValueError):  # Reading the file reports it.
        status = path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
    return None


def _read_kde(path: Path) -> SystemProxy:
    data = read_limited(path, _MAX_FILE_BYTES) or b""
    return system_formats.from_kde(data.decode("utf-8-sig", "replace"))


def _read_gnome() -> SystemProxy:
    # conda puts its own gsettings first on PATH. That one cannot read dconf, so it reports no proxy.
    program = shutil.which("gsettings", path=os.defpath) or "gsettings"
    try:
        return system_formats.from_gnome(_output(program, "list-recursively", "org.gnome.system.proxy"))
    except FileNotFoundError:
        return SystemProxy()


def _output(*command: str) -> str:
    # A frozen build points the loader at its own libraries, which system programs must not pick up.
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_READ_SECONDS, env=environment
    )
    return done.stdout.decode(errors="replace")
