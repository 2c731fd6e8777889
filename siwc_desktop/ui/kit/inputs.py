"""Controls that hold a value. `name` is what a screen reader calls each."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar, cast

from PySide6.QtCore import QEvent, QObject, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QStyledItemDelegate,
    QWidget,
)

from siwc_desktop.base.text import escape_controls
from siwc_desktop.ui.kit.buttons import Choice
from siwc_desktop.ui.kit.labels import restyle
from siwc_desktop.ui.kit.layout import hbox
from siwc_desktop.ui.kit.painting import (
    CONTROL_RADIUS,
    draw_icon,
    draw_text,
    fill_rounded,
    painting,
    stroke_rounded,
)
from siwc_desktop.ui.kit.theme import colors, font

T = TypeVar("T")

#: What a field's border, padding and cursor take of its width.
_FIELD_FRAME = 26
#: The width of a digit in the font that field widths were chosen for.
_USUAL_DIGIT = 8


class _Toggle(QCheckBox):
    """`on_change` is called for the user's changes only, not for `setChecked`."""

    def __init__(self, name: str, on_change: Callable[[bool], object] | None = None) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedSize(self.sizeHint())
        if on_change:
            self.clicked.connect(lambda: on_change(self.isChecked()))

    def hitButton(self, position: object) -> bool:
        return True


class Switch(_Toggle):
    def sizeHint(self) -> QSize:
        return QSize(46, 28)

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, on = colors(), self.isChecked()
        with painting(self) as painter:
            painter.setOpacity(1 if self.isEnabled() else 0.45)
            fill_rounded(painter, QRect(3, 3, 40, 22), 11, scheme.accent if on else scheme.faint)
            fill_rounded(painter, QRectF(23 if on else 5, 6, 18, 18), 9, QColor(0, 0, 0, 36))
            fill_rounded(painter, QRectF(23 if on else 5, 5, 18, 18), 9, scheme.on_accent)
            if self.hasFocus():
                stroke_rounded(painter, self.rect(), 14, scheme.info, 2)


class CheckBox(_Toggle):
    """The box without a label. Put it in a Row, which has the label."""

    def sizeHint(self) -> QSize:
        return QSize(24, 24)

    def labelled_by(self, label: QWidget) -> QWidget:
        """A click on `label` then counts as one on the box."""
        label.installEventFilter(self)
        return label

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        presses = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
        if event.type() in presses and cast(QMouseEvent, event).button() == Qt.MouseButton.LeftButton:
            self.click()
            return True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, box = colors(), QRect(3, 3, 18, 18)
        with painting(self) as painter:
            painter.setOpacity(1 if self.isEnabled() else 0.45)
            fill_rounded(painter, box, 5, scheme.accent if self.isChecked() else scheme.field)
            if self.isChecked():
                draw_icon(painter, box, "check", scheme.on_accent, 14)
            else:
                stroke_rounded(painter, box, 5, scheme.faint, 1.5)
            if self.hasFocus():
                stroke_rounded(painter, self.rect(), 8, scheme.info, 2)


class _Segment(Choice):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._text = text

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self._text) + 26, self.fontMetrics().height() + 11)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme = colors()
        with painting(self) as painter:
            if self.isChecked():
                fill_rounded(painter, self.rect(), 6, QColor("#5c5c66") if scheme.dark else scheme.card)
            if self.hasFocus():
                stroke_rounded(painter, self.rect(), 6, scheme.info, 2)
            ink = scheme.faint if not self.isEnabled() else scheme.text if self.isChecked() else scheme.muted
            draw_text(painter, self.rect(), self._text, ink, Qt.AlignmentFlag.AlignHCenter)


