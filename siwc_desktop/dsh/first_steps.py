"""How far a user has come in setting DSH up.

The first paint needs only the states, so each function imports the rest, on its caller's thread.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import TYPE_CHECKING

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home

if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profiles import Profile


class StepState(Enum):
    UNKNOWN = auto()
    #: It cannot be taken before an earlier step.
    BLOCKED = auto()
    TO_DO = auto()
    #: It was done, and no longer holds.
    LAPSED = auto()
    DONE = auto()


def connection_step(home: Home, environ: Mapping[str, str]) -> tuple[StepState, list[Profile]]:
    """The step's state, and the profiles in which the plugin works. It reads files only."""
    from siwc_desktop.dsh.host.profiles import find_dsh
    from siwc_desktop.dsh.plugin.state import PluginState, plugin_status

    connected, lapsed = [], False
    with suppress(SiwcError):  # The Harness page explains what is wrong with DSH.
        for profile in find_dsh(environ).profiles():
            with suppress(SiwcError):
                state = plugin_status(home, profile).state
                lapsed |= state in (PluginState.STALE, PluginState.LINKED)
                if state is PluginState.INSTALLED:
                    connected.append(profile)
    return StepState.LAPSED if lapsed else StepState.DONE if connected else StepState.TO_DO, connected


def repair_step(connected: Sequence[Profile]) -> tuple[StepState, str | None]:
    """The step's state, and the first profile that needs it. It runs DSH, as files alone cannot tell."""
    if not connected:
        return StepState.BLOCKED, None
    from siwc_desktop.dsh.compaction.coverage import read_coverage

    for profile in connected:
        try:
            coverage = read_coverage(profile)
        except SiwcError:  # The Compaction page explains it.
            return StepState.TO_DO, profile.name
        if coverage.pending:
            return StepState.LAPSED if coverage.survey.has_bundle else StepState.TO_DO, profile.name
    return StepState.DONE, None
