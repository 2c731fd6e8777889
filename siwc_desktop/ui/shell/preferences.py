"""The window's own choices: appearance, language, notifications and the tray. Each takes effect at once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from PySide6.QtWidgets import QSystemTrayIcon
from shiboken6 import isValid

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import LANGUAGES, tr
from siwc_desktop.core.settings import Appearance
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.inputs import Combo, Segmented, Switch
from siwc_desktop.ui.shell.window import Window

T = TypeVar("T")

_LANGUAGE_CHOSEN = 1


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

        events = tr("When the usage limit is reached, a sign-in ends or compaction fails.")
        closing = (
            tr("Closing the window then leaves the app running. Quit from the icon's menu.")
            if QSystemTrayIcon.isSystemTrayAvailable()
            else tr("This desktop has no tray now, so no icon appears, and closing the window quits.")
        )
        background = Group(
            tr("Notifications and tray"),
            tr("Both work only while this app is running. DSH works without it."),
        )
        background.add(
            self._switch(tr("Notifications"), events, settings.notifications, provider.set_notifications)
        )
        background.add(self._switch(tr("Tray icon"), closing, settings.tray, provider.set_tray))
        self.body.addWidget(general)
        self.body.addSpacing(8)
        self.body.addWidget(background)
        self.add_button(tr("Close"), 0, Kind.PRIMARY)

    def _choose_appearance(self, wanted: Appearance) -> None:
        async def save(value: Appearance) -> None:
            await self._window.context.provider.set_appearance(value)
            self._appearance = value

        self._save(self._looks_row, save, wanted, undo=lambda: self._looks.set_value(self._appearance))

    def _switch(self, title: str, text: str, on: bool, save: Callable[[bool], Awaitable[None]]) -> Row:
        def change(wanted: bool) -> None:
            self._save(row, save, wanted, undo=lambda: switch.setChecked(not wanted))

        switch = Switch(title, change)
        switch.setChecked(on)
        row = Row(title, text, switch)
        return row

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
