"""Timing: what the recorded attempts show, followed live while the page is in view."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.policy.declarations import TIMING, Policy
from siwc_desktop.core.timing.advice import Advice, Remedy, advise
from siwc_desktop.core.timing.reader import export
from siwc_desktop.core.timing.summary import RECENT, Summary, TimingHistory
from siwc_desktop.ui.kit import dialogs
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import Notice, StateView
from siwc_desktop.ui.kit.groups import Group
from siwc_desktop.ui.kit.inputs import Switch
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.pages.timing.attempts import Attempts
from siwc_desktop.ui.pages.timing.figures import Headlines, OutcomeTable, StageTable
from siwc_desktop.ui.pages.timing.scatter import Scatter

_POLL_SECONDS = 0.5


class TimingPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("Where each request to ChatGPT spends its time."))
        self._history = TimingHistory(self.provider.home.timing_folder)
        #: What is on show: None until the files have been read.
        self.summary: Summary | None = None
        self._policy = Policy()
        self._drawn: object = None
        self._polling = TaskSlot()
        self._one_step = threading.Lock()  # A step of a cancelled poll may still be running.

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
        if self.isVisible():
            self.shown()  # Read now, without waiting for the next poll.

    def shown(self) -> None:
        self._polling.replace(self.run(self._poll()))

    def hidden(self) -> None:
        self._polling.cancel()

    async def _poll(self) -> None:
        while True:
            await self._catch_up()
            await asyncio.sleep(_POLL_SECONDS)

    async def _catch_up(self) -> None:
        def take_step() -> bool:
            with self._one_step:
                return next(steps, False) is None

        # One long job on a thread would hold the interpreter's lock during each paint.
        steps = self._history.catch_up()
        try:
            while await asyncio.to_thread(take_step):
                pass
        except SiwcError as error:
            if self._is_new(str(error)):
                self.report.hide()
                self.show_failure(self.state, error, self.reload)
        else:
            if self._is_new((self._history.summary, self._policy)):
                self._draw(self._history.summary, self._policy)

    def _is_new(self, content: object) -> bool:
        drawn, self._drawn = self._drawn, content
        return content != drawn

    def _draw(self, summary: Summary, policy: Policy) -> None:
        if summary.attempts:
            self.report.draw(summary, policy)
            self.state.hide()
        else:
            self._draw_empty(policy)
        self.report.setVisible(summary.attempts > 0)
        self._skipped.setText(_skipped_text(summary.skipped) if summary.skipped else "")
        self.summary = summary

    def _draw_empty(self, policy: Policy) -> None:
        if policy.timing:
            text = tr("Send a message in DSH, or test a model, and it appears here.")
            models = _go_button("models", self.go)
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


_REMEDY_PAGES = {Remedy.COMPACT: "compaction", Remedy.CHECK_NETWORK: "network", Remedy.RAISE_LIMIT: "policy"}


def _go_button(page: str, go: Callable[[str], object]) -> Button:
    return Button(tr("Go to {page}", page=tr(PAGES[page].title)), partial(go, page))


class ReportView(QWidget):
    """Everything that the page shows once there are records."""

    def __init__(self, go: Callable[[str], object]) -> None:
        super().__init__()
        self._go = go
        self.advice, self._headlines, self.attempts = Notice(), Headlines(), Attempts()
        self._plot = Group(tr("Time to headers by request size"))
        stages, outcomes = Group(tr("Stages")), Group(tr("Outcomes"))
        self.scatter = self._plot.add(Scatter())
        self.stages = stages.add(StageTable())
        self.outcomes = outcomes.add(OutcomeTable())
        self.setLayout(
            vbox(self.advice, self._headlines, self.attempts, self._plot, stages, outcomes, spacing=22)
        )
        self.hide()

    def draw(self, summary: Summary, policy: Policy) -> None:
        self._draw_advice(advise(summary.recent, policy))
        self.scatter.draw(summary.recent, policy.response_headers_timeout_ms)
        latest = tr("The latest {count:,} attempts.", count=RECENT)
        self._plot.description.setText(latest if summary.attempts > RECENT else "")
        for part in (self._headlines, self.stages, self.outcomes):
            part.draw(summary)
        self.attempts.draw(summary.recent)

    def _draw_advice(self, advice: Advice | None) -> None:
        self.advice.setVisible(advice is not None)
        if advice and advice.sentence != self.advice.text.text():
            steps = [_go_button(_REMEDY_PAGES[advice.remedy], self._go)] if advice.remedy else []
            self.advice.set(Tone.INFO, "", advice.sentence, *steps)
