"""The main menu and the keyboard shortcuts. First paint needs neither."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence, QShortcut

from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Handler
from siwc_desktop.ui.kit.dialogs import pick_folder
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.shell.about import ask_language, show_about
from siwc_desktop.ui.shell.language import chosen_language

if TYPE_CHECKING:
    from siwc_desktop.ui.shell.window import Window


def add_shortcuts(window: Window) -> None:
    shortcuts: dict[str, Handler] = {
        "Ctrl+Q": window.close,
        "Ctrl+W": window.close,
        "Ctrl+R": lambda: window.page.reload(),
        "F5": lambda: window.page.reload(),
        "Ctrl+F": lambda: window.page.focus_search(),
        "Ctrl+O": lambda: window.run(_pick_bundle(window)),
        "F1": lambda: window.run(show_about(window)),
        "F10": lambda: window.menu.click(),
        **{f"Ctrl+{number}": partial(window.go, name) for number, name in enumerate(PAGES, 1)},
    }
    for keys, action in shortcuts.items():
        QShortcut(QKeySequence(keys), window).activated.connect(action)


def menu_entries(window: Window) -> Iterator[tuple[str, Handler] | None]:
    yield tr("Open a review bundle…"), lambda: window.run(_pick_bundle(window))
    yield tr("Open data folder"), window.open_data_folder
    yield None
    yield tr("Language…"), lambda: window.run(_choose_language(window))
    yield tr("About SIWC Desktop"), lambda: window.run(show_about(window))
    yield None
    yield tr("Quit"), window.close


async def _pick_bundle(window: Window) -> None:
    if folder := await pick_folder(window, tr("Open a review bundle")):
        window.open_bundle(folder)


async def _choose_language(window: Window) -> None:
    current = chosen_language(window.context.provider.settings)
    if (language := await ask_language(window, current)) and language != current:
        await window.change_language(language)
