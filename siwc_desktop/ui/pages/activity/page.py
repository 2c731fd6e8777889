"""Activity: what is running now, what was used, and what failed. It is followed only while it can be seen."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

from PySide6.QtGui import QHideEvent, QShowEvent

from siwc_desktop.base.codes import Action, Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.usage.reports import Overview
from siwc_desktop.diagnostics.attention import is_connected, plan_concern
from siwc_desktop.ui.kit import dialogs
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import Notice, StateView
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card
from siwc_desktop.ui.kit.inputs import Switch
from siwc_desktop.ui.kit.labels import Label, Style, ago
from siwc_desktop.ui.kit.layout import STRETCH, boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity.failures import FailuresGroup
from siwc_desktop.ui.pages.activity.now import NowGroup
from siwc_desktop.ui.pages.activity.usage import LimitRow, UsageReport
from siwc_desktop.ui.pages.base import Page

_LIVE_SECONDS = 0.25
_LEDGER_SECONDS = 0.5
#: The periods move and the ages grow, even while nothing is saved.
_REREAD_SECONDS = 60


class ActivityPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("What DSH is doing on your ChatGPT plan, and what it has used."))
        #: What is on show: None until the ledger has been read.
        self.overview: Overview | SiwcError | None = None
        self._recording = True
        self._drawn_account: object = None
        self._drawn_state: object = None
        self._live, self._ledger = TaskSlot(), TaskSlot()
        self._outdated = asyncio.Event()

        self._notices = vbox()
        self._notice_area = self.add(boxed(self._notices))
        [self._connect] = self.action_buttons(Action.HARNESS)
        self.now = self.add(NowGroup(self._connect))
        self.switch = Switch(tr("Record usage"), self._record)
        heading = hbox(
            Label(tr("Usage"), Style.STRONG, wrap=False),
            STRETCH,
            Label(tr("Record"), Style.MUTED, wrap=False),
            self.switch,
            MenuButton(tr("More usage actions"), self._menu),
            margins=(4, 0, 0, 0),
        )
        self._not_saving, self.state = Notice(), StateView()
        self._placeholder, self.report = Card(self.state), UsageReport(self.provider.clock)
        self._limit = LimitRow(self.manage_usage_button())
        parts = self._not_saving, self._placeholder, self.report, Card(self._limit)
        self.add(boxed(vbox(heading, vbox(*parts, spacing=10), spacing=4)))
        self.failures = self.add(FailuresGroup(self.action_buttons))

    def refresh(self) -> None:
        self._outdated.set()  # The report holds the accounts' labels.
        self._recording = self.provider.read_settings().record_usage
        self.switch.setChecked(self._recording)
        self.provider.read_accounts()  # Raises for a broken file.
        self._draw_account(self.provider.plan_status())
        self._draw_now()
        self._draw_usage()

    def shown(self) -> None:
        self._live.replace(self.run(self._follow_requests()))
        self._ledger.replace(self.run(self._follow_ledger()))

    def hidden(self) -> None:
        self._live.cancel()
        self._ledger.cancel()

    def showEvent(self, event: QShowEvent) -> None:
        if event.spontaneous():  # The window was restored.
            self.shown()

    def hideEvent(self, event: QHideEvent) -> None:
        if event.spontaneous():  # It was minimized.
            self.hidden()

    async def _follow_requests(self) -> None:
        while True:
            self._draw_now()
            await asyncio.sleep(_LIVE_SECONDS)

    async def _follow_ledger(self) -> None:
        while True:
            self._outdated.clear()
            stamp, due = self.provider.open_ledger().stamp(), time.monotonic() + _REREAD_SECONDS
            try:
                self.overview = await self.provider.usage_overview()
            except SiwcError as error:
                self.overview = error
            self._draw_usage()
            while not await self._is_outdated_soon() and stamp == self.provider.open_ledger().stamp():
                if time.monotonic() > due:
                    self.redraw()

    async def _is_outdated_soon(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LEDGER_SECONDS):
                await self._outdated.wait()
        return self._outdated.is_set()

    def _draw_now(self) -> None:
        self.now.draw(self.provider.running(), self.provider.clock())
        self._connect.setVisible(
            self.harness.last_status is not None and not is_connected(self.harness.last_status)
        )

    def _draw_account(self, plan: PlanStatus) -> None:
        if (state := (plan.state, plan.account and plan.account.id, plan.limited_at)) == self._drawn_account:
            if plan.limited_at:  # In place, so that its buttons keep the focus.
                self._limit_notice.detail.setText(self.limit_detail(plan))
            return
        self._drawn_account = state
        clear(self._notices)
        if plan.limited_at:
            self._limit_notice: Notice = self.limit_notice(plan)
            self._notices.addWidget(self._limit_notice)
        elif concern := plan_concern(plan):
            tone, text = Tone.WARNING if concern.urgent else Tone.INFO, tr("DSH cannot use your plan now.")
            self._notices.addWidget(Notice(tone, concern.text, text, *self.action_buttons(Action.ACCOUNT)))
        self._notice_area.setVisible(plan.problem is not None)

    def _draw_usage(self) -> None:
        read = self.overview if isinstance(self.overview, Overview) else None
        filled = read is not None and not read.empty
        if read and filled:
            self.report.draw(read)
            self.failures.draw(read.failures, self.provider.clock())
        self._limit.draw(read, self._ago)
        if not filled:
            relay.release(self.report)
            relay.release(self.failures)
        self._placeholder.setVisible(not filled)
        self.report.setVisible(filled)
        self.failures.setVisible(filled)
        # These have buttons, which must keep the focus through a redraw that changes nothing.
        state = (self._recording, filled, str(read.problem if read else self.overview), read is None)
        if state != self._drawn_state:
            self._drawn_state = state
            held = relay.release(self.state)
            self._draw_state()
            if held:
                relay.offer(self.switch)
            self._draw_not_saving(read)

    def _draw_state(self) -> None:
        if self.overview is None:
            self.state.show_loading(tr("Reading the records…"))
        elif isinstance(self.overview, SiwcError):
            lost = self.overview.code is Code.STORE_INVALID
            start_again = [Button(tr("Clear…"), lambda: self.run(self._clear()))] if lost else []
            self.show_failure(self.state, self.overview, self.reload, *start_again)
            self.state.title.setText(tr("The usage records cannot be read"))
        elif self._recording:
            text = tr("Send a message in DSH, or test a model, and it appears here.")
            self.state.show_empty("activity", tr("Waiting for the first request"), text, tone=Tone.INFO)
        else:
            text = tr(
                "Record each request's model, tokens and outcome to see what you use. "
                "The records stay on this computer, and hold no prompts or replies."
            )
            start = Button(tr("Start recording"), lambda: self._record(True), Kind.PRIMARY)
            self.state.show_empty("activity", tr("Usage is not recorded"), text, start)

    def _draw_not_saving(self, read: Overview | None) -> None:
        if read and not read.empty and not self._recording:
            text = tr("These figures leave out everything since recording was turned off.")
            self._not_saving.set(Tone.INFO, tr("Usage is not recorded"), text)
        elif read and read.problem and self._recording:
            self._not_saving.set(Tone.WARNING, read.problem.message, read.problem.next_step)
        else:
            self._not_saving.hide()
            return
        self._not_saving.show()

    def _ago(self, moment: float) -> str:
        return ago(self.provider.clock() - moment)

    def _menu(self) -> Iterator[tuple[str, Handler]]:
        yield tr("Export…"), lambda: self.run(self._export())
        yield tr("Clear…"), lambda: self.run(self._clear())

    def _record(self, on: bool) -> None:
        self.save_setting(lambda: self.provider.set_usage_recording(on))

    async def _export(self) -> None:
        title, kinds = tr("Export the usage records"), tr("Spreadsheet (*.csv)")
        if path := await dialogs.pick_save_path(self, title, "usage.csv", kinds):
            self.clear_error()
            self.toast(tr("Exporting…"))
            count = await self.provider.export_usage(path)
            self.toast(trn("Exported {count} record", "Exported {count} records", count))

    async def _clear(self) -> None:
        title = tr("Clear the usage records?")
        text = tr("Every record on this computer is deleted for good. Your plan's limits do not change.")
        if await dialogs.confirm(self, title, text, tr("Clear"), destructive=True):
            self.clear_error()
            await self.provider.clear_usage()
            self.reload()
