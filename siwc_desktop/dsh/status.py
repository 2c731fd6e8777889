"""The one status that Get started, the Harness page, `siwc dsh status` and the doctor report from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.models import Catalog
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.bridge.plugin_reports import describe_loss, read_report
from siwc_desktop.dsh.compaction.coverage import Coverage, read_coverage
from siwc_desktop.dsh.compaction.survey import running_sites
from siwc_desktop.dsh.contract import bundle_package
from siwc_desktop.dsh.host.patch_files import own_uses_of_backend
from siwc_desktop.dsh.host.process import job_pool
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile, read_profiles
from siwc_desktop.dsh.host.profiles import Cli, Dsh, Profile
from siwc_desktop.dsh.plugin.changes import plan_install, provider_id_taken
from siwc_desktop.dsh.plugin.conflicts import find_conflicts
from siwc_desktop.dsh.plugin.default_model import DefaultModel, read_default_model
from siwc_desktop.dsh.plugin.plans import Changes, Plan
from siwc_desktop.dsh.plugin.row_bundles import Origin
from siwc_desktop.dsh.plugin.state import PluginStatus, Staleness, plugin_status, require_supported
from siwc_desktop.dsh.plugin.web_search import WebSearch, read_web_search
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
    #: Reading it runs DSH, so it is known only where the plugin is installed and our backend is named.
    coverage: Coverage | None = None
    #: None where the profile has none, or cannot be read.
    default: DefaultModel | None = None
    #: Likewise.
    search: WebSearch | None = None
    #: A warning for each part of the plugin that did not load when this DSH last ran, by the part's name.
    parts_off: dict[str, SiwcError] = field(default_factory=dict)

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
        """A backend that does not load, or else a stale bundle. Having no bundle is fine."""
        return (self.coverage.fault or self.coverage.stale_note) if self.coverage else None

    @property
    def bundle_in_force(self) -> bool:
        return self.coverage is not None and self.coverage.has(PresetState.BUNDLE, PresetState.STALE)

    @property
    def in_use(self) -> bool:
        return self.state not in (ProfileState.UNREADABLE, ProfileState.NOT_INSTALLED)

    @property
    def connected(self) -> bool:
        """DSH can use the plan here, though an update may be waiting."""
        return self.plugin is not None and self.plugin.works and not self.blocker

    @property
    def search_problem(self) -> SiwcError | None:
        """Why search is set to use the plan, and may fail."""
        if not (self.search and self.search.on_plan):
            return None
        return (
            (None if self.connected else self.blocker) or self.parts_off.get("search") or self.search.problem
        )

    def default_problem(self, catalog: Catalog | None) -> SiwcError | None:
        return self.default.problem(catalog) if self.default and self.in_use else None


class DshStatus(NamedTuple):
    dsh: Dsh
    profiles: list[ProfileStatus]

    @property
    def connected(self) -> bool:
        return any(status.connected for status in self.profiles)

    @property
    def in_use(self) -> bool:
        return any(status.in_use for status in self.profiles)

    @property
    def created(self) -> list[ProfileStatus]:
        """Without the shipped profiles that DSH has not created yet."""
        return [status for status in self.profiles if status.profile.exists or status.profile.is_desktop]

    @property
    def versions(self) -> dict[Cli, str | None]:
        """Of each command. A profile that cannot be read knows none, so any other one answers."""
        known = {status.profile.cli: status.version for status in self.profiles if status.version}
        return {status.profile.cli: known.get(status.profile.cli) for status in self.profiles}

    @property
    def updates(self) -> Changes:
        stale = (status for status in self.profiles if status.state is ProfileState.STALE)
        return Changes([status.plan for status in stale if status.plan])

    @property
    def routine_updates(self) -> list[Plan]:
        """For each profile whose plugin works, but came with another version of this app."""
        return [status.plan for status in self.profiles if status.connected and status.plan]


def dsh_status(home: Home, dsh: Dsh, *, only_with_plugin: bool) -> DshStatus:
    """Each profile may run DSH, so they are read side by side."""
    snapshots = read_profiles(dsh.offered_profiles())
    wanted = [each for each in snapshots if not only_with_plugin or each.has_plugin or not each.readable]
    with job_pool() as pool:
        return DshStatus(dsh, list(pool.map(lambda files: profile_status(home, files), wanted)))


def profile_status(home: Home, files: ProfileFiles) -> ProfileStatus:
    """Writes nothing. One profile's failure is part of its status, so that it cannot hide the others."""
    profile = files.profile
    status = ProfileStatus(profile)
    try:
        status.plugin = plugin = plugin_status(home, files)
        status.removable = bool(files.our_packages)
        status.default = read_default_model(files)
        status.search = read_web_search(files)
        status.version = profile.cli.version
        status.problems = _problems(status, files)
        require_supported(status.version)
        files.manifest.require_loadable()
    except SiwcError as error:
        status.obstacle = status.blocker = error
    else:
        if status.in_use and Staleness.INCOMPLETE not in plugin.staleness:
            if files.names_our_backend:
                _add_compaction(home, status)
            status.parts_off = _parts_off(home, profile)
            if not (status.search and status.search.on_plan):
                status.parts_off.pop("search", None)  # Nothing is lost where it is not used.
        status.blocker = next(iter(status.problems), status.coverage.fault if status.coverage else None)
        _add_plan(home, status, files, plugin.state)
    # One fault, such as a broken patch file, can stop several of the steps above.
    distinct = {str(problem): problem for problem in status.problems}
    status.problems = [problem for text, problem in distinct.items() if text != str(status.obstacle)]
    return status


