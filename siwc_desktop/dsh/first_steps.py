"""How far a user has come in setting DSH up. It reads files only, so it is cheap enough for every launch."""

from collections.abc import Mapping
from contextlib import suppress

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.compaction.names import bundle_package
from siwc_desktop.dsh.host import find_dsh
from siwc_desktop.dsh.packages import installed
from siwc_desktop.dsh.plugin import PluginState, plugin_status


def finished_steps(home: Home, environ: Mapping[str, str]) -> tuple[bool, bool]:
    """Whether some profile is connected, and whether a connected one has a compaction repair installed."""
    connected = repaired = False
    with suppress(SiwcError):  # The Harness page explains what is wrong with DSH.
        for profile in find_dsh(environ).profiles():
            with suppress(SiwcError):
                if plugin_status(home, profile).state is PluginState.INSTALLED:
                    connected = True
                    repair = installed(profile, bundle_package(profile.name))
                    repaired |= repair is not None and repair.listed
    return connected, repaired
