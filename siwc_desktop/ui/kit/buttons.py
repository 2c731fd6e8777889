"""Buttons. Only the keyboard gives them focus, so the focus ring never follows a click."""

from collections.abc import Callable, Iterable
from enum import Enum, auto

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QHideEvent, QKeyEvent, QMouseEvent, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QPushButton, QRadioButton, QSizePolicy

from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.labels import set_tooltip, without_mnemonic
from siwc_desktop.ui.kit.painting import (
    CONTROL_RADIUS,
    draw_icon,
    draw_text,
    fill_rounded,
    painting,
    stroke_rounded,
)
from siwc_desktop.ui.kit.theme import Tone, colors, font, mix

Handler = Callable[[], object]

_ICON_WIDTH = 22


class Kind(Enum):
    SECONDARY = auto()
    PRIMARY = auto()
    DESTRUCTIVE = auto()
    LINK = auto()
    FLAT = auto()
    #: Black or white, as OpenAI requires of the sign-in button.
    SIGN_IN = auto()


_MAIN_KINDS = (Kind.PRIMARY, Kind.SIGN_IN)


class Button(QPushButton):
    def __init__(
        self, text: str, on_click: Handler | None = None, kind: Kind = Kind.SECONDARY, *, icon: str = ""
    ) -> None:
        super().__init__()
        self._kind = kind
        self._icon = icon
        self._held_focus = False
        self.setText(text)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.set_kind(kind)
        if on_click:
            self.clicked.connect(lambda: on_click())

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        self._text = text
        super().setText(without_mnemonic(text))

    def set_icon(self, icon: str) -> None:
        self._icon = icon
        self.update()

    def set_kind(self, kind: Kind) -> None:
        self._kind = kind
        self.setFont(font(bold=kind in _MAIN_KINDS))
        if kind is Kind.LINK:
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.update()

    def sizeHint(self) -> QSize:
        padding, air = {Kind.LINK: (5, 8), Kind.SIGN_IN: (24, 24)}.get(self._kind, (14, 15))
        height = self.fontMetrics().height() + air
        return QSize(self._content_width() + 2 * padding if self._text else height, height)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        relay.by_keyboard = True
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():  # A held key must not confirm the next step too.
            self.click()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        relay.by_keyboard = False
        super().mousePressEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        if self._kind in _MAIN_KINDS and not event.spontaneous():
            relay.offer(self)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            relay.release(self)

    def setEnabled(self, enabled: bool) -> None:
        """A button that is disabled while it works gets the focus back afterwards."""
        if not enabled and self.isEnabled():
            self._held_focus = relay.release(self)
        super().setEnabled(enabled)
        if enabled and self._held_focus:
            self._held_focus = False
            relay.offer(self)

    def paintEvent(self, event: QPaintEvent) -> None:
        fill, ink = self.fill_and_ink()
        radius = self.height() / 2 if self._kind is Kind.SIGN_IN else CONTROL_RADIUS
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), radius, fill)
            if self.hasFocus():
                stroke_rounded(painter, self.rect(), radius, colors().info, 2)
                if self._kind in _MAIN_KINDS:
                    stroke_rounded(painter, self.rect().adjusted(2, 2, -2, -2), radius - 2, ink, 1.5)
            if not self._text:
                draw_icon(painter, self.rect(), self._icon, ink)
                return
            left = (self.width() - self._content_width()) // 2
            words = self.rect().adjusted(left, 0, 0, 0)
            if self._icon == "external":  # The arrow follows the words, as it does on the web.
                draw_icon(painter, QRect(self.width() - left - 17, 0, 16, self.height()), self._icon, ink)
            elif self._icon:
                draw_icon(painter, QRect(left, 0, 16, self.height()), self._icon, ink)
                words.adjust(_ICON_WIDTH, 0, 0, 0)
            draw_text(painter, words, self._text, ink)

    def _content_width(self) -> int:
        return self.fontMetrics().horizontalAdvance(self._text) + (_ICON_WIDTH if self._icon else 0)

    def fill_and_ink(self) -> tuple[QColor, QColor]:
        scheme = colors()
        pressure = 0.12 if self.isDown() or self.isChecked() else 0.05 if self.underMouse() else 0
        bare = self._kind in (Kind.LINK, Kind.FLAT)

        def veil(color: QColor, opacity: float) -> QColor:
            # Translucent, so that one button suits the window, a card and a notice.
            return QColor(color.red(), color.green(), color.blue(), round(opacity * 255))

        if not self.isEnabled():
            return veil(scheme.text, 0 if bare else 0.05), scheme.faint
        match self._kind:
            case Kind.PRIMARY:
                return mix(scheme.accent, QColor("black"), pressure * 1.6), scheme.on_accent
            case Kind.SIGN_IN:
                fill, ink = ("white", "black") if scheme.dark else ("black", "white")
                return mix(QColor(fill), QColor(ink), pressure * 2.4), QColor(ink)
            case Kind.DESTRUCTIVE:
                return veil(scheme.ink(Tone.DANGER), 0.11 + pressure), scheme.danger
            case Kind.LINK:
                return veil(scheme.info, pressure * 1.6), scheme.info
            case _:
                rest = 0 if bare else 0.11 if scheme.dark else 0.075
                return veil(scheme.text, rest + pressure), scheme.text


class Choice(QRadioButton):
    """The base of a painted one-of-several. Tab stops at the chosen one, and the arrow keys do the rest."""

    def __init__(self, text: str) -> None:
        super().__init__(without_mnemonic(text))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.toggled.connect(self._follow)

    def hitButton(self, position: object) -> bool:
        return True

    def mousePressEvent(self, event: QMouseEvent) -> None:
        relay.by_keyboard = False
        super().mousePressEvent(event)

    def _follow(self, chosen: bool) -> None:
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if chosen else Qt.FocusPolicy.NoFocus)


class IconButton(Button):
    """`name` is what a screen reader and the tooltip call it."""

    def __init__(self, icon: str, name: str, on_click: Handler | None = None, kind: Kind = Kind.FLAT) -> None:
        super().__init__("", on_click, kind, icon=icon)
        self.setAccessibleName(name)
        set_tooltip(self, name)


class MenuButton(IconButton):
    """Opens a menu of `entries()`: pairs of a text and its handler, or None for a separator."""

    def __init__(
        self, name: str, entries: Callable[[], Iterable[tuple[str, Handler] | None]], icon: str = "more"
    ) -> None:
        super().__init__(icon, name, self._open)
        self._entries = entries

    def _open(self) -> None:
        # QPushButton.setMenu would run a nested event loop.
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for entry in self._entries():
            if entry:
                menu.addAction(without_mnemonic(entry[0]), entry[1])
            else:
                menu.addSeparator()
        corner = self.mapToGlobal(self.rect().bottomRight())
        corner.setX(corner.x() - menu.sizeHint().width())
        menu.popup(corner)