class Segmented(QWidget, Generic[T]):
    """A few exclusive `(value, text)` choices. `on_change` is called for the user's changes only."""

    def __init__(
        self, name: str, choices: Iterable[tuple[T, str]], on_change: Callable[[T], object] | None = None
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.segments = {value: _Segment(text) for value, text in choices}
        self.setLayout(hbox(*self.segments.values(), spacing=0, margins=(2, 2, 2, 2)))
        self.set_value(next(iter(self.segments)))
        if on_change:
            for segment in self.segments.values():
                segment.clicked.connect(lambda: on_change(self.value()))

    def value(self) -> T:
        return next(value for value, segment in self.segments.items() if segment.isChecked())

    def set_value(self, value: T) -> None:
        self.segments[value].setChecked(True)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), CONTROL_RADIUS + 1, colors().control)


class Combo(QComboBox, Generic[T]):
    """A list of `(value, text)` choices. `on_change` is called for the user's changes only."""

    def __init__(
        self, name: str, choices: Iterable[tuple[T, str]] = (), on_change: Callable[[T], object] | None = None
    ) -> None:
        super().__init__()
        self._values: list[T] = []
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(300)
        self.setItemDelegate(QStyledItemDelegate(self))  # The default one ignores the style sheet.
        self.set_choices(choices)
        if on_change:
            self.activated.connect(lambda index: on_change(self._values[index]))

    def set_choices(self, choices: Iterable[tuple[T, str]]) -> None:
        """Replace the choices, keeping the current one if it is still among them."""
        current, listed = self.value(), list(choices)
        self._values = [value for value, _ in listed]
        self.clear()
        self.addItems([escape_controls(text) for _, text in listed])
        if current in self._values:
            self.setCurrentIndex(self._values.index(current))

    def value(self) -> T | None:
        return self._values[self.currentIndex()] if self._values else None

    def set_value(self, value: T) -> None:
        self.setCurrentIndex(self._values.index(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling the page must not change a setting.

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with painting(self) as painter:
            draw_icon(painter, QRect(self.width() - 28, 0, 24, self.height()), "chevron-down", colors().muted)


class Field(QLineEdit):
    """It is never too narrow for its placeholder. A `width` grows with the user's font."""

    def __init__(
        self,
        name: str,
        placeholder: str = "",
        *,
        width: int | None = None,
        secret: bool = False,
        icon: str = "",
    ) -> None:
        super().__init__()
        self._icon = icon
        self.setAccessibleName(name)
        if width:
            digit = self.fontMetrics().horizontalAdvance("0")
            self.setFixedWidth(max(width, width * digit // _USUAL_DIGIT))
        if secret:
            self.setEchoMode(QLineEdit.EchoMode.Password)
        if icon:
            self.setTextMargins(20, 0, 0, 0)
        self.setPlaceholderText(placeholder)

    def setPlaceholderText(self, text: str) -> None:
        super().setPlaceholderText(text)
        self.make_room_for(text)

    def make_room_for(self, *texts: str) -> None:
        widest = max(map(self.fontMetrics().horizontalAdvance, texts))
        # A minimum above a fixed width raises that too.
        self.setMinimumWidth(max(self.minimumWidth(), widest + self.textMargins().left() + _FIELD_FRAME))

    def set_invalid(self, invalid: bool) -> None:
        restyle(self, "invalid", invalid)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._icon:
            with painting(self) as painter:
                draw_icon(painter, QRect(9, 0, 16, self.height()), self._icon, colors().muted, 15)


class TextArea(QPlainTextEdit):
    """Several lines of selectable plain text. Tab leaves it, so that the keyboard is never trapped."""

    def __init__(self, name: str, text: str = "", *, read_only: bool = False, mono: bool = True) -> None:
        super().__init__(text)
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        if mono:
            self.setFont(font(0.92, mono=True))
        if read_only:
            self.setReadOnly(True)
            self.setTextInteractionFlags(
                Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
            )

    def set_invalid(self, invalid: bool) -> None:
        restyle(self, "invalid", invalid)

    def set_height_in_lines(self, lines: int) -> None:
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 24)
