"""The checks of DSH: its version, our plugin in its profiles, the bridge, and the compaction repair."""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, writing
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.routes import shown_way
from siwc_desktop.core.provider import Provider
from siwc_desktop.diagnostics.findings import Finding, Verdict, passed, skipped, warning, worst
from siwc_desktop.dsh.bridge.handshake import shake_hands
from siwc_desktop.dsh.compaction.coverage import read_coverage
from siwc_desktop.dsh.contract import CONTRACT
from siwc_desktop.dsh.host.manifest import require_loadable
from siwc_desktop.dsh.host.profiles import Dsh, Profile, find_dsh
from siwc_desktop.dsh.plugin.conflicts import find_conflicts
from siwc_desktop.dsh.plugin.launcher import Launcher, current_launcher, plugin_package
from siwc_desktop.dsh.plugin.state import PluginState, PluginStatus, plugin_status, require_supported


class _Installation(NamedTuple):
    dsh: Dsh
    #: The profiles that hold the plugin.
    connected: list[tuple[Profile, PluginStatus]]


class HarnessChecks:
    def __init__(self, provider: Provider, network: Network, environ: Mapping[str, str]) -> None:
        self._provider = provider
        self._network = network
        self._environ = environ

    async def version(self) -> Finding:
        return await asyncio.to_thread(self._judge_versions, await self._installation)

    async def plugin(self) -> Finding:
        connected = (await self._installation).connected
        if not connected:
            raise SiwcError(
                Code.PLUGIN_NOT_INSTALLED,
                tr("No DSH profile has the plugin, so DSH cannot use your plan yet."),
                tr("Connect DSH on the Harness page, or run “siwc dsh install”."),
            )
        problems = [await asyncio.to_thread(_plugin_problem, *each) for each in connected]
        names = ", ".join(profile.name for profile, _ in connected)
        fine = passed(tr("Installed and up to date in: {profiles}.", profiles=names))
        return worst([fine, *filter(None, problems)])

    async def bridge(self) -> Finding:
        """Starts what DSH would start, or with no plugin installed, what installing it would record."""
        try:
            recorded = {
                status.launcher for _, status in (await self._installation).connected if status.launcher
            }
        except SiwcError:
            recorded = set()
        home = self._provider.home
        with writing(home.root):
            make_private_folder(home.root)
        return worst(await asyncio.gather(*map(self._shake_hands, recorded or {current_launcher(home)})))

    async def compaction(self) -> Finding:
        connected = (await self._installation).connected
        if not connected:
            return skipped(tr("There is nothing to cover until the plugin is installed."))
        return worst([await asyncio.to_thread(_judge_coverage, profile) for profile, _ in connected])

    @cached_property
    def _installation(self) -> asyncio.Task[_Installation]:
        def look() -> _Installation:
            dsh = find_dsh(self._environ)
            found = [(profile, plugin_status(self._provider.home, profile)) for profile in dsh.profiles()]
            return _Installation(
                dsh, [each for each in found if each[1].state is not PluginState.NOT_INSTALLED]
            )

        return asyncio.create_task(asyncio.to_thread(look))

    def _judge_versions(self, installation: _Installation) -> Finding:
        package = plugin_package(current_launcher(self._provider.home))
        commands = {profile.cli for profile, _ in installation.connected} or {installation.dsh.cli}
        versions = sorted({cli.version for cli in commands})
        for version in versions:
            require_supported(package, version)
        if others := [version for version in versions if version != CONTRACT.compaction_dsh]:
            return warning(
                Code.DSH_VERSION_UNTESTED,
                tr(
                    "Chat works on DSH {version}, but the compaction repair needs exactly {exact}.",
                    version=others[0],
                    exact=CONTRACT.compaction_dsh,
                ),
                tr("Update SIWC Desktop, or go back to that version of DSH."),
            )
        return passed(tr("DSH {version} is supported.", version=versions[0]))

    async def _shake_hands(self, launcher: Launcher) -> Finding:
        try:
            theirs = (await shake_hands(launcher.command, Path(launcher.home), launcher.sandbox_url)).route
        except SiwcError as error:
            return Finding.of(error)
        try:
            ours = await self._network.route(self._provider.endpoints.api)
        except SiwcError:
            return skipped(tr("The bridge starts, but there is no working route to compare its own with."))
        if theirs != ours.way:
            return warning(
                Code.BRIDGE_ROUTE_DIFFERS,
                tr(
                    "The bridge's route is {theirs}, but this app's is {ours}.",
                    theirs=shown_way(theirs) if theirs else tr("Unknown"),
                    ours=shown_way(ours.way),
                ),
                tr("Set the route on the Network page, and update the plugin on the Harness page."),
            )
        # The trial bridge has this process's variables; the one that DSH starts has DSH's.
        advice = tr(
            "DSH takes it only if it is started with {name} set too. Otherwise enter the proxy by hand.",
            name=ours.source,
        )
        return Finding(
            Verdict.PASSED,
            tr("The bridge answers, and takes the same route: {route}.", route=shown_way(ours.way)),
            advice if ours.source.endswith("_PROXY") else "",
        )


def _about(profile: Profile, sentence: str) -> str:
    return tr("Profile {profile}: {sentence}", profile=profile.name, sentence=sentence)


def _judge_coverage(profile: Profile) -> Finding:
    coverage = read_coverage(profile)
    summary = _about(profile, coverage.summary)
    if coverage.pending:
        return warning(Code.COMPACTION_NOT_REPAIRED, summary, tr("Review the repair on the Compaction page."))
    return passed(summary)


def _plugin_problem(profile: Profile, status: PluginStatus) -> Finding | None:
    require_loadable(profile)
    rivals, patch_problems = find_conflicts(profile)
    if patch_problems:
        return Finding.of(patch_problems[0])
    if rivals:
        return Finding(
            Verdict.FAILED,
            _about(profile, tr("Another plugin, {name}, serves the same route.", name=rivals[0].name)),
            tr("The Harness page shows how to remove it."),
            Code.ROUTE_TAKEN,
        )
    if status.state is PluginState.LINKED:
        return warning(
            Code.INSTALL_LINKED,
            _about(profile, tr("The plugin is a link to a folder, so its files cannot be checked.")),
            tr("The Harness page shows how to replace it."),
        )
    if status.staleness:
        return Finding(
            Verdict.FAILED,
            _about(profile, " ".join(map(status.explain, status.staleness))),
            tr("Update the plugin on the Harness page."),
            Code.PLUGIN_STALE,
        )
    return None
