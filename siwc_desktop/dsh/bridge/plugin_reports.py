"""What the plugin last reported from inside a DSH profile: which of its optional parts run there."""

import hashlib
import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Literal

import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, read_limited, write_atomically, writing
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.base.json_text import UNREADABLE

_MAX_BYTES = 64 << 10

#: What the user loses while each part is off.
LOSSES = {
    "retries": N_("DSH uses its own retry count, and no step waits for an outage to end."),
    "images": N_("Images are not sent to the model."),
    "files": N_("The model gets only the path of an attached PDF."),
    "guard": N_("A turn goes on after a failed compaction."),
    "summaries": N_("Long sessions cannot be compacted."),
    "trigger": N_("DSH alone decides when to compact, and it does not count hidden reasoning or PDF pages."),
    "notices": N_(
        "DSH does not show what is left out of a request, and a refused message stays in the session."
    ),
    "side-calls": N_("Session titles and auto-review do not work."),
    "tasks": N_("Activity does not list this DSH's tasks, and cannot continue them."),
    "default-model": N_("This app cannot change a default model that DSH has saved."),
    "search": N_("Web search on your plan does not work."),
    "browser": N_("DSH shows neither the plan's label nor the ChatGPT page in its Settings."),
}


class PartState(StrEnum):
    ON = "on"
    OFF = "off"


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    state: PartState
    #: Why it is off, in JavaScript's words. Show it as plain text.
    reason: str | None = None


class PluginReport(msgspec.Struct, frozen=True, rename="camel"):
    version: Literal[1]
    dsh_home: str
    profile: str
    #: None if this DSH does not tell its plugins.
    dsh_version: str | None
    parts: dict[str, Part]

    @property
    def parts_off(self) -> dict[str, Part]:
        return {name: part for name, part in self.parts.items() if part.state is PartState.OFF}


def describe_loss(part_name: str) -> str:
    return tr(LOSSES[part_name]) if part_name in LOSSES else part_name


def read_report(data_folder: Path, dsh_home: Path, profile: str) -> PluginReport | None:
    """None until that profile has run with the plugin. Each start of DSH replaces a damaged report."""
    with suppress(SiwcError, *UNREADABLE):
        if data := read_limited(_path(data_folder, dsh_home, profile), _MAX_BYTES):
            return msgspec.json.decode(data, type=PluginReport)
    return None


def save_report(data_folder: Path, report: PluginReport) -> None:
    dsh_home = Path(report.dsh_home)
    if report != read_report(data_folder, dsh_home, report.profile):
        path = _path(data_folder, dsh_home, report.profile)
        with writing(path):
            make_private_folder(path.parent)
        write_atomically(path, msgspec.json.format(msgspec.json.encode(report)) + b"\n")


def _path(data_folder: Path, dsh_home: Path, profile: str) -> Path:
    """A file for each profile, so that several running DSHs need no lock."""
    place = os.path.normcase(dsh_home.resolve() / profile)
    return data_folder / "plugin-reports" / f"{hashlib.sha256(os.fsencode(place)).hexdigest()[:16]}.json"
