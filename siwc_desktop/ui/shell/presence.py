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
from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.settings import Settings
from siwc_desktop.core.usage.notices import Notice, NoticeKind
from siwc_desktop.diagnostics.attention import concerns, is_connected, plan_concern
from siwc_desktop.ui.kit.tasks import Tasks, TaskSlot
from siwc_desktop.ui.shell import tray
from siwc_desktop.ui.shell.tray import QuitFilter, Tray, TrayAccount, TrayActions, TrayState
from siwc_desktop.ui.shell.window import Window

T = TypeVar("T")

_TICK_SECONDS = 1
_PROBE_TICKS = 30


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
        self._quit_filter = QuitFilter(self._quit)
        self.tray: Tray | None = None

    async def run(self) -> None:
        """Until it is cancelled."""
        unsubscribe = self._provider.subscribe(self._update)
        self._window.tray_changed.connect(self._follow_window)
        self._follow_window(self._window.in_tray)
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

    def _update(self) -> None:
        try:
            with without_waiting():
                stored = _outcome(self._provider.read_accounts)
                settings = _outcome(self._provider.read_settings)
                catalog = _outcome(self._provider.cached_catalog)
                plan = self._provider.plan_status(connected=is_connected(self._harness.last_status))
                tray_state = self._tray_state(plan, stored)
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
        )
        self._window.set_badges({area.value: concern for area, concern in found.items()})
        self._update_tray(tray_state)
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

    def _update_tray(self, state: TrayState) -> None:
        # After a hidden start, the icon is the way to the window, whatever the setting says.
        wanted = (self._settings.tray or self._window.in_tray) and QSystemTrayIcon.isSystemTrayAvailable()
        if wanted:
            self.tray = self.tray or Tray(TrayActions(self._open, self._choose, self._quit, self._activity))
            self.tray.draw(state)
        elif self.tray:
            self.tray.close()
            self.tray = None
        self._window.set_has_tray(wanted)

    def _follow_window(self, in_tray: bool) -> None:
        if app := QApplication.instance():
            (app.installEventFilter if in_tray else app.removeEventFilter)(self._quit_filter)

    def _tray_state(self, plan: PlanStatus, stored: Accounts | SiwcError) -> TrayState:
        accounts = []
        for account in stored.accounts if isinstance(stored, Accounts) else ():
            status = self._provider.account_status(account)
            text = f"{account.label} · {status.name}" if status.problem else account.label
            accounts.append(TrayAccount(account.id, text, account == plan.account))
        concern = plan_concern(plan)
        return TrayState(plan.label, bool(concern and concern.urgent), tuple(accounts))

    def _activity(self) -> str:
        processes = self._provider.running()
        if requests := sum(len(process.requests) for process in processes):
            return trn("{count} request is running", "{count} requests are running", requests)
        return tr("No request is running") if processes else tr("No connected DSH is running")

    def _open(self) -> None:
        self._window.present(None, None)

    def _quit(self) -> None:
        self._window.close()

    def _choose(self, account_id: str) -> None:
        async def choose() -> None:
            account = self._provider.read_accounts().get(account_id)
            if not self._provider.account_status(account).is_signed_in:  # Its row has the next step.
                self._window.present("account", None)
            elif self._provider.selecting_interrupts(account_id):
                self._open()
                self._window.go("account", lambda page: page.select(account))
            else:
                await self._provider.select_account(account_id)
                self._window.notice_changes()

        def failed(error: SiwcError) -> None:
            self._open()
            self._window.show_error(error)

        self._tasks.start(choose(), failed)

    # Notifications

    def _notify(self, notice: Notice) -> None:
        """Others may see the screen, so it names neither the account nor the profile."""

        async def show() -> None:
            if sys.platform == "linux":  # Its D-Bus library is installed nowhere else.
                from siwc_desktop.ui.shell.freedesktop import notify
            else:
                notify = partial(tray.notify, self.tray)
            if await notify(notice.title, notice.error.in_full):
                self._window.present(
                    "account" if notice.kind is NoticeKind.SIGN_IN_ENDED else "activity", None
                )

        if self._settings.notifications:
            self._notifications[notice.kind].replace(self._tasks.start(show(), self._window.show_error))


def _outcome(read: Callable[[], T]) -> T | SiwcError:
    try:
        return read()
    except SiwcError as error:
        return error
