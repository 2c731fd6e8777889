"""The checks of DSH: its version, our plugin, the bridge, the default model, and compaction."""

import asyncio
from contextlib import suppress
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, writing
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.base.places import advice
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.routes import shown_way
from siwc_desktop.core.provider import Provider
from siwc_desktop.diagnostics.findings import Finding, Verdict, passed, skipped, warning, worst
from siwc_desktop.dsh.bridge.handshake import shake_hands
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.plugin.launcher import Launcher, current_launcher
from siwc_desktop.dsh.plugin.plans import about, sentence_about
from siwc_desktop.dsh.plugin.state import require_supported
from siwc_desktop.dsh.states import PresetState, ProfileState
from siwc_desktop.dsh.status import DshStatus, ProfileStatus


class HarnessChecks:
    def __init__(self, provider: Provider, network: Network, harness: Harness) -> None:
        self._provider = provider
        self._network = network
        self._harness = harness

    async def version(self) -> Finding:
        dsh, profiles = await self._status()
        commands = {status.profile.cli for status in profiles} or {dsh.cli}
        versions = sorted({await self._harness.version(cli) for cli in commands})
        for version in versions:
            require_supported(version)
        if dsh.saved.problem:
            return Finding.of(dsh.saved.problem, Verdict.WARNING)
        return passed(tr("DSH {version} is supported.", version=versions[0]))

    async def plugin(self) -> Finding:
        profiles = (await self._status()).profiles
        if not profiles:
            raise SiwcError(Code.PLUGIN_NOT_INSTALLED)
        names = ", ".join(status.profile.name for status in profiles)
        fine = passed(tr("Installed and up to date in: {profiles}.", profiles=names))
        return worst(
            [
                fine,
                *filter(None, map(_parts_off, profiles)),
                *filter(None, map(_plugin_problem, profiles)),
                *filter(None, map(_search_problem, profiles)),
            ]
        )

    async def bridge(self) -> Finding:
        """Starts what DSH would start, or with no plugin installed, what installing it would record."""
        try:
            plugins = (status.plugin for status in (await self._status()).profiles)
            recorded = {plugin.launcher for plugin in plugins if plugin and plugin.launcher}
        except SiwcError:  # The check of DSH's version reports that.
            recorded = set()
        home = self._provider.home
        with writing(home.root):
            make_private_folder(home.root)
        return worst(await asyncio.gather(*map(self._shake_hands, recorded or {current_launcher(home)})))

    async def default_model(self) -> Finding:
        profiles, catalog = (await self._status()).profiles, None
        with suppress(SiwcError):  # The account's check reports that.
            catalog = self._provider.cached_catalog()
        findings = [skipped(tr("No profile with the plugin has a default model."))]
        for status in profiles:
            if problem := status.default_problem(catalog):
                verdict = Verdict.FAILED if problem.code is Code.DEFAULT_MODEL_RETIRED else Verdict.WARNING
                findings.append(Finding.of(about(status.profile, problem), verdict))
            elif status.default:
                findings.append(passed(tr("New sessions start on {model}.", model=status.default.summary)))
        return worst(findings)

    async def compaction(self) -> Finding:
        profiles = [each for each in (await self._status()).profiles if each.connected or each.coverage]
        findings = await asyncio.gather(*map(self._compaction_in, profiles))
        return worst([skipped(tr("This is checked once the plugin works.")), *filter(None, findings)])

    async def _status(self) -> DshStatus:
        """The checks start together, so they share one read."""
        return await self._harness.status(only_with_plugin=True)

    async def _compaction_in(self, status: ProfileStatus) -> Finding | None:
        try:
            coverage = status.coverage or await self._harness.coverage(status.profile)
        except SiwcError as error:
            return Finding.of(about(status.profile, error))
        if coverage.has(PresetState.NEEDS_PLUGIN):
            return None
        if fault := coverage.fault:
            return Finding.of(about(status.profile, fault))
        if note := coverage.summaries_off or coverage.stale_note:
            return Finding.of(about(status.profile, note), Verdict.WARNING)
        return passed(sentence_about(status.profile, coverage.summary))

    async def _shake_hands(self, launcher: Launcher) -> Finding:
        try:
            theirs = (await shake_hands(launcher.command, Path(launcher.home), launcher.sandbox_url)).route
        except SiwcError as error:
            return Finding.of(error)
        try:
            ours = await self._network.route(self._provider.endpoints.api)
        except SiwcError:  # The proxy's check reports that.
            return skipped(tr("The bridge starts, but there is no working route to compare its own with."))
        if theirs != ours.way:
            return warning(
                Code.BRIDGE_ROUTE_DIFFERS,
                theirs=shown_way(theirs) if theirs else tr("Unknown"),
                ours=shown_way(ours.way),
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


def _parts_off(status: ProfileStatus) -> Finding | None:
    errors = list(status.parts_off.values())
    lines = "\n".join(sentence_about(status.profile, error.message) for error in errors)
    return warning(Code.PLUGIN_PART_OFF, lines, errors[0].next_step) if errors else None


def _search_problem(status: ProfileStatus) -> Finding | None:
    error = status.search.problem if status.search else None
    return Finding.of(about(status.profile, error), Verdict.WARNING) if error else None


def _plugin_problem(status: ProfileStatus) -> Finding | None:
    match status.state:
        case ProfileState.UNREADABLE | ProfileState.BLOCKED if error := status.blocker:
            return Finding.of(about(status.profile, error))
        case ProfileState.STALE if plugin := status.plugin:
            cause = sentence_about(status.profile, sentences(*map(plugin.explain, plugin.staleness)))
            if status.connected:
                return warning(Code.PLUGIN_STALE, cause, advice("It still works. Update it {at.UPDATE}."))
            return Finding.of(SiwcError(Code.PLUGIN_STALE, cause))
        case ProfileState.LINKED:
            return warning(
                Code.INSTALL_LINKED,
                sentence_about(
                    status.profile, tr("The plugin is a link to a folder, so its files cannot be checked.")
                ),
                advice("See how to replace it {at.DSH_STATUS}."),
            )
    return None
