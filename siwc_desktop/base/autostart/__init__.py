"""Starting the window at login. The system's own entry is the only record, so nothing can contradict it."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from siwc_desktop.base.autostart.entry import Entry, unusable
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr

if sys.platform == "win32":
    from siwc_desktop.base.autostart.windows import RunValue as SystemEntry
elif sys.platform == "darwin":
    from siwc_desktop.base.autostart.macos import LaunchAgent as SystemEntry
else:
    from siwc_desktop.base.autostart.xdg import DesktopEntry as SystemEntry

#: A login has none of a shell's variables, and Windows' entry can set none, so an option names the folder.
FOLDER_OPTION = "--data-folder"
#: Control characters, and bytes that are not text.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class _Home(Protocol):
    @property
    def root(self) -> Path: ...
    @property
    def sandbox_url(self) -> str | None: ...


class Autostart:
    """Each data folder has an entry of its own. Every method blocks, and may raise SiwcError."""

    def __init__(self, data_folder: Path) -> None:
        self._folder = data_folder
        digest = hashlib.sha256(os.fsencode(data_folder.resolve())).hexdigest()[:8]
        self._entry: Entry = SystemEntry(f"siwc-desktop-{digest}")

    @classmethod
    def of(cls, home: _Home) -> "Autostart | None":
        """None for a sandbox, the demo included: its simulator is gone at the next login."""
        return None if home.sandbox_url else cls(home.root)

    @property
    def location(self) -> str:
        return self._entry.location

    def exists(self) -> bool:
        """Whether or not it would start anything."""
        return bool(self._own_command())

    def is_on(self) -> bool:
        """False also if the system's own settings have switched it off, or its program is gone."""
        command = self._own_command()
        return bool(command) and os.access(command[0], os.X_OK) and self._entry.is_enabled()

    def turn_on(self, window_command: Sequence[str]) -> None:
        command = [*window_command, "--hidden", FOLDER_OPTION, str(self._folder)]
        # macOS runs a downloaded app from a random, temporary path until the user moves it.
        if "/AppTranslocation/" in command[0]:
            cause = tr("SIWC Desktop is running from a temporary place, which is gone at the next login.")
            raise SiwcError(Code.APP_NOT_MOVED, cause)
        if any(map(_UNWRITABLE.search, command)):
            raise unusable()
        self._entry.write(command)

    def turn_off(self) -> None:
        if self.exists():
            self._entry.delete()

    def _own_command(self) -> list[str]:
        """Empty also if someone has made the entry start something else."""
        command = self._entry.read()
        folder = command[command.index(FOLDER_OPTION) + 1] if FOLDER_OPTION in command[:-1] else ""
        is_ours = folder and "\0" not in "".join(command) and Path(folder).resolve() == self._folder.resolve()
        return command if is_ours else []