def profile_coverage(home: Home, profile: Profile) -> Coverage:
    """What the profile's files say, and whether the installed plugin can write summaries."""
    coverage = read_coverage(profile)
    if not coverage.has(PresetState.AUTOMATIC):
        return coverage
    differs = plugin_status(home, read_profile(profile)).differs
    return replace(coverage, summaries_off=_parts_off(home, profile).get("summaries"), plugin_differs=differs)


def _add_plan(home: Home, status: ProfileStatus, files: ProfileFiles, state: PluginState) -> None:
    try:
        # pnpm is slow to start, so it is tried only for an update, whose plan is applied as it is shown.
        plan = plan_install(home, files, replace=True, trial=state is PluginState.STALE)
        status.plan = plan if plan.steps else None
    except SiwcError as error:
        # A working plugin is meant to be used while Desktop is open.
        if not (state is PluginState.INSTALLED and error.code is Code.DESKTOP_RUNNING):
            status.obstacle = error


def _problems(status: ProfileStatus, files: ProfileFiles) -> list[SiwcError]:
    conflicts = find_conflicts(files)
    problems = [provider_id_taken(status.profile, rival) for rival in conflicts.rivals]
    if not status.in_use:
        problems += _left_without_plugin(status, files)
        problems += [] if files.patch_problems else _orphaned_uses(files)
    return [*problems, *conflicts.patch_problems]


def _left_without_plugin(status: ProfileStatus, files: ProfileFiles) -> Iterator[SiwcError]:
    """Each thing that needs the missing plugin."""
    missing = partial(SiwcError, Code.PLUGIN_MISSING)
    if status.default and status.default.origin is Origin.THIS_APP:
        yield missing(tr("New sessions start on your ChatGPT plan, which fails without the plugin."))
    if (search := status.search) and search.on_plan:
        place = {"path": search.path, "line": search.line}
        choose = tr("Install the plugin, or choose another provider in {path}, line {line}.", **place)
        cause = tr("Web search is set to use your ChatGPT plan, which fails without the plugin.")
        yield missing(cause, None if search.origin is Origin.THIS_APP else choose)
    if files.installed(bundle_package(status.profile.name)):
        yield missing(
            tr("The compaction bundle is installed without the plugin, so its backend does not load.")
        )


def _orphaned_uses(files: ProfileFiles) -> list[SiwcError]:
    uses = own_uses_of_backend(files.patch_files)
    try:
        # The home's patch can name a preset that this profile does not have, which only DSH can tell.
        sites = running_sites(files).values() if uses else ()
    except SiwcError as error:
        return [error]
    running = {(site.id, site.file.path) for site in sites if site.is_ours and site.file}
    return [
        SiwcError(
            Code.PLUGIN_MISSING, use.warning, tr("Install the plugin, or put DSH's own backend back there.")
        )
        for use in uses
        if (use.preset, use.path) in running
    ]


def _parts_off(home: Home, profile: Profile) -> dict[str, SiwcError]:
    report = read_report(home.root, profile.home, profile.name)
    # What another version of DSH lacked says nothing about this one.
    if report is None or report.dsh_version not in (None, profile.cli.version):
        return {}
    return {name: SiwcError(Code.PLUGIN_PART_OFF, loss=describe_loss(name)) for name in report.parts_off}


def _add_compaction(home: Home, status: ProfileStatus) -> None:
    try:
        status.coverage = profile_coverage(home, status.profile)
    except SiwcError as error:
        status.problems.append(error)
