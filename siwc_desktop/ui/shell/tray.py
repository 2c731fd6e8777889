"""The tray icon: the plan's state and usage, the tasks that need attention, the accounts, Open and Quit."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QRect
from PySide6.QtGui import QAction, QActionGroup, QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from siwc_desktop import APP_NAME
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.ui.kit.buttons import Handler
from siwc_desktop.ui.kit.labels import without_mnemonic
from siwc_desktop.ui.kit.painting import fill_rounded, icon_pixmap
from siwc_desktop.ui.shell.tray_state import TrayAccount, TrayState

_MESSAGE_SECONDS = 20
_MOST_TASKS = 5


class TrayActions(NamedTuple):
    open: Handler
    #: With None, it shows them all.
    show_task: Callable[[str | None], object]
    choose: Callable[[str], object]
    quit: Handler
    #: Says what is running. It is asked only when the menu opens.
    activity: Callable[[], str]


class QuitFilter(QObject):
    """With no window in view, Qt answers the system's Quit by stopping the event loop, before any clean-up.

    It sees every event of the app, so install it only while the window is hidden.
    """

    def __init__(self, on_quit: Handler) -> None:
        super().__init__()
        self._on_quit = on_quit

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is not QEvent.Type.Quit:
            return False
        event.ignore()
        self._on_quit()
        return True


class Tray:
    def __init__(self, actions: TrayActions) -> None:
        self._actions = actions
        self._state: TrayState | None = None
        self._accounts: dict[QAction, TrayAccount] = {}
        self.menu = QMenu()
        self.menu.aboutToShow.connect(lambda: self._activity.setText(actions.activity()))
        self._group = QActionGroup(self.menu)  # It makes the check marks round.
        self.icon = QSystemTrayIcon()
        self.icon.setContextMenu(self.menu)
        self.icon.activated.connect(self._clicked)

    def draw(self, state: TrayState, usage: str) -> None:
        """The menu may be open, so `usage`, which changes with each request, does not build it again."""
        if state != self._state:
            self._state = state
            self._build(state)
        self._usage.setText(usage)
        self._usage.setVisible(bool(usage))

    def close(self) -> None:
        self.icon.hide()
        self.icon.deleteLater()
        self.menu.deleteLater()

    def _build(self, state: TrayState) -> None:
        self.menu.clear()
        self._add_note(without_mnemonic(state.text))
        self._usage = self._add_note("")
        self._activity = self._add_note(self._actions.activity())
        self.menu.addSeparator()
        for task in state.tasks[:_MOST_TASKS]:
            self.menu.addAction(without_mnemonic(task.text), partial(self._actions.show_task, task.id))
        if (more := len(state.tasks) - _MOST_TASKS) > 0:
            text = trn("{count} more task", "{count} more tasks", more)
            self.menu.addAction(text, partial(self._actions.show_task, None))
        if state.tasks:
            self.menu.addSeparator()
        if state.accounts:
            self._add_note(tr("Account for new sessions"))
        self._accounts = {}
        for account in state.accounts:
            action = self.menu.addAction(without_mnemonic(account.text), partial(self._choose, account.id))
            action.setCheckable(True)
            self._accounts[self._group.addAction(action)] = account
        self._mark_active()
        self.menu.addSeparator()
        self.menu.addAction(tr("Open SIWC Desktop"), self._actions.open)
        self.menu.addAction(tr("Quit"), self._actions.quit)
        self.icon.setIcon(QIcon(tray_pixmap(urgent=state.urgent)))
        self.icon.setToolTip(f"{APP_NAME}: {state.tooltip}")
        self.icon.show()

    def _add_note(self, text: str) -> QAction:
        note = self.menu.addAction(text)
        note.setEnabled(False)
        return note

    def _clicked(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        # On macOS a click opens the menu.
        if reason is QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":
            self._actions.open()

    def _choose(self, account_id: str) -> None:
        self._mark_active()  # The mark moves only once the choice is saved.
        self._actions.choose(account_id)

    def _mark_active(self) -> None:
        for action, account in self._accounts.items():
            action.setChecked(account.active)


def tray_pixmap(*, urgent: bool) -> QPixmap:
    """The app's icon, with an exclamation mark if `urgent`."""
    pixmap = icon_pixmap("app", 64).copy()
    if urgent:
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            fill_rounded(painter, QRect(28, 28, 36, 36), 18, QColor("#ffab00"))
            fill_rounded(painter, QRect(43, 34, 6, 15), 3, QColor("black"))
            fill_rounded(painter, QRect(43, 52, 6, 6), 3, QColor("black"))
    return pixmap


async def notify(tray: Tray | None, title: str, text: str, *, urgent: bool = True) -> bool:
    """A notification on Windows and macOS. Returns whether the user clicked it.

    There it has to come from a tray icon, so with no `tray` an icon appears for as long as the message.
    """
    icon = tray.icon if tray else QSystemTrayIcon(QIcon(tray_pixmap(urgent=urgent)))
    clicked = asyncio.Event()
    connection = icon.messageClicked.connect(lambda: clicked.set())
    icon.show()
    marks = QSystemTrayIcon.MessageIcon
    icon.showMessage(title, text, marks.Warning if urgent else marks.Information)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(clicked.wait(), _MESSAGE_SECONDS)
    finally:
        QObject.disconnect(connection)
        if not tray:
            icon.hide()
    return clicked.is_set()
