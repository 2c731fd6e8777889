"""The Usage part of the Activity page: it follows the ledger, and records, exports and clears it."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.advice import Advice, advise, recent_use
from siwc_desktop.core.usage.database import stamp
from siwc_desktop.core.usage.reports import Overview
from siwc_desktop.ui.kit import dialogs
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import Notice, StateView
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card
from siwc_desktop.ui.kit.inputs import Combo, Switch
from siwc_desktop.ui.kit.labels import Label, Style, ago
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity.spending import AdviceCard
from siwc_desktop.ui.pages.activity.usage import UsageReport
from siwc_desktop.ui.pages.activity.usage_limits import LimitRow
from siwc_desktop.ui.pages.activity.usage_reading import Reading, Selection, read
from siwc_desktop.ui.pages.base import Page

_LEDGER_SECONDS = 0.5
#: The periods move and the ages grow, even while nothing is saved.
_REREAD_SECONDS = 60
#: A new record is read only after a pause this many times as long as the last read took.
_PAUSE_FACTOR = 5
_SLOW_SECONDS = 0.2


class UsageSection(QWidget):
    """`on_read` gets each overview that was read, or None if the ledger is empty or cannot be read."""

    def __init__(self, page: Page, on_read: Callable[[Overview | None], object]) -> None:
        super().__init__()
        self._page, self._provider, self._on_read = page, page.provider, on_read
        #: What is on show: None until the ledger has been read.
        self.overview: Overview | SiwcError | None = None
        self.reading: Reading | None = None
        self.following = TaskSlot()
        #: Until the user chooses an account, the active one is shown.
        self._has_chosen = False
        self._choices: list[tuple[str | None, str]] = []
        self._recording = True
        self._drawn_state: object = None
        self._outdated = asyncio.Event()

        self.switch = Switch(tr("Record usage and tasks"), self._record)
        self.account: Combo[str | None] = Combo(tr("Account"), on_change=self._choose_account)
        heading = hbox(
            Label(tr("Usage"), Style.STRONG, wrap=False),
            self.account,
            STRETCH,
            Label(tr("Record"), Style.MUTED, wrap=False),
            self.switch,
            MenuButton(tr("More usage actions"), self._menu),
            margins=(4, 0, 0, 0),
        )
        self._not_saving, self.state = Notice(), StateView()
        self._placeholder, self.report = Card(self.state), UsageReport(self._outdated.set)
        self._limit = LimitRow(page.manage_usage_button())
        self.advice = AdviceCard(page, self.switch)
        parts = self._not_saving, self._placeholder, self.report, self.advice, Card(self._limit)
        self.setLayout(vbox(heading, vbox(*parts, spacing=10), spacing=6))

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

    def _selection(self) -> Selection:
        return self.report.selection(self.account.value())

    def _stamp(self) -> object:
        return self._provider.open_ledger().stamp(), stamp(self._provider.home.tasks_file), self._defaults()

    def _defaults(self) -> dict[str, str]:
        """Each profile's default model on the plan, as DSH was last read."""
        status = self._page.harness.last_status
        profiles = () if status is None or isinstance(status, SiwcError) else status.profiles
        return {
            each.profile.name: each.default.name
            for each in profiles
            if each.in_use and each.default and each.default.on_plan
        }

    async def _follow(self) -> None:
        while True:
            self._outdated.clear()
            seen, began = self._stamp(), time.monotonic()
            try:
                self.overview, self.reading = await self._read()
            except SiwcError as error:
                self.overview, self.reading = error, None
            self._draw()
            self._on_read(self._filled)
            self.advice.draw(await self._advise())  # After the figures, which need not wait for it.
            rested = time.monotonic() + (time.monotonic() - began) * _PAUSE_FACTOR
            while not await self._is_outdated_soon() and (time.monotonic() < rested or seen == self._stamp()):
                if time.monotonic() > began + _REREAD_SECONDS:
                    self._outdated.set()
                    self._page.redraw()

    async def _read(self) -> tuple[Overview, Reading]:
        overview = await self._provider.usage_overview()
        self._list_accounts(overview)
        selection = self._selection()
        slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self.report.show_waiting)
        if self.reading and self.reading.selection == selection:
            slow.cancel()
        try:
            return overview, await asyncio.to_thread(read, self._provider, selection)
        finally:
            slow.cancel()

    async def _advise(self) -> Advice | None:
        provider = self._provider
        if not (self._filled and self.reading):
            return None
        with suppress(SiwcError):  # The next read, or another page, reports the file.
            account = self.reading.selection.account
            used = await asyncio.to_thread(recent_use, provider.open_ledger(), provider.clock(), account)
            return advise(used, provider.read_settings(), provider.cached_catalog, self._defaults)
        return None

    def _list_accounts(self, overview: Overview) -> None:
        choices: list[tuple[str | None, str]] = [*overview.accounts.items()]
        if len(choices) != 1:
            choices.append((None, tr("All accounts")))
        keys = [key for key, _ in choices]
        self._has_chosen &= self.account.value() in keys
        if choices != self._choices:  # Or an open list would close.
            self._choices = choices
            self.account.set_choices(choices)
        shown = overview.active_account if overview.active_account in keys else keys[-1]
        if not self._has_chosen and shown != self.account.value():
            self.account.set_value(shown)

    def _choose_account(self, _: str | None) -> None:
        self._has_chosen = True
        self._outdated.set()

    async def _is_outdated_soon(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LEDGER_SECONDS):
                await self._outdated.wait()
        return self._outdated.is_set()

    def _draw(self) -> None:
        overview = self.overview if isinstance(self.overview, Overview) else None
        filled = self._filled is not None
        if self._filled and self.reading:
            self.report.draw(self._filled, self.reading)
        self._limit.draw(self.reading.limits if self.reading else (), self._ago)
        if not filled:
            relay.release(self.report)
        self._placeholder.setVisible(not filled)
        self.report.setVisible(filled)
        self.account.setVisible(filled and len(self._choices) > 1)
        # These have buttons, which must keep the focus through a redraw that changes nothing.
        state = (
            self._recording,
            filled,
            str(overview.problem if overview else self.overview),
            overview is None,
        )
        if state != self._drawn_state:
            self._drawn_state = state
            held = relay.release(self.state)
            self._draw_state()
            if held:
                relay.offer(self.switch)
            self._draw_not_saving(overview)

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
                "Record each request's model, tokens and outcome, and each task's title and folder. "
                "The records stay on this computer, those of tasks for 30 days. "
                "They hold no prompts or replies beyond a title."
            )
            start = Button(tr("Start recording"), lambda: self._record(True), Kind.PRIMARY)
            self.state.show_empty("activity", tr("Usage and tasks are not recorded"), text, start)

    def _draw_not_saving(self, overview: Overview | None) -> None:
        if overview and not overview.empty and not self._recording:
            text = tr("These figures leave out everything since recording was turned off.")
            self._not_saving.set(Tone.INFO, tr("Usage and tasks are not recorded"), text)
        elif overview and overview.problem and self._recording:
            self._not_saving.set(Tone.WARNING, overview.problem.message, overview.problem.next_step)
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
        title = tr("Clear the records of usage and tasks?")
        text = tr(
            "Every record on this computer is deleted for good, with the titles and folders of tasks. "
            "DSH keeps its sessions, and your plan's limits do not change."
        )
        if await dialogs.confirm(self._page, title, text, tr("Clear"), destructive=True):
            self._page.clear_error()
            await self._provider.clear_usage()
            self._page.reload()
