"""All that the Harness page and `siwc dsh status` say about a profile. Nothing here writes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.compaction.coverage import PresetState, read_coverage
from siwc_desktop.dsh.compaction.survey import running_sites
from siwc_desktop.dsh.contract import bundle_package
from siwc_desktop.dsh.host.packages import installed
from siwc_desktop.dsh.host.patch_files import own_uses_of_backend
from siwc_desktop.dsh.host.profiles import DESKTOP_PROFILE, Cli, Profile
from siwc_desktop.dsh.plugin.changes import Operation, Plan, plan_install, route_taken
from siwc_desktop.dsh.plugin.conflicts import find_conflicts
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from siwc_desktop.dsh.plugin.state import (
    PluginState,
    PluginStatus,
    Staleness,
    plugin_status,
    require_supported,
)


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
    #: What keeps the plugin from working, or would.
    problems: list[SiwcError] = field(default_factory=list)
    #: Why long sessions cannot compact on the plan. Known only while the plugin is installed.
    compaction: SiwcError | None = None
    compaction_repaired: bool = False

    @property
    def compaction_reviewable(self) -> bool:
        """False on a DSH version for which there is no repair."""
        return self.compaction is not None and self.compaction.code is Code.COMPACTION_NOT_REPAIRED

    @property
    def in_use(self) -> bool:
        return self.plugin is not None and self.plugin.state is not PluginState.NOT_INSTALLED


def reports_on(home: Home, profiles: list[Profile]) -> list[ProfileStatus]:
    """Each may run DSH, so they are made side by side."""
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda profile: profile_status(home, profile), profiles))


def profile_status(home: Home, profile: Profile) -> ProfileStatus:
    """One profile's failure is part of its report, so that it cannot hide the others."""
    report = ProfileStatus(profile)
    try:
        report.plugin = plugin_status(home, profile)
        report.removable = report.in_use or installed(profile, bundle_package(profile.name)) is not None
        report.version = profile.cli.version
        report.problems = _problems(report)
        require_supported(plugin_package(current_launcher(home)), report.version)
        if report.in_use and Staleness.INCOMPLETE not in report.plugin.staleness:
            _add_compaction(report)
        # Only a repair is carried out as it is reported, so only that is worth the start of pnpm.
        plan = plan_install(home, profile, replace=True, trial=report.plugin.state is PluginState.STALE)
        report.plan = plan if plan.steps else None
    except SiwcError as error:
        # A working plugin is meant to be used while Desktop is open.
        working = report.plugin is not None and report.plugin.state is PluginState.INSTALLED
        if not (working and error.code is Code.DESKTOP_RUNNING):
            report.obstacle = error
    # One fault, such as a broken patch file, can stop several of the steps above.
    distinct = {str(problem): problem for problem in report.problems}
    report.problems = [problem for text, problem in distinct.items() if text != str(report.obstacle)]
    return report


def _problems(report: ProfileStatus) -> list[SiwcError]:
    conflicts = find_conflicts(report.profile)
    problems = [route_taken(report.profile, rival) for rival in conflicts.rivals]
    if report.removable and not report.in_use:
        problems.append(
            SiwcError(
                Code.PLUGIN_MISSING,
                tr("The compaction repair is installed without the plugin, so its presets cannot start."),
                tr("Install the plugin, or uninstall what is left."),
            )
        )
    if not report.in_use:
        # A patch file that cannot be read is among the conflicts.
        with suppress(SiwcError):
            problems += _orphaned_uses(report.profile)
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


def _add_compaction(report: ProfileStatus) -> None:
    try:
        coverage = read_coverage(report.profile)
    except SiwcError as error:
        report.problems.append(error)
        return
    if coverage.pending:
        report.compaction = coverage.survey.unsupported or SiwcError(
            Code.COMPACTION_NOT_REPAIRED, coverage.summary, tr("Review the repair on the Compaction page.")
        )
    else:
        report.compaction_repaired = any(preset.state is PresetState.REPAIRED for preset in coverage.presets)


def sample_reports() -> list[ProfileStatus]:
    """For the demo, which never looks for DSH."""
    cli = Cli(Path("dsh"), Path(".dsh"), {}, brings_pnpm=True)
    desktop, web = Profile(DESKTOP_PROFILE, cli), Profile("web", cli)
    return [
        ProfileStatus(
            desktop, plugin=PluginStatus(PluginState.INSTALLED), removable=True, compaction_repaired=True
        ),
        ProfileStatus(
            web, plugin=PluginStatus(PluginState.NOT_INSTALLED), plan=Plan(Operation.INSTALL, web, ())
        ),
    ]
