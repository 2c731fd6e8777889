"""The main menu: its entries, and what each does. The window loads it by name, after its first paint."""

import asyncio
import pkgutil
from collections.abc import Iterator

from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Handler
from siwc_desktop.ui.kit.dialogs import pick_folder
from siwc_desktop.ui.shell.about import show_about
from siwc_desktop.ui.shell.language import language_in_use
from siwc_desktop.ui.shell.preferences import show_preferences
from siwc_desktop.ui.shell.transfer import export_settings, import_settings
from siwc_desktop.ui.shell.window import Window


def entries(window: Window) -> Iterator[tuple[str, Handler] | None]:
    yield tr("Preferences…"), lambda: window.run(show_preferences(window))
    yield tr("Export settings…"), lambda: window.run(export_settings(window))
    yield tr("Import settings…"), lambda: window.run(import_settings(window))
    yield None
    yield tr("Manual"), lambda: window.run(show_manual(window))
    yield tr("Run checks"), lambda: window.go("network", lambda page: page.doctor.start())
    yield tr("Save a report…"), lambda: window.go("network", lambda page: page.doctor.save_report())
    yield None
    yield tr("Open data folder"), window.open_data_folder
    yield tr("Remove everything…"), lambda: window.run(_remove_everything(window))
    yield None
    yield tr("About SIWC Desktop"), lambda: window.run(show_about(window))
    yield tr("Quit"), window.close


async def show_manual(window: Window) -> None:
    """There is one manual window, and it keeps its place while it is closed."""
    if window.manual is None:
        from siwc_desktop.ui.manual.window import ManualWindow

        window.manual = ManualWindow(window.context.open_url, language_in_use(window.context.provider))
    window.manual.present()


async def pick_bundle(window: Window) -> None:
    if folder := await pick_folder(window, tr("Open a bundle")):
        window.open_bundle(folder)


async def _remove_everything(window: Window) -> None:
    await window.warmed.wait()
    remove = await asyncio.to_thread(pkgutil.resolve_name, f"{__package__}.reset:remove_everything")
    await remove(window)
