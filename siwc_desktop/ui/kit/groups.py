"""Rows in rounded cards: what most of every page is made of."""

from typing import TypeVar

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QLayout, QWidget

from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.painting import CARD_RADIUS, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import Tone, colors

W = TypeVar("W", bound=QWidget)

PADDING = 16


class Card(QWidget):
    """A rounded surface with a hairline between its visible children."""

    def __init__(self, *children: QWidget) -> None:
        super().__init__()
        self.rows = vbox(*children, spacing=0, margins=(1, 1, 1, 1))
        self.setLayout(self.rows)

    def add(self, child: W, stretch: int = 0) -> W:
        self.rows.addWidget(child, stretch)
        return child

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme = colors()
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), CARD_RADIUS, scheme.card)
            stroke_rounded(painter, self.rect(), CARD_RADIUS, scheme.border)
            tops = sorted(
                each.y() for each in self.children() if isinstance(each, QWidget) and each.isVisible()
            )
            for top in tops[1:]:
                painter.fillRect(QRectF(PADDING, top, self.width() - 2 * PADDING, 1), scheme.border)


def padded(content: QWidget | QLayout) -> QWidget:
    """Anything that is not a Row, with a row's margins, for a Card or a Group."""
    return boxed(vbox(content, margins=(PADDING, 14, PADDING, 14)))


class Group(QWidget):
    """A card under a heading. `actions` sit at the heading's far end."""

    def __init__(self, title: str = "", description: str = "", *actions: QWidget) -> None:
        super().__init__()
        self.title = Label(title, Style.STRONG, optional=True)
        self.description = Label(description, Style.CAPTION, optional=True)
        self.card = Card()
        heading = hbox(margins=(4, 0, 0, 0))
        heading.addLayout(vbox(self.title, self.description, spacing=2), 1)
        for action in actions:
            heading.addWidget(action, 0, Qt.AlignmentFlag.AlignBottom)
        column = vbox(heading)
        column.addWidget(self.card, 1)
        self.setLayout(column)
        self.setAccessibleName(title)

    def add(self, row: W, stretch: int = 0) -> W:
        return self.card.add(row, stretch)

    def clear(self) -> None:
        clear(self.card.rows)


class Row(QWidget):
    """A title over a subtitle, with `controls` at the far end and anything else in `below`."""

    def __init__(
        self,
        title: str,
        subtitle: str = "",
        *controls: QWidget,
        leading: QWidget | None = None,
        style: Style = Style.BODY,
    ) -> None:
        super().__init__()
        self.title = Label(title, style)
        self.subtitle = Label(subtitle, Style.CAPTION, optional=True)
        self.controls = hbox(*controls)
        self._problem: ProblemLabel | None = None
        words = vbox(None, self.title, self.subtitle, None, spacing=2)
        line = self._line = hbox(*([leading] if leading else []), spacing=12)
        line.addLayout(words, 1)
        line.addLayout(self.controls)
        line.addStrut(28)
        self.below = vbox(line, margins=(PADDING, 10, PADDING, 10))
        self.setLayout(self.below)

    def set_problem(
        self, text: str | None, fix: tuple[str, Handler] | None = None, tone: Tone = Tone.DANGER
    ) -> None:
        """Say under the row what is wrong, with a one-click `fix`; None clears it."""
        if text and not self._problem:
            self._problem = ProblemLabel()
            self.below.addWidget(self._problem)
        if self._problem:
            self._problem.set(text, fix, tone)


class ValueRow(Row):
    """A fact: its name, and its `value` at the far end."""

    def __init__(self, title: str, value: str = "", *controls: QWidget, mono: bool = False) -> None:
        super().__init__(title)
        self.title.setWordWrap(False)
        self.value = Label(value, Style.MONO if mono else Style.MUTED, tone=Tone.NEUTRAL)
        self.value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.controls.addWidget(self.value, 1)
        for control in controls:
            self.controls.addWidget(control)
        self._line.setStretch(0, 0)
        self._line.setStretch(1, 1)
        self.below.setContentsMargins(PADDING, 6, PADDING, 6)


class ProblemLabel(QWidget):
    """One line about a field, with an optional fix. It is hidden while there is nothing to say."""

    def __init__(self) -> None:
        super().__init__()
        self._icon = Icon("error", Tone.DANGER, 15)
        self._on_fix: Handler | None = None
        self.message = Label("", Style.CAPTION)
        self.fix = Button("", lambda: self._on_fix and self._on_fix(), Kind.LINK)
        line = hbox(self._icon, self.message, self.fix, spacing=6)
        line.setStretch(1, 1)
        self.setLayout(line)
        self.hide()

    def set(self, text: str | None, fix: tuple[str, Handler] | None = None, tone: Tone = Tone.DANGER) -> None:
        self._icon.set(tone.icon, tone)
        self.message.setText(text or "")
        self.message.set_tone(tone)
        fix_text, self._on_fix = fix or ("", None)
        self.fix.setText(fix_text)
        self.fix.setVisible(fix is not None)
        self.setVisible(bool(text))
