"""The dialog with the switches for notifications and the tray icon. Each takes effect at once."""

import asyncio
from collections.abc import Awaitable, Callable

from PySide6.QtWidgets import QSystemTrayIcon
from shiboken6 import isValid

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.kit.groups import Card, Row
from siwc_desktop.ui.kit.inputs import Switch
from siwc_desktop.ui.shell.window import Window


async def ask_background(window: Window) -> None:
    provider, in_order = window.context.provider, asyncio.Lock()
    settings = provider.settings.read()

    def row(title: str, text: str, on: bool, save: Callable[[bool], Awaitable[None]]) -> Row:
        async def change(wanted: bool) -> None:
            made.set_problem(None)
            try:
                async with in_order:
                    await save(wanted)
            except SiwcError as error:
                if not isValid(made):
                    raise
                switch.setChecked(not wanted)
                made.set_problem(error.in_full)
            window.notice_changes()

        switch = Switch(title, lambda wanted: window.run(change(wanted)))
        switch.setChecked(on)
        made = Row(title, text, switch)
        return made

    events = tr("When the usage limit is reached, a sign-in ends or compaction fails.")
    closing = (
        tr("Closing the window then leaves the app running. Quit from the icon's menu.")
        if QSystemTrayIcon.isSystemTrayAvailable()
        else tr("This desktop has no tray now, so no icon appears, and closing the window quits.")
    )
    text = tr("Both work only while this app is running. DSH works without it.")
    dialog = Dialog(window, tr("Notifications and tray"), text, width=480)
    dialog.body.addWidget(
        Card(
            row(tr("Notifications"), events, settings.notifies, provider.set_notifications),
            row(tr("Tray icon"), closing, settings.shows_tray, provider.set_tray),
        )
    )
    dialog.add_button(tr("Close"), 0, Kind.PRIMARY)
    await dialog.ask()
