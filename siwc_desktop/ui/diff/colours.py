"""The viewer's colours: the theme's, and its own for changes and syntax."""

from PySide6.QtGui import QColor

from siwc_desktop.base.diff import Side
from siwc_desktop.ui.diff.syntax import Token
from siwc_desktop.ui.kit.theme import colors, mix


class Colours:
    def __init__(self) -> None:
        scheme = colors()

        def pick(on_light: str, on_dark: str) -> QColor:
            return QColor(on_dark if scheme.dark else on_light)

        self.base = scheme.field
        self.text = scheme.text
        self.muted = mix(scheme.muted, scheme.text, 0.15)
        self.accent = scheme.info
        self.warning = scheme.warning
        self.band = mix(self.base, self.text, 0.035)
        self.rule = scheme.border
        self.thumb = mix(self.base, self.text, 0.17)
        self.fold = mix(self.base, scheme.accent, 0.1)
        self.selection = _translucent(scheme.accent, 0.45 if scheme.dark else 0.25)
        self.found = _translucent(QColor("#f2b705"), 0.25)
        self.mark = {Side.OLD: scheme.danger, Side.NEW: scheme.success}
        hues = {Side.OLD: QColor("#f8433c"), Side.NEW: QColor("#22b04b")}
        self.line = {side: mix(self.base, hue, 0.11) for side, hue in hues.items()}
        self.span = {side: mix(self.base, hue, 0.27) for side, hue in hues.items()}
        self.token = {
            Token.PLAIN: self.text,
            Token.KEY: pick("#0a4fb0", "#8fc4ff"),
            Token.STRING: pick("#7d4200", "#ecc394"),
            Token.CONSTANT: pick("#6b30bd", "#d5b3ff"),
            Token.TAG: pick("#9c1a6b", "#ffa3d7"),
            Token.COMMENT: self.muted,
            Token.MARK: self.muted,
        }


def _translucent(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))
