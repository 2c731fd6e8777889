"""Whether a profile holds the provider plugin, and whether that copy still fits this app."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import (
    CONTRACT,
    PATCH,
    PLUGIN_PACKAGE,
)
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.discovery import precedence
from siwc_desktop.dsh.host.manifest import Installed
from siwc_desktop.dsh.host.profile_files import ProfileFiles
from siwc_desktop.dsh.plugin.launcher import Launcher, current_launcher, plugin_package, recorded_launcher
from siwc_desktop.dsh.states import PluginState


class Staleness(StrEnum):
    INCOMPLETE = "incomplete"
    COMMAND_MISSING = "command-missing"
    COMMAND_DIFFERS = "command-differs"
    DATA_FOLDER_DIFFERS = "data-folder-differs"
    SANDBOX_DIFFERS = "sandbox-differs"
    PLUGIN_DIFFERS = "plugin-differs"
    ARCHIVE_MISSING = "archive-missing"


_EXPLANATIONS = {
    Staleness.INCOMPLETE: N_("The plugin is switched off or incomplete, so DSH does not load it."),
    Staleness.COMMAND_MISSING: N_("DSH is set to start {command}, which no longer exists."),
    Staleness.COMMAND_DIFFERS: N_("DSH starts another copy of SIWC Desktop: {command}."),
    Staleness.DATA_FOLDER_DIFFERS: N_("DSH takes its accounts and settings from another folder: {home}."),
    Staleness.SANDBOX_DIFFERS: N_("DSH sends its requests to {destination}, and this app does not."),
    Staleness.PLUGIN_DIFFERS: N_("The plugin is not the one that came with this version of SIWC Desktop."),
    Staleness.ARCHIVE_MISSING: N_(
        "An archive of the plugin or its bundles is gone, which can make DSH's plugin manager fail."
    ),
}


class PluginStatus(NamedTuple):
    state: PluginState
    installed: Installed | None = None
    #: What DSH starts.
    launcher: Launcher | None = None
    staleness: tuple[Staleness, ...] = ()

    @property
    def works(self) -> bool:
        """The plugin of an earlier version keeps working, as it starts this version's bridge."""
        harmless = {Staleness.PLUGIN_DIFFERS, Staleness.ARCHIVE_MISSING}
        return self.state is not PluginState.NOT_INSTALLED and harmless.issuperset(self.staleness)

    @property
    def differs(self) -> bool:
        return Staleness.PLUGIN_DIFFERS in self.staleness

    def explain(self, staleness: Staleness) -> str:
        if self.launcher is None:
            return tr(_EXPLANATIONS[staleness])
        command, home, sandbox_url = msgspec.structs.astuple(self.launcher)
        return tr(
            _EXPLANATIONS[staleness], command=command[0], home=home, destination=sandbox_url or "OpenAI"
        )


def plugin_status(home: Home, files: ProfileFiles) -> PluginStatus:
    found = files.installed(PLUGIN_PACKAGE)
    if found is None:
        return PluginStatus(PluginState.NOT_INSTALLED)
    if found.linked:
        return PluginStatus(PluginState.LINKED, found)
    recorded, wanted = recorded_launcher(found.files), current_launcher(home)
    faults = {
        Staleness.INCOMPLETE: not found.listed or recorded is None,
        Staleness.ARCHIVE_MISSING: found.archive_missing or bool(to_repack(files, files.own_bundles)),
    }
    if recorded:
        command_exists = Path(recorded.command[0]).is_file()
        as_shipped = {**plugin_package(wanted).files, PATCH: found.files[PATCH]}
        faults |= {
            Staleness.COMMAND_MISSING: not command_exists,
            Staleness.COMMAND_DIFFERS: command_exists and recorded.command != wanted.command,
            Staleness.DATA_FOLDER_DIFFERS: Path(recorded.home).resolve() != home.root.resolve(),
            Staleness.SANDBOX_DIFFERS: recorded.sandbox_url != wanted.sandbox_url,
            Staleness.PLUGIN_DIFFERS: found.files != as_shipped,
        }
    staleness = tuple(each for each in Staleness if faults.get(each))
    return PluginStatus(PluginState.STALE if staleness else PluginState.INSTALLED, found, recorded, staleness)


def to_repack(files: ProfileFiles, names: Iterable[str]) -> tuple[Package, ...]:
    """Each of `names` as it is installed, if its archive is gone."""
    return tuple(
        Package(name, found.files)
        for name in names
        if (found := files.installed(name)) and found.archive_missing and not found.linked and found.files
    )


def require_supported(dsh_version: str) -> None:
    """Chat has no newest version, because DSH Desktop updates itself."""
    if precedence(dsh_version) < precedence(CONTRACT.oldest_dsh):
        raise SiwcError(Code.DSH_VERSION_UNSUPPORTED, version=dsh_version, oldest=CONTRACT.oldest_dsh)
