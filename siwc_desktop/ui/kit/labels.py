"""Text that stays text: nothing here can render markup or reorder a line, whoever wrote it."""

import re
from enum import Enum

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QLabel, QMenu, QSizePolicy, QWidget

from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.base.text import escape_controls
from siwc_desktop.ui.kit.theme import Tone, font

_LONG_WORD = re.compile(r"[!-~]{28,}")
_WORD_PIECE = re.compile(r"[^/\\]{1,20}[/\\]?|[/\\]")
_LEFT_TO_RIGHT = "\u200e"
_ZERO_WIDTH_SPACE = "\u200b"


class Style(Enum):
    """Size as a multiple of the user's, bold, monospace, muted."""

    TITLE = (1.7, True, False, False)
    HEADLINE = (1.3, True, False, False)
    STRONG = (1, True, False, False)
    BODY = (1, False, False, False)
    MUTED = (1, False, False, True)
    CAPTION = (0.92, False, False, True)
    MONO = (0.92, False, True, False)


class Label(QLabel):
    """Wraps anywhere it must, long paths included. An `optional` label takes no room while it is empty."""

    def __init__(
        self,
        text: str = "",
        style: Style = Style.BODY,
        *,
        tone: Tone | None = None,
        wrap: bool = True,
        centered: bool = False,
        optional: bool = False,
    ) -> None:
        super().__init__()
        scale, bold, mono, self._muted = style.value
        self._text = ""
        self._optional = optional
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        if style not in (Style.BODY, Style.MUTED):
            self.setFont(font(scale, bold=bold, mono=mono))
        if centered:
            self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.set_tone(tone)
        self.setText(text)

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        self._text = text = escape_controls(text)
        super().setText(_LONG_WORD.sub(_breakable, text) if self.wordWrap() else text)
        # Showing a widget that has no parent yet would open it as a window.
        if self._optional and (not text or self.parentWidget()):
            self.setVisible(bool(text))
        elif self._optional:
            self.setAttribute(Qt.WidgetAttribute.WA_WState_ExplicitShowHide, False)

    def set_tone(self, tone: Tone | None) -> None:
        restyle(self, "ink", tone.value if tone else "muted" if self._muted else None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(tr("Copy"), lambda: QGuiApplication.clipboard().setText(self._text))
        menu.popup(event.globalPos())


class Line(Label):
    """Always one line high. What does not fit is cut off, and shown in a tooltip."""

    def __init__(self, text: str = "", style: Style = Style.BODY) -> None:
        super().__init__(text, style, wrap=False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        self._text = escape_controls(text)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        shown = self.fontMetrics().elidedText(self._text, Qt.TextElideMode.ElideRight, self.width())
        # Each fact keeps its place, also beside a name in a right-to-left script.
        QLabel.setText(self, _LEFT_TO_RIGHT + shown.replace(" · ", f"{_LEFT_TO_RIGHT} · "))
        self.setAccessibleName(self._text)
        self.setToolTip("" if shown == self._text else plain_tooltip(self._text))


def _breakable(word: re.Match[str]) -> str:
    return _ZERO_WIDTH_SPACE.join(_WORD_PIECE.findall(word[0]))


def shortened(text: str, limit: int = 1000) -> str:
    """For a server's text of any length, which would stall the window while it was laid out."""
    return text if len(text) <= limit else f"{text[:limit]}…"


def plain_tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so give it markup that can only say `text`."""
    escaped = escape_controls(text).replace("&", "&amp;").replace("<", "&lt;")
    return f'<p style="white-space: pre-wrap">{escaped}</p>' if text else ""


def set_tooltip(widget: QWidget, text: str) -> None:
    widget.setToolTip(plain_tooltip(text))
    widget.setAccessibleDescription(text)


def without_mnemonic(text: str) -> str:
    """For buttons and menus, where Qt would take an ampersand for a shortcut."""
    return escape_controls(text).replace("&", "&&")


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().unpolish(widget)
            widget.style().polish(widget)
            widget.update()


def ago(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes < 1:
        return tr("just now")
    if minutes < 60:
        return trn("{count} minute ago", "{count} minutes ago", minutes)
    if minutes < 48 * 60:
        return trn("{count} hour ago", "{count} hours ago", minutes // 60)
    return tr("{count} days ago", count=minutes // (24 * 60))
