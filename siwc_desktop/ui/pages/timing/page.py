"""Timing: what the recorded attempts show, followed live while the page is in view."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.policy.declarations import TIMING, Policy
from siwc_desktop.core.timing.reader import export
from siwc_desktop.core.timing.summary import Summary, TimingHistory
from siwc_desktop.ui.kit import dialogs
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import StateView
from siwc_desktop.ui.kit.inputs import Switch
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.timing.report import ReportView, go_button

_POLL_SECONDS = 0.5


class TimingPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("Where each request to ChatGPT spends its time."))
        self._history = TimingHistory(self.provider.home.timing_folder)
        #: What is on show: None until the files have been read.
        self.summary: Summary | None = None
        self._policy = Policy()
        self._drawn: object = None
        self._follower: asyncio.Task[None] | None = None
        self._in_view = False
        self._look_now = asyncio.Event()

        self.add_action(Label(tr("Record"), Style.MUTED, wrap=False))
        self.switch = self.add_action(Switch(tr(TIMING.title), self._record))
        self.add_action(MenuButton(tr("More timing actions"), self._menu))
        self.state = self.add(StateView(), 1)
        self.state.show_loading(tr("Reading the records…"))
        self.report = self.add(ReportView(self.go))
        self._skipped = self.add(Label("", Style.CAPTION, optional=True))

    def refresh(self) -> None:
        self._policy = self.provider.settings.read().policy
        self.switch.setChecked(self._policy.timing)
        self._look_now.set()

    def shown(self) -> None:
        self._in_view = True
        if not self._follower or self._follower.done():
            self._follower = self.run(self._follow())

    def hidden(self) -> None:
        # The follower ends by itself: cancelling it could leave a step running beside the next one's.
        self._in_view = False

    async def _follow(self) -> None:
        while self._in_view:
            self._look_now.clear()
            await self._catch_up()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_now.wait(), _POLL_SECONDS)

    async def _catch_up(self) -> None:
        # A step at a time: one long job on a thread would starve the window of the interpreter.
        steps = self._history.catch_up()
        try:
            while not await asyncio.to_thread(next, steps, True):
                pass
        except SiwcError as error:
            if self._is_new(str(error)):
                self.report.hide()
                self.show_failure(self.state, error, self.reload)
        else:
            if self._is_new((self._history.summary, self._policy)):
                await self._draw(self._history.summary, self._policy)

    def _is_new(self, content: object) -> bool:
        drawn, self._drawn = self._drawn, content
        return content != drawn

    async def _draw(self, summary: Summary, policy: Policy) -> None:
        if summary.attempts:
            await self.report.draw(summary, policy)
            self.state.hide()
        else:
            self._draw_empty(policy)
        self.report.setVisible(summary.attempts > 0)
        self._skipped.setText(_skipped_text(summary.skipped) if summary.skipped else "")
        self.summary = summary

    def _draw_empty(self, policy: Policy) -> None:
        if policy.timing:
            text = tr("Send a message in DSH, or test a model, and it appears here.")
            models = go_button("models", self.go)
            self.state.show_empty("timing", tr("Waiting for the first request"), text, models, tone=Tone.INFO)
        else:
            text = tr(
                "Record each attempt's stages, size and outcome to learn why replies are slow or time out. "
                "The records stay on this computer, and hold no prompts, replies or account details."
            )
            start = Button(tr("Start recording"), lambda: self._record(True), Kind.PRIMARY)
            self.state.show_empty("timing", tr("See where the time goes"), text, start)

    def _menu(self) -> Iterator[tuple[str, Handler] | None]:
        yield tr("Export…"), lambda: self.run(self._export())
        yield tr("Clear…"), lambda: self.run(self._clear())

    def _record(self, on: bool) -> None:
        async def save() -> None:
            self.clear_error()
            try:
                await self.provider.set_timing(on)
            finally:
                self.redraw()

        self.run(save())

    async def _export(self) -> None:
        kinds = tr("Spreadsheet or JSON Lines (*.csv *.jsonl)")
        if path := await dialogs.pick_save_path(self, tr("Export the timing records"), "timing.csv", kinds):
            self.toast(tr("Exporting…"))
            count = await asyncio.to_thread(export, self.provider.home.timing_folder, path)
            self.toast(trn("Exported {count} record", "Exported {count} records", count))

    async def _clear(self) -> None:
        title, text = tr("Clear the timing records?"), tr("Every record is deleted. This cannot be undone.")
        if await dialogs.confirm(self, title, text, tr("Clear"), destructive=True):
            await self.provider.clear_timing()
            self.reload()


def _skipped_text(count: int) -> str:
    return trn(
        "{count} line was skipped: it is damaged or from a newer version.",
        "{count} lines were skipped: they are damaged or from a newer version.",
        count,
    )
