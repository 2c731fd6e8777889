"""Dialogs that are awaited. `exec()` and Qt's static dialogs nest an event loop, which blocks tasks."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from siwc_desktop import APP_NAME
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.groups import ProblemLabel
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox


async def finished(dialog: QDialog) -> int:
    """Open `dialog` and wait for its result. Cancelling the task closes it."""
    result = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if result.done() else result.set_result(code))
    dialog.open()
    try:
        return int(await result)
    finally:
        dialog.hide()


class Dialog(QDialog):
    """A title, some text, anything added to `body`, and a row of buttons."""

    def __init__(self, parent: QWidget | None, title: str, text: str = "", *, width: int = 440) -> None:
        super().__init__(parent.window() if parent else None)
        self.setWindowTitle(APP_NAME)
        self.setAccessibleName(title)
        self.title = Label(title, Style.HEADLINE)
        self.text = Label(text, optional=True)
        self.body = vbox(self.title, self.text, spacing=10)
        self._buttons = hbox(STRETCH)
        self._column = vbox(self.body, self._buttons, spacing=22, margins=(24, 22, 24, 20))
        self.setLayout(self._column)
        self._width = width

    def add_button(self, text: str, result: int, kind: Kind = Kind.SECONDARY) -> Button:
        """Escape gives result 0. Enter presses the focused button, or else the primary one."""
        button = Button(text, lambda: self.done(result), kind)
        self._buttons.addWidget(button)
        button.setDefault(kind is Kind.PRIMARY)
        return button

    def add_aside(self, widget: QWidget) -> None:
        """Put something that does not close the dialog at the other end of the buttons."""
        self._buttons.insertWidget(0, widget)

    async def ask(self) -> int:
        width = max(self._width, self._column.minimumSize().width())
        self.setMinimumWidth(width)
        self.resize(width, self._column.totalHeightForWidth(width))
        try:
            return await finished(self)
        finally:
            self.deleteLater()


async def confirm(
    parent: QWidget,
    title: str,
    text: str,
    action: str,
    *,
    destructive: bool = False,
    body: QWidget | None = None,
) -> bool:
    """Ask before `action`. `body` can show what will change."""
    dialog = Dialog(parent, title, text, width=560 if body else 440)
    if body:
        dialog.body.addWidget(body)
    cancel = dialog.add_button(tr("Cancel"), 0)
    accept = dialog.add_button(action, 1, Kind.DESTRUCTIVE if destructive else Kind.PRIMARY)
    (cancel if destructive else accept).setFocus()
    return await dialog.ask() == 1


async def choose(parent: QWidget, title: str, text: str, *choices: tuple[str, Kind]) -> int | None:
    """The index of the choice made, or None for Cancel."""
    dialog = Dialog(parent, title, text)
    dialog.add_button(tr("Cancel"), 0)
    for number, (label, kind) in enumerate(choices, 1):
        button = dialog.add_button(label, number, kind)
        if kind is Kind.PRIMARY:
            button.setFocus()
    result = await dialog.ask()
    return result - 1 if result else None


async def ask_text(
    parent: QWidget,
    title: str,
    text: str,
    action: str,
    *,
    value: str = "",
    problem: Callable[[str], str | None] = lambda value: None,
) -> str | None:
    """One line of text, or None for Cancel. It cannot be accepted while `problem` objects to it."""
    dialog = Dialog(parent, title, text)
    field, note = Field(title), ProblemLabel()
    dialog.body.addWidget(field)
    dialog.body.addWidget(note)
    dialog.add_button(tr("Cancel"), 0)
    accept = dialog.add_button(action, 1, Kind.PRIMARY)

    def check(typed: str) -> None:
        objection = problem(typed)
        note.set(objection)
        field.set_invalid(bool(objection))
        accept.setEnabled(not objection)

    field.setText(value)
    field.textChanged.connect(check)
    field.selectAll()
    field.setFocus()
    return field.text() if await dialog.ask() else None


async def pick_file(parent: QWidget, title: str, name_filter: str = "") -> Path | None:
    picker = QFileDialog(parent.window(), title, "", name_filter)
    picker.setFileMode(QFileDialog.FileMode.ExistingFile)
    return await _picked(picker)


async def pick_folder(parent: QWidget, title: str) -> Path | None:
    picker = QFileDialog(parent.window(), title)
    picker.setFileMode(QFileDialog.FileMode.Directory)
    picker.setOption(QFileDialog.Option.ShowDirsOnly)
    return await _picked(picker)


async def pick_save_path(
    parent: QWidget, title: str, suggested_name: str, name_filter: str = ""
) -> Path | None:
    picker = QFileDialog(parent.window(), title, "", name_filter)
    picker.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    picker.setDefaultSuffix(Path(suggested_name).suffix)
    picker.selectFile(suggested_name)
    return await _picked(picker)


async def _picked(picker: QFileDialog) -> Path | None:
    try:
        return Path(picker.selectedFiles()[0]) if await finished(picker) else None
    finally:
        picker.deleteLater()
