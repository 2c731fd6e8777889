"""The window's own choices: appearance, language, notifications, the tray and the start at login."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QSystemTrayIcon
from shiboken6 import isValid

from siwc_desktop.base.autostart import Autostart
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import LANGUAGES, tr
from siwc_desktop.core.settings import Appearance, Settings
from siwc_desktop.dsh.bridge.card.window import window_command
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.kit.groups import PADDING, Group, Row
from siwc_desktop.ui.kit.inputs import Combo, Segmented, Switch
from siwc_desktop.ui.kit.layout import boxed, vbox
from siwc_desktop.ui.pages.plans import fitted
from siwc_desktop.ui.shell.window import Window

T = TypeVar("T")

_LANGUAGE_CHOSEN = 1
#: The height of the dialog's title bar, heading and button.
_FRAME = 170


async def show_preferences(window: Window) -> None:
    """A new language builds the window again, so the dialog closes for that and opens anew."""
    dialog = _Preferences(window)
    while await dialog.ask() == _LANGUAGE_CHOSEN:
        await window.change_language(dialog.language.value())
        dialog = _Preferences(window)
        dialog.language.setFocus()


class _Preferences(Dialog):
    def __init__(self, window: Window) -> None:
        provider = window.context.provider
        settings = provider.read_settings()
        super().__init__(window, tr("Preferences"), width=560)
        self._window, self._in_order = window, asyncio.Lock()

        system = tr("Same as the system")
        names: dict[Appearance, str] = {"system": system, "light": tr("Light"), "dark": tr("Dark")}
        self._appearance = settings.appearance
        self._looks = Segmented(tr("Appearance"), names.items(), self._choose_appearance)
        self._looks.set_value(self._appearance)
        self._looks_row = Row(tr("Appearance"), "", self._looks)
        self.language = Combo(
            tr("Language"),
            {"system": system, **LANGUAGES}.items(),
            lambda chosen: None if chosen == settings.language else self.done(_LANGUAGE_CHOSEN),
        )
        self.language.set_value(settings.language)
        general = Group()
        general.add(self._looks_row)
        general.add(
            Row(
                tr("Language"),
                tr("For this window, and for errors in a DSH that has no page."),
                self.language,
            )
        )

        groups = boxed(vbox(general, self._background(settings), self._notifications(settings), spacing=18))
        groups.setAccessibleName(tr("Preferences"))
        self.body.addWidget(fitted(groups, window, window.screen().availableSize().height() - _FRAME))
        self.add_button(tr("Close"), 0, Kind.PRIMARY)

    def _background(self, settings: Settings) -> Group:
        provider = self._window.context.provider
        autostart = Autostart.of(provider.home)
        group = Group(
            tr("In the background"),
            tr("The tray icon and notifications need this app to be running. DSH works without it."),
        )
        if QSystemTrayIcon.isSystemTrayAvailable():
            closing = tr("Closing the window then leaves the app running. Quit from the icon's menu.")
            starting = tr("The app starts in the tray, with no window.")
        else:
            closing = tr("This desktop has no tray now, so no icon appears, and closing the window quits.")
            starting = tr("With no tray, the window starts minimized.")
        if not autostart:
            starting = tr("Not available in the demo or a sandbox.")

        async def start_at_login(on: bool) -> None:
            assert autostart
            await asyncio.to_thread(
                partial(autostart.turn_on, window_command()) if on else autostart.turn_off
            )
            if on and isValid(tray) and not tray.isChecked():  # Or the first close of the window would quit.
                tray.click()

        async def read_system(autostart: Autostart) -> None:
            try:
                on = await asyncio.to_thread(autostart.is_on)
            except SiwcError as error:
                row.set_problem(error.in_full)
            else:
                login.setChecked(on)
                login.setEnabled(True)

        _, tray = self._add_switch(group, tr("Tray icon"), closing, settings.tray, provider.set_tray)
        row, login = self._add_switch(group, tr("Start at login"), starting, False, start_at_login)
        login.setEnabled(False)
        if autostart:
            reading = self._window.run(read_system(autostart))
            self.finished.connect(lambda: reading.cancel())
        return group

    def _notifications(self, settings: Settings) -> Group:
        provider, group = self._window.context.provider, Group()
        events = tr("When the usage limit is reached, a sign-in ends, or compaction or the cache fails.")
        _, switch = self._add_switch(
            group, tr("Notifications"), events, settings.notifications, provider.set_notifications
        )
        choices = {
            "notify_stopped": tr("Notify when a task stops"),
            "notify_needs_you": tr("Notify when a task needs you"),
            "notify_finished": tr("Notify when a long task finishes"),
        }

        async def save(field: str, on: bool) -> None:
            await provider.set_notifying(**{field: on})

        for field, title in choices.items():
            row, _ = self._add_switch(group, title, "", getattr(settings, field), partial(save, field))
            row.below.setContentsMargins(2 * PADDING, 6, PADDING, 6)
            row.setEnabled(settings.notifications)
            switch.toggled.connect(row.setEnabled)
        return group

    def _choose_appearance(self, wanted: Appearance) -> None:
        async def save(value: Appearance) -> None:
            await self._window.context.provider.set_appearance(value)
            self._appearance = value

        self._save(self._looks_row, save, wanted, undo=lambda: self._looks.set_value(self._appearance))

    def _add_switch(
        self, group: Group, title: str, text: str, on: bool, save: Callable[[bool], Awaitable[None]]
    ) -> tuple[Row, Switch]:
        def change(wanted: bool) -> None:
            self._save(row, save, wanted, undo=lambda: switch.setChecked(not wanted))

        switch = Switch(title, change)
        switch.setChecked(on)
        row = group.add(Row(title, text, switch))
        return row, switch

    def _save(
        self, row: Row, save: Callable[[T], Awaitable[None]], value: T, undo: Callable[[], None]
    ) -> None:
        async def work() -> None:
            try:
                async with self._in_order:
                    await save(value)
            except SiwcError as error:
                if not isValid(row):
                    raise
                undo()
                row.set_problem(error.in_full)
            self._window.notice_changes()

        row.set_problem(None)
        self._window.run(work())
