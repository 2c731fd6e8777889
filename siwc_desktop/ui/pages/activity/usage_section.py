"""The Usage part of the Activity page: it follows the ledger, and records, exports and clears it."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.usage.reports import Overview
from siwc_desktop.ui.kit import dialogs
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import Notice, StateView
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card
from siwc_desktop.ui.kit.inputs import Switch
from siwc_desktop.ui.kit.labels import Label, Style, ago
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity.usage import LimitRow, UsageReport
from siwc_desktop.ui.pages.base import Page

_LEDGER_SECONDS = 0.5
#: The periods move and the ages grow, even while nothing is saved.
_REREAD_SECONDS = 60


class UsageSection(QWidget):
    """`on_read` gets each overview that was read, or None if the ledger is empty or cannot be read."""

    def __init__(self, page: Page, on_read: Callable[[Overview | None], object]) -> None:
        super().__init__()
        self._page, self._provider, self._on_read = page, page.provider, on_read
        #: What is on show: None until the ledger has been read.
        self.overview: Overview | SiwcError | None = None
        self.following = TaskSlot()
        self._recording = True
        self._drawn_state: object = None
        self._outdated = asyncio.Event()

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
        self._placeholder, self.report = Card(self.state), UsageReport(self._provider.clock)
        self._limit = LimitRow(page.manage_usage_button())
        parts = self._not_saving, self._placeholder, self.report, Card(self._limit)
        self.setLayout(vbox(heading, vbox(*parts, spacing=10), spacing=4))

    def refresh(self) -> None:
        self._outdated.set()  # The report holds the accounts' labels.
        self._recording = self._provider.read_settings().record_usage
        self.switch.setChecked(self._recording)
        self._draw()

    def start(self) -> None:
        self.following.replace(self._page.run(self._follow()))

    def stop(self) -> None:
        self.following.cancel()

    @property
    def _filled(self) -> Overview | None:
        return self.overview if isinstance(self.overview, Overview) and not self.overview.empty else None

    async def _follow(self) -> None:
        while True:
            self._outdated.clear()
            stamp, due = self._provider.open_ledger().stamp(), time.monotonic() + _REREAD_SECONDS
            try:
                self.overview = await self._provider.usage_overview()
            except SiwcError as error:
                self.overview = error
            self._draw()
            self._on_read(self._filled)
            while not await self._is_outdated_soon() and stamp == self._provider.open_ledger().stamp():
                if time.monotonic() > due:
                    self._page.redraw()

    async def _is_outdated_soon(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LEDGER_SECONDS):
                await self._outdated.wait()
        return self._outdated.is_set()

    def _draw(self) -> None:
        read = self.overview if isinstance(self.overview, Overview) else None
        filled = self._filled is not None
        if self._filled:
            self.report.draw(self._filled)
        self._limit.draw(read, self._ago)
        if not filled:
            relay.release(self.report)
        self._placeholder.setVisible(not filled)
        self.report.setVisible(filled)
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
            start_again = [Button(tr("Clear…"), lambda: self._page.run(self._clear()))] if lost else []
            self._page.show_failure(self.state, self.overview, self._page.reload, *start_again)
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
        return ago(self._provider.clock() - moment)

    def _menu(self) -> Iterator[tuple[str, Handler]]:
        yield tr("Export…"), lambda: self._page.run(self._export())
        yield tr("Clear…"), lambda: self._page.run(self._clear())

    def _record(self, on: bool) -> None:
        self._page.save_setting(lambda: self._provider.set_usage_recording(on))

    async def _export(self) -> None:
        title, kinds = tr("Export the usage records"), tr("Spreadsheet (*.csv)")
        if path := await dialogs.pick_save_path(self._page, title, "usage.csv", kinds):
            self._page.clear_error()
            self._page.toast(tr("Exporting…"))
            count = await self._provider.export_usage(path)
            self._page.toast(trn("Exported {count} record", "Exported {count} records", count))

    async def _clear(self) -> None:
        title = tr("Clear the usage records?")
        text = tr("Every record on this computer is deleted for good. Your plan's limits do not change.")
        if await dialogs.confirm(self._page, title, text, tr("Clear"), destructive=True):
            self._page.clear_error()
            await self._provider.clear_usage()
            self._page.reload()
