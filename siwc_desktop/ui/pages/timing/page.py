"""Timing: what the recorded attempts show, followed live while the page is in view."""

import asyncio
import math
import threading
import time
from collections.abc import Iterator

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr, trn
from siwc_desktop.core.policy.declarations import TIMING, Policy
from siwc_desktop.core.timing.advice import advise
from siwc_desktop.core.timing.reader import export
from siwc_desktop.core.timing.summary import RECENT, Summary, TimingHistory
from siwc_desktop.ui.kit import dialogs
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import StateView
from siwc_desktop.ui.kit.groups import Group
from siwc_desktop.ui.kit.inputs import Combo, Switch
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.timing.advice import AdviceView
from siwc_desktop.ui.pages.timing.attempts import Attempts
from siwc_desktop.ui.pages.timing.figures import Headlines, OutcomeTable, StageTable
from siwc_desktop.ui.pages.timing.scatter import Scatter

_POLL_SECONDS = 0.5
#: The figures of the last period stay this long, so that a quick read does not flicker.
_STALE_SECONDS = 0.2
_DAY = 86_400
_PERIODS = {
    math.inf: N_("All records"),
    3600: N_("Last hour"),
    _DAY: N_("Last 24 hours"),
    7 * _DAY: N_("Last 7 days"),
    30 * _DAY: N_("Last 30 days"),
}


class TimingPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("Where each request to ChatGPT spends its time."))
        self._history = TimingHistory(self.provider.home.timing_folder)
        #: What is on show: None until the files have been read.
        self.summary: Summary | None = None
        self._policy = Policy()
        self._drawn: object = None
        self._drawn_period = self._history.period
        self._polling = TaskSlot()
        self._one_step = threading.Lock()  # A step of a cancelled poll may still be running.

        periods = ((seconds, tr(name)) for seconds, name in _PERIODS.items())
        self.period = self.add_action(Combo(tr("Period"), periods, self._choose_period))
        self.period.hide()
        self.add_action(Label(tr("Record"), Style.MUTED, wrap=False)).setContentsMargins(10, 0, 0, 0)
        self.switch = self.add_action(Switch(tr(TIMING.title), self._record))
        self.add_action(MenuButton(tr("More timing actions"), self._menu))
        self.state = self.add(StateView(), 1)
        self.state.show_loading(tr("Reading the records…"))
        self.report = self.add(ReportView(self))
        self._skipped = self.add(Label("", Style.CAPTION, optional=True))

    def refresh(self) -> None:
        settings = self.provider.read_settings()
        self._policy = settings.policy
        self.report.advice.notice(settings.policy_values)
        self.switch.setChecked(self._policy.timing)
        if self.isVisible():
            self.shown()  # Read now, without waiting for the next poll.

    def shown(self) -> None:
        self._polling.replace(self.run(self._poll()))

    def hidden(self) -> None:
        self._polling.cancel()

    def _choose_period(self, seconds: float) -> None:
        if seconds != self._history.period:
            self._history = TimingHistory(self.provider.home.timing_folder, seconds, self.provider.clock)
            self.period.set_value(seconds)
            self.shown()

    async def _poll(self) -> None:
        while True:
            await self._catch_up()
            await asyncio.sleep(_POLL_SECONDS)

    async def _catch_up(self) -> None:
        def take_step() -> bool:
            with self._one_step:
                return next(steps, False) is None

        # One long job on a thread would hold the interpreter's lock during each paint.
        steps, started = self._history.catch_up(), time.monotonic()
        try:
            while await asyncio.to_thread(take_step):
                if self._drawn_period != self._history.period and time.monotonic() - started > _STALE_SECONDS:
                    self._draw_loading()
        except SiwcError as error:
            if self._is_new(str(error)):
                self.report.hide()
                self.show_failure(self.state, error, self.reload)
        else:
            if self._is_new((self._history.summary, self._history.period, self._policy)):
                self._draw(self._history.summary, self._policy)

    def _is_new(self, content: object) -> bool:
        drawn, self._drawn = self._drawn, content
        return content != drawn

    def _draw_loading(self) -> None:
        self._drawn, self._drawn_period = None, self._history.period
        self.report.hide()
        self.state.show_loading(tr("Reading the records…"))

    def _draw(self, summary: Summary, policy: Policy) -> None:
        self._drawn_period = self._history.period
        if summary.attempts:
            self.report.draw(summary, policy)
            self.state.hide()
        else:
            self._draw_empty(policy)
        self.report.setVisible(summary.attempts > 0)
        self.period.setVisible(summary.attempts > 0 or self._history.period < math.inf)
        self._skipped.setText(_skipped_text(summary.skipped) if summary.skipped else "")
        self.summary = summary

    def _draw_empty(self, policy: Policy) -> None:
        if self._history.period < math.inf:
            everything = Button(tr("Show all records"), lambda: self._choose_period(math.inf))
            text = "" if policy.timing else tr("Recording is off.")
            self.state.show_empty("timing", tr("No attempts in this period"), text, everything)
        elif policy.timing:
            text = tr("Send a message in DSH, or test a model, and it appears here.")
            models = self.go_button("models")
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
        self.save_setting(lambda: self.provider.set_timing(on))

    async def _export(self) -> None:
        kinds = tr("Spreadsheet or JSON Lines (*.csv *.jsonl)")
        if path := await dialogs.pick_save_path(self, tr("Export the timing records"), "timing.csv", kinds):
            self.toast(tr("Exporting…"))
            count = await asyncio.to_thread(
                export, self.provider.home.timing_folder, path, self._history.since
            )
            self.toast(trn("Exported {count} record", "Exported {count} records", count))

    async def _clear(self) -> None:
        title, text = tr("Clear the timing records?"), tr("Every record is deleted. This cannot be undone.")
        if await dialogs.confirm(self, title, text, tr("Clear"), destructive=True):
            await self.provider.clear_timing()
            self._choose_period(math.inf)
            self.reload()


def _skipped_text(count: int) -> str:
    return trn(
        "{count} line was skipped: it is damaged or from a newer version.",
        "{count} lines were skipped: they are damaged or from a newer version.",
        count,
    )


class ReportView(QWidget):
    """Everything that the page shows once there are records."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.advice, self._headlines, self.attempts = AdviceView(page), Headlines(), Attempts()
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
        self.advice.draw(advise(summary.recent, policy))
        self.scatter.draw(summary.recent, policy.response_headers_timeout_ms)
        latest = tr("The latest {count:,} attempts.", count=RECENT)
        self._plot.description.setText(latest if summary.attempts > RECENT else "")
        for part in (self._headlines, self.stages, self.outcomes):
            part.draw(summary)
        self.attempts.draw(summary.recent)
