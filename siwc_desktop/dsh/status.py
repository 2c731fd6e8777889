"""The one status that Get started, the Harness page, `siwc dsh status` and the doctor report from."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.compaction.coverage import Coverage, read_coverage
from siwc_desktop.dsh.compaction.survey import running_sites
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, bundle_package
from siwc_desktop.dsh.host.manifest import require_loadable
from siwc_desktop.dsh.host.packages import installed
from siwc_desktop.dsh.host.patch_files import own_uses_of_backend
from siwc_desktop.dsh.host.process import job_pool
from siwc_desktop.dsh.host.profiles import Dsh, Profile
from siwc_desktop.dsh.plugin.changes import Plan, plan_install, provider_id_taken
from siwc_desktop.dsh.plugin.conflicts import find_conflicts
from siwc_desktop.dsh.plugin.state import PluginStatus, Staleness, plugin_status, require_supported
from siwc_desktop.dsh.states import PluginState, PresetState, ProfileState


@dataclass
class ProfileStatus:
    profile: Profile
    version: str | None = None
    #: None where the profile cannot be read.
    plugin: PluginStatus | None = None
    #: Whether it holds anything of ours to uninstall.
    removable: bool = False
    #: Why the plugin cannot be installed or updated now.
    obstacle: SiwcError | None = None
    #: What installing or updating would do, where that is possible and needed.
    plan: Plan | None = None
    #: What keeps the plugin from working, or would. The obstacle is not repeated here.
    problems: list[SiwcError] = field(default_factory=list)
    #: The first thing that keeps it from working, be that a problem or the obstacle.
    blocker: SiwcError | None = None
    #: Known only while the plugin is installed.
    coverage: Coverage | None = None

    @property
    def state(self) -> ProfileState:
        if self.plugin is None:
            return ProfileState.UNREADABLE
        if self.plugin.state is PluginState.NOT_INSTALLED:
            return ProfileState.NOT_INSTALLED
        if self.blocker:
            return ProfileState.BLOCKED
        if self.plugin.state is PluginState.STALE:
            return ProfileState.STALE
        if self.plugin.state is PluginState.LINKED:
            return ProfileState.LINKED
        return ProfileState.READY

    @property
    def compaction(self) -> SiwcError | None:
        """A preset that cannot start, or else a stale bundle. Having no bundle is fine."""
        return (self.coverage.fault or self.coverage.stale_note) if self.coverage else None

    @property
    def bundle_in_force(self) -> bool:
        return self.coverage is not None and self.coverage.has(PresetState.BUNDLE, PresetState.STALE)

    @property
    def in_use(self) -> bool:
        return self.state not in (ProfileState.UNREADABLE, ProfileState.NOT_INSTALLED)


class DshStatus(NamedTuple):
    dsh: Dsh
    profiles: list[ProfileStatus]


def dsh_status(home: Home, dsh: Dsh, *, only_with_plugin: bool) -> DshStatus:
    """Each profile may run DSH, so they are read side by side."""
    profiles = [each for each in dsh.profiles() if not only_with_plugin or _may_have_plugin(each)]
    with job_pool() as pool:
        return DshStatus(dsh, list(pool.map(lambda profile: profile_status(home, profile), profiles)))


def profile_status(home: Home, profile: Profile) -> ProfileStatus:
    """Writes nothing. One profile's failure is part of its status, so that it cannot hide the others."""
    status = ProfileStatus(profile)
    try:
        status.plugin = plugin = plugin_status(home, profile)
        status.removable = status.in_use or installed(profile, bundle_package(profile.name)) is not None
        status.version = profile.cli.version
        status.problems = _problems(status)
        require_supported(status.version)
        require_loadable(profile)
    except SiwcError as error:
        status.obstacle = status.blocker = error
    else:
        if status.in_use and Staleness.INCOMPLETE not in plugin.staleness:
            _add_compaction(status)
        status.blocker = next(iter(status.problems), status.coverage.fault if status.coverage else None)
        _add_plan(home, status, plugin.state)
    # One fault, such as a broken patch file, can stop several of the steps above.
    distinct = {str(problem): problem for problem in status.problems}
    status.problems = [problem for text, problem in distinct.items() if text != str(status.obstacle)]
    return status


def _may_have_plugin(profile: Profile) -> bool:
    try:
        return installed(profile, PLUGIN_PACKAGE) is not None
    except SiwcError:
        return True


def _add_plan(home: Home, status: ProfileStatus, state: PluginState) -> None:
    try:
        # pnpm is slow to start, so it is tried only for an update, whose plan is applied as it is shown.
        plan = plan_install(home, status.profile, replace=True, trial=state is PluginState.STALE)
        status.plan = plan if plan.steps else None
    except SiwcError as error:
        # A working plugin is meant to be used while Desktop is open.
        if not (state is PluginState.INSTALLED and error.code is Code.DESKTOP_RUNNING):
            status.obstacle = error


def _problems(status: ProfileStatus) -> list[SiwcError]:
    conflicts = find_conflicts(status.profile)
    problems = [provider_id_taken(status.profile, rival) for rival in conflicts.rivals]
    if status.removable and not status.in_use:
        problems.append(
            SiwcError(
                Code.PLUGIN_MISSING,
                tr("The compaction bundle is installed without the plugin, so its presets cannot start."),
                tr("Install the plugin, or uninstall what is left."),
            )
        )
    if not status.in_use:
        # A patch file that cannot be read is among the conflicts.
        with suppress(SiwcError):
            problems += _orphaned_uses(status.profile)
    return [*problems, *conflicts.patch_problems]


def _orphaned_uses(profile: Profile) -> list[SiwcError]:
    uses = own_uses_of_backend(profile)
    # The home's patch can name a preset that this profile does not have, which only DSH can tell.
    sites = running_sites(profile).values() if uses else ()
    running = {(site.id, site.file.path) for site in sites if site.is_ours and site.file}
    return [
        SiwcError(
            Code.PLUGIN_MISSING,
            tr(
                "{path}, line {line}, uses the plugin's compaction backend, "
                "so sessions cannot start without the plugin.",
                path=use.path,
                line=use.line,
            ),
            tr("Install the plugin, or put DSH's own backend back there."),
        )
        for use in uses
        if (use.preset, use.path) in running
    ]


def _add_compaction(status: ProfileStatus) -> None:
    try:
        status.coverage = read_coverage(status.profile)
    except SiwcError as error:
        status.problems.append(error)
