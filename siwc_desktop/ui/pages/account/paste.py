"""Takes the address that a sign-in ends on, from a browser that cannot reach this computer."""

from collections.abc import Callable

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import PADDING, ProblemLabel
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import hbox, vbox


class PasteForm(QWidget):
    def __init__(self, paste: Callable[[str], None]) -> None:
        super().__init__()
        self._paste = paste
        self._field = Field(tr("Address from the browser"))
        self._field.setPlaceholderText("http://127.0.0.1:…/auth/callback?code=…")
        self._field.textChanged.connect(self._edited)
        self._field.returnPressed.connect(self._submit)
        self._finish = Button(tr("Finish sign-in"), self._submit)
        self._finish.setEnabled(False)
        self._problem = ProblemLabel()
        words = vbox(
            Label(tr("Browser on another computer?")),
            Label(
                tr("It ends on a page that cannot be reached. Paste that page's address here."), Style.CAPTION
            ),
            spacing=2,
        )
        self.setLayout(
            vbox(words, hbox(self._field, self._finish), self._problem, margins=(PADDING, 12, PADDING, 14))
        )

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            relay.release(self)

    def _edited(self, text: str) -> None:
        self._finish.setEnabled(bool(text.strip()))
        self._field.set_invalid(False)
        self._problem.set(None)

    def _submit(self) -> None:
        try:
            if self._finish.isEnabled():
                self._paste(self._field.text())
        except SiwcError as error:
            self._problem.set(error.in_full)
            self._field.set_invalid(True)
            self._field.setFocus()
            self._field.selectAll()  # The next paste replaces it.
            announce(self, error.message)
