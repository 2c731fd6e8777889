"""Shows the bridge's DSH to the other processes, with what its plugin reports."""

import asyncio

from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.base.log import logged
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.live import Host
from siwc_desktop.dsh.bridge.plugin_reports import PluginReport, save_report
from siwc_desktop.dsh.bridge.protocol import Report
from siwc_desktop.dsh.restarts import KEPT, RELOADED, Restart, app_stamp, stamps


class Announcer:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._loaded: dict[str, str] = {}
        self._last: Report | None = None
        self._saving: asyncio.Task[None] | None = None

    def show(self) -> None:
        """The profile is not known until the plugin reports it."""
        self._loaded = {Restart.APP.value: app_stamp()}
        self._provider.announce_host(Host(loaded=self._loaded))

    def hear(self, report: Report) -> None:
        place, last, self._last = (report.dsh_home, report.profile), self._last, report
        if last is None:
            self._loaded = self._loaded | stamps(*place, KEPT, report.loaded_at)
        if last is None or report.composed_at != last.composed_at:
            self._loaded = self._loaded | stamps(*place, RELOADED, report.composed_at)
        self._provider.announce_host(
            Host(
                report.profile, report.dsh_version, report.dsh_home, self._loaded, report.orders, report.port
            )
        )
        # The first report repeats what an earlier bridge was told.
        failure = report.summary_failure
        is_news = last is not None and failure != last.summary_failure
        if failure and is_news:
            code = explain(failure.code).code
            self._provider.note_summary_failure(failure.session_id, failure.model, code, final=failure.final)
        self._saving = asyncio.create_task(self._save(report, after=self._saving))

    async def aclose(self) -> None:
        if self._saving:
            await self._saving

    async def _save(self, report: Report, after: asyncio.Task[None] | None) -> None:
        if after:
            await after
        if report.dsh_home and report.profile:
            saved = PluginReport(1, report.dsh_home, report.profile, report.dsh_version, report.parts)
            with logged(SiwcError):  # A full disk must not end chat.
                await asyncio.to_thread(save_report, self._provider.home.root, saved)
