"""What the app shows outside its pages: the sidebar's badges, the tray icon and notifications."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TypeVar

from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import FileBusyError, without_waiting
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.core.settings import Settings
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.core.usage.notices import Notice, NoticeKind
from siwc_desktop.core.usage.reports import Totals
from siwc_desktop.diagnostics.attention import concerns, is_connected, needing_attention
from siwc_desktop.ui.kit.tasks import Tasks, TaskSlot
from siwc_desktop.ui.shell import tray
from siwc_desktop.ui.shell.tray import QuitFilter, Tray, TrayActions
from siwc_desktop.ui.shell.tray_state import TrayState, five_hours_text, tray_state
from siwc_desktop.ui.shell.window import Window

T = TypeVar("T")

_TICK_SECONDS = 1
_PROBE_TICKS = 30
_USAGE_SECONDS = 60


class Presence:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._provider, self._harness = window.context.provider, window.context.harness
        self._tasks = Tasks()
        self._reading_dsh = TaskSlot()
        #: A newer notification replaces an older one of its kind.
        self._notifications: dict[NoticeKind, TaskSlot] = defaultdict(TaskSlot)
        self._notices = self._provider.notices()
        self._settings = Settings()
        self._hosts: set[str] | None = None
        self._dsh_tasks: list[Task] = []
        self._reading_usage = TaskSlot()
        self._usage_stamp: object = None
        #: The last five hours of one account, by its ID.
        self._usage: dict[str, Totals] = {}
        self._quit_filter = QuitFilter(self._quit)
        self.tray: Tray | None = None

    async def run(self) -> None:
        """Until it is cancelled."""
        unsubscribe = self._provider.subscribe(self._update)
        self._window.tray_changed.connect(self._follow_window)
        self._follow_window(self._window.in_tray)
        self._tasks.start(self._follow_dsh_tasks(), self._window.show_error)
        try:
            for tick in count():
                self._update()
                if tick % _PROBE_TICKS == 0:
                    self._probe_key()
                await asyncio.sleep(_TICK_SECONDS)  # A tray can come and go without a signal.
                self._read_dsh_if_unknown()
        finally:
            unsubscribe()
            self._follow_window(False)
            await self._tasks.aclose()
            if self.tray:
                self.tray.close()

    async def _follow_dsh_tasks(self) -> None:
        async for found in self._provider.tasks.follow():
            self._dsh_tasks = [] if isinstance(found, SiwcError) else found  # Activity says why.
            self._update()

    def _update(self) -> None:
        tasks = needing_attention(self._dsh_tasks, self._provider.clock())
        try:
            with without_waiting():
                stored = _outcome(self._provider.read_accounts)
                settings = _outcome(self._provider.read_settings)
                catalog = _outcome(self._provider.cached_catalog)
                plan = self._provider.plan_status(connected=is_connected(self._harness.last_status))
                accounts = stored.accounts if isinstance(stored, Accounts) else ()
                state = tray_state(plan, accounts, self._provider.account_status, tasks)
        except FileBusyError:
            return  # This runs on the event loop, so a busy file is left for the next tick.
        if isinstance(settings, Settings):  # While the file is broken, the last choices hold.
            self._settings = settings
        found = concerns(
            plan,
            stored,
            settings,
            self._harness.last_status,
            None if isinstance(catalog, SiwcError) else catalog,
            tasks,
        )
        self._window.set_badges({area.value: concern for area, concern in found.items()})
        self._update_tray(state, plan.account)
        for notice in self._notices.poll():
            self._notify(notice)

    def _probe_key(self) -> None:
        """Nothing announces a lost key or a locked keyring, and either stops the next DSH that starts.

        A key that loaded is read again only then, as some keyrings confirm each read with the user.
        """
        before, self._hosts = self._hosts, {each.id for each in self._provider.running() if each.host}
        if before is None or self._hosts - before or self._provider.store_problem:
            self._tasks.start(self._provider.probe_secret_store(), self._window.show_error)

    def _read_dsh_if_unknown(self) -> None:
        """Reading runs DSH, so the badges use what the pages have read, and read only what no page has."""

        async def read() -> None:
            with suppress(SiwcError):  # It is kept as the last status.
                await self._harness.status(only_with_plugin=True)
            self._update()

        # A flow that changes DSH has pauses between its steps, often behind a dialog.
        busy = self._reading_dsh.running or not self._harness.idle or QApplication.activeModalWidget()
        if self._harness.last_status is None and not busy:
            self._reading_dsh.replace(self._tasks.start(read(), self._window.show_error))

    # The tray

    def _update_tray(self, state: TrayState, active: Account | None) -> None:
        # After a hidden start, the icon is the way to the window, whatever the setting says.
        wanted = (self._settings.tray or self._window.in_tray) and QSystemTrayIcon.isSystemTrayAvailable()
        if wanted:
            actions = TrayActions(self._open, self._show_task, self._choose, self._quit, self._activity)
            self.tray = self.tray or Tray(actions)
            self.tray.draw(state, self._five_hours(active))
        elif self.tray:
            self.tray.close()
            self.tray = None
        self._window.set_has_tray(wanted)

    def _follow_window(self, in_tray: bool) -> None:
        if app := QApplication.instance():
            (app.installEventFilter if in_tray else app.removeEventFilter)(self._quit_filter)

    def _five_hours(self, account: Account | None) -> str:
        """What was last read for this account. A thread reads again after a change, and as time passes."""
        if account is None or not self._settings.record_usage:
            return ""
        ledger = self._provider.open_ledger()

        async def read() -> None:
            totals = await asyncio.to_thread(_outcome, partial(ledger.five_hours, account.id))
            self._usage = {} if isinstance(totals, SiwcError) else {account.id: totals}  # Activity says why.
            self._update()

        stamp = account.id, ledger.stamp(), self._provider.clock() // _USAGE_SECONDS
        if stamp != self._usage_stamp and not self._reading_usage.running:
            self._usage_stamp = stamp
            self._reading_usage.replace(self._tasks.start(read(), self._window.show_error))
        return five_hours_text(self._usage[account.id]) if account.id in self._usage else ""

    def _activity(self) -> str:
        processes = self._provider.running()
        if requests := sum(len(process.requests) for process in processes):
            return trn("{count} request is running", "{count} requests are running", requests)
        return tr("No request is running") if processes else tr("No connected DSH is running")

    def _open(self) -> None:
        self._window.present(None, None)

    def _show_task(self, task_id: str | None) -> None:
        self._open()
        self._window.go("activity", lambda page: task_id and page.show_task(task_id))

    def _quit(self) -> None:
        self._window.close()

    def _choose(self, account_id: str) -> None:
        async def choose() -> None:
            account = self._provider.read_accounts().get(account_id)
            if not self._provider.account_status(account).is_signed_in:  # Its row has the next step.
                self._window.present("account", None)
            else:
                await self._provider.select_account(account_id)
                self._window.notice_changes()

        def failed(error: SiwcError) -> None:
            self._open()
            self._window.show_error(error)

        self._tasks.start(choose(), failed)

    # Notifications

    def _notify(self, notice: Notice) -> None:
        async def show() -> None:
            if sys.platform == "linux":  # Its D-Bus library is installed nowhere else.
                from siwc_desktop.ui.shell.freedesktop import notify
            else:
                notify = partial(tray.notify, self.tray, urgent=notice.kind is not NoticeKind.TASK_FINISHED)
            if await notify(notice.title, notice.text):
                self._window.present(
                    "account" if notice.kind is NoticeKind.SIGN_IN_ENDED else "activity", None
                )

        choices = {
            NoticeKind.TASK_STOPPED: self._settings.notify_stopped,
            NoticeKind.TASK_NEEDS_YOU: self._settings.notify_needs_you,
            NoticeKind.TASK_FINISHED: self._settings.notify_finished,
        }
        if self._settings.notifications and choices.get(notice.kind, True):
            self._notifications[notice.kind].replace(self._tasks.start(show(), self._window.show_error))


def _outcome(read: Callable[[], T]) -> T | SiwcError:
    try:
        return read()
    except SiwcError as error:
        return error
