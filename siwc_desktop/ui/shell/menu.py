"""The main menu: its entries, and what each does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Handler, MenuButton
from siwc_desktop.ui.kit.dialogs import pick_folder
from siwc_desktop.ui.shell.about import ask_language, show_about
from siwc_desktop.ui.shell.language import chosen_language

if TYPE_CHECKING:
    from collections.abc import Iterator

    from siwc_desktop.ui.shell.window import Window


def main_menu(window: Window) -> MenuButton:
    return MenuButton(tr("Main menu"), lambda: _entries(window), "menu")


def _entries(window: Window) -> Iterator[tuple[str, Handler] | None]:
    yield tr("Open a review bundle…"), lambda: window.run(pick_bundle(window))
    yield tr("Open data folder"), window.open_data_folder
    yield None
    yield tr("Language…"), lambda: window.run(_choose_language(window))
    yield tr("About SIWC Desktop"), lambda: window.run(show_about(window))
    yield None
    yield tr("Quit"), window.close


async def pick_bundle(window: Window) -> None:
    if folder := await pick_folder(window, tr("Open a review bundle")):
        window.open_bundle(folder)


async def _choose_language(window: Window) -> None:
    current = chosen_language(window.context.provider.settings)
    if (language := await ask_language(window, current)) and language != current:
        await window.change_language(language)
