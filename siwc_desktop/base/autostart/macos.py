"""macOS: a LaunchAgent, which launchd loads at the next login."""

import plistlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from siwc_desktop.base.autostart.entry import EntryFile
from siwc_desktop.base.files import write_atomically

_BUNDLE_ID = "local.siwc.desktop"


class LaunchAgent(EntryFile):
    def __init__(self, name: str) -> None:
        super().__init__(Path.home() / "Library" / "LaunchAgents" / f"local.{name}.plist")

    def read(self) -> list[str]:
        command = self._job().get("ProgramArguments")
        return list(map(str, command)) if isinstance(command, list) else []

    def is_enabled(self) -> bool:
        job = self._job()
        return bool(job.get("RunAtLoad")) and not job.get("Disabled")

    def write(self, command: list[str]) -> None:
        job = {
            "Label": self.path.stem,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "LimitLoadToSessionType": "Aqua",
            # Or launchd slows it down as a background job, and at its exit ends a DSH that it started.
            "ProcessType": "Interactive",
            "AbandonProcessGroup": True,
            # Login Items then shows the app's name and icon.
            "AssociatedBundleIdentifiers": [_BUNDLE_ID],
        }
        write_atomically(self.path, plistlib.dumps(job), 0o644)

    def _job(self) -> dict[str, Any]:
        with suppress(ValueError, ExpatError, LookupError, AttributeError):  # launchd skips it too.
            if isinstance(job := plistlib.loads(self.content()), dict):
                return job
        return {}
