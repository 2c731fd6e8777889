"""The app's own dialogs: About, the question before a change of language, and why it cannot start."""

from PySide6.QtCore import Qt, qVersion
from PySide6.QtWidgets import QGridLayout, QWidget

from siwc_desktop import APP_NAME, __version__
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog, confirm
from siwc_desktop.ui.kit.groups import Group, padded
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.labels import Label, Style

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
    independent = tr("Neither OpenAI nor DeepSeek makes or endorses this app.")
    dialog.body.addWidget(Label(f"{version}\n{independent}", Style.CAPTION))
    table = QGridLayout()
    table.setHorizontalSpacing(16)
    table.setColumnStretch(1, 1)
    for row, (licence, libraries) in enumerate(LICENCES.items()):
        table.addWidget(Label(licence, wrap=False), row, 0, Qt.AlignmentFlag.AlignTop)
        table.addWidget(Label(", ".join(libraries), Style.MUTED), row, 1)
    licences = Group(tr("Libraries and their licences"))
    licences.add(padded(table))
    dialog.body.addSpacing(4)
    dialog.body.addWidget(licences)
    dialog.add_button(tr("Close"), 0, Kind.PRIMARY)
    await dialog.ask()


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
