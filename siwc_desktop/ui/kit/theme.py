"""Colours and fonts. Widgets that paint ask for them at each paint, so a change of scheme shows at once."""

import sys
from enum import StrEnum
from functools import cache
from string import Template
from typing import Literal, NamedTuple, cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from siwc_desktop import RESOURCES


class Tone(StrEnum):
    """What a message means. Each tone has an icon too, so that nothing relies on colour alone."""

    NEUTRAL = "neutral"
    INFO = "info"
    SUCCESS = "success"
    WARNING = "warning"
    DANGER = "danger"

    @property
    def icon(self) -> str:
        return "error" if self is Tone.DANGER else self.value


class Colors(NamedTuple):
    dark: bool
    window: QColor
    sidebar: QColor
    card: QColor
    field: QColor
    control: QColor
    selection: QColor
    border: QColor
    outline: QColor
    text: QColor
    muted: QColor
    #: For disabled text and for marks only: it is too light to read for long.
    faint: QColor
    accent: QColor
    on_accent: QColor
    info: QColor
    success: QColor
    warning: QColor
    danger: QColor

    def ink(self, tone: Tone) -> QColor:
        """For text, icons and lines."""
        color: QColor = self.muted if tone is Tone.NEUTRAL else getattr(self, tone)
        return color

    def wash(self, tone: Tone) -> QColor:
        """An opaque background on which both `ink(tone)` and ordinary text can be read."""
        return mix(self.card, QColor(_TINTS[tone]), 0.14 if self.dark else 0.11)


_LIGHT_AND_DARK = {
    "window": ("#f6f6f8", "#1d1d20"),
    "sidebar": ("#ebebef", "#252529"),
    "card": ("#ffffff", "#2b2b30"),
    "field": ("#ffffff", "#222226"),
    "control": ("#e9e9ed", "#3e3e45"),
    "selection": ("#e3edfd", "#2c3c5a"),
    "border": ("#e3e3e8", "#393940"),
    "outline": ("#c9c9d1", "#505059"),
    "text": ("#1c1c21", "#f2f2f5"),
    "muted": ("#61616b", "#ababb5"),
    "faint": ("#8c8c97", "#787883"),
    "accent": ("#2467e0", "#2f6fe4"),
    "on_accent": ("#ffffff", "#ffffff"),
    "info": ("#1b5bcc", "#86b4ff"),
    "success": ("#17733c", "#62d492"),
    "warning": ("#935700", "#f3bd5b"),
    "danger": ("#c0262d", "#ff938d"),
}

#: Backgrounds are tinted with these, because the text colours are too dull or too pale for that.
_TINTS = {
    Tone.NEUTRAL: "#80808c",
    Tone.INFO: "#2f7bff",
    Tone.SUCCESS: "#1fbf5c",
    Tone.WARNING: "#ffab00",
    Tone.DANGER: "#ff3b3b",
}


def _scheme(dark: bool) -> Colors:
    return Colors(dark, **{name: QColor(pair[dark]) for name, pair in _LIGHT_AND_DARK.items()})


_colors = _scheme(dark=False)
_chosen = "system"


def colors() -> Colors:
    return _colors


def mix(base: QColor, other: QColor, share: float) -> QColor:
    def blend(first: int, second: int) -> int:
        return round(first + (second - first) * share)

    return QColor(
        blend(base.red(), other.red()), blend(base.green(), other.green()), blend(base.blue(), other.blue())
    )


def font(scale: float = 1, *, bold: bool = False, mono: bool = False) -> QFont:
    """The interface font, at a multiple of the user's text size."""
    result = QApplication.font()
    if mono:
        result.setFamilies(_monospace_families())
        result.setStyleHint(QFont.StyleHint.Monospace)
    result.setPointSizeF(result.pointSizeF() * scale)
    if bold:
        result.setWeight(QFont.Weight.DemiBold)
    return result


@cache
def _monospace_families() -> list[str]:
    if sys.platform == "win32":  # Windows names Courier New as its fixed font.
        return ["Consolas"]
    return QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).families()


def install(app: QApplication) -> None:
    """Style `app`, and keep it in the system's light or dark scheme until `choose` is called."""
    base = app.font()
    if base.family() == "Sans Serif":  # No desktop has chosen a font.
        base.setFamilies(["Inter", "Cantarell", "Noto Sans", "Sans Serif"])
    base.setPointSizeF(max(base.pointSizeF(), 10))
    app.setFont(base)
    app.styleHints().colorSchemeChanged.connect(lambda system: _follow(app, system))
    apply(app, dark=app.styleHints().colorScheme() == Qt.ColorScheme.Dark)


def choose(scheme: Literal["system", "light", "dark"]) -> None:
    global _chosen
    if scheme != _chosen:
        _chosen, app = scheme, cast(QApplication, QApplication.instance())
        # This colours the title bar and the system's dialogs, on the platforms that can.
        app.styleHints().setColorScheme(Qt.ColorScheme["Unknown" if scheme == "system" else scheme.title()])
        _follow(app, app.styleHints().colorScheme())


def _follow(app: QApplication, system: Qt.ColorScheme) -> None:
    dark = system == Qt.ColorScheme.Dark if _chosen == "system" else _chosen == "dark"
    if dark != _colors.dark:
        apply(app, dark=dark)


def apply(app: QApplication, *, dark: bool) -> None:
    global _colors
    _colors = _scheme(dark)
    app.setStyleSheet("")  # Replacing one sheet with another directly takes Qt three times as long.
    app.setPalette(_palette(_colors))
    sheet = Template((RESOURCES / "style.qss").read_text("utf-8"))
    app.setStyleSheet(sheet.safe_substitute({name: pair[dark] for name, pair in _LIGHT_AND_DARK.items()}))


def _palette(scheme: Colors) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(scheme.control, scheme.window)
    for each in (role.WindowText, role.Text, role.ButtonText, role.ToolTipText):
        palette.setColor(each, scheme.text)
        palette.setColor(QPalette.ColorGroup.Disabled, each, scheme.faint)
    for each, color in (
        (role.Base, scheme.card),
        (role.AlternateBase, scheme.window),
        (role.ToolTipBase, scheme.card),
        (role.PlaceholderText, scheme.muted),
        (role.Highlight, scheme.accent),
        (role.Accent, scheme.accent),
        (role.HighlightedText, scheme.on_accent),
        (role.Link, scheme.info),
    ):
        palette.setColor(each, color)
    return palette
