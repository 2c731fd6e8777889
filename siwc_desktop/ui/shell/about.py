"""The app's own dialogs: About, the language, and the reason why it cannot start."""

from PySide6.QtCore import qVersion
from PySide6.QtWidgets import QWidget

from siwc_desktop import APP_NAME, __version__
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import LANGUAGES, listed, tr
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog, confirm
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.inputs import Combo
from siwc_desktop.ui.kit.text import Label, Style

LICENCES = {
    "LGPL-3.0": ("Qt", "PySide6"),
    "MIT": (
        "anyio",
        "filelock",
        "h11",
        "Jeepney",
        "keyring",
        "platformdirs",
        "PyJWT",
        "PyYAML",
        "RapidFuzz",
        "truststore",
    ),
    "BSD": ("click", "httpcore", "httpx", "msgspec", "qasync", "websockets", "Zstandard"),
    "PSF-2.0": ("backports.zstd",),
    "Apache-2.0": ("aiohttp", "cryptography"),
}


async def show_about(parent: QWidget) -> None:
    dialog = Dialog(parent, APP_NAME, tr("Use your ChatGPT plan in DeepSeek Harness."), width=480)
    dialog.body.insertWidget(0, Icon("app", None, 56))
    version = tr(
        "Version {version} on Qt {qt}. Free software under the MIT licence.",
        version=__version__,
        qt=qVersion(),
    )
    dialog.body.addWidget(Label(version, Style.CAPTION))
    dialog.body.addWidget(Label(tr("Neither OpenAI nor DeepSeek makes or endorses this app."), Style.CAPTION))
    licences = Group(tr("Libraries and their licences"))
    for licence, libraries in LICENCES.items():
        licences.add(Row(licence, ", ".join(libraries)))
    dialog.body.addSpacing(4)
    dialog.body.addWidget(licences)
    dialog.add_button(tr("Close"), 0, Kind.PRIMARY)
    await dialog.ask()


async def ask_language(parent: QWidget, current: str) -> str | None:
    dialog = Dialog(
        parent, tr("Language"), tr("Errors inside DSH use it too. The command line stays in English.")
    )
    choice = Combo(tr("Language"), {"system": tr("Same as the system"), **LANGUAGES}.items())
    choice.set_value(current)
    dialog.body.addWidget(choice)
    dialog.add_button(tr("Cancel"), 0)
    dialog.add_button(tr("Apply"), 1, Kind.PRIMARY)
    return choice.value() if await dialog.ask() else None


async def may_stop_for_language(parent: QWidget, pages: list[str]) -> bool:
    text = tr("This stops the work that is running on these pages: {pages}.", pages=listed(pages))
    return await confirm(
        parent, tr("Change the language now?"), text, tr("Stop and change"), destructive=True
    )


async def show_fatal(error: SiwcError) -> None:
    dialog = Dialog(None, tr("SIWC Desktop cannot start"), f"{error.message}\n{error.next_step}")
    dialog.body.addWidget(Label(error.code, Style.CAPTION))
    dialog.add_button(tr("Close"), 0, Kind.PRIMARY)
    await dialog.ask()
