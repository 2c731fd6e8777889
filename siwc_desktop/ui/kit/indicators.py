"""Small things that show a state and take no input."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QHideEvent, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.painting import draw_icon, draw_text, fill_rounded, painting
from siwc_desktop.ui.kit.theme import Tone, colors, font


class Icon(QWidget):
    """One of resources/icons, in a tone's colour (or its own, with no tone), alone or on a `disc`."""

    def __init__(
        self, name: str, tone: Tone | None = Tone.NEUTRAL, size: int = 18, *, disc: bool = False
    ) -> None:
        super().__init__()
        self._name, self._tone, self._disc = name, tone, disc
        self.setFixedSize(size, size)

    def set(self, name: str, tone: Tone | None = Tone.NEUTRAL) -> None:
        self._name, self._tone = name, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        size, ink = self.width(), colors().ink(self._tone) if self._tone else None
        with painting(self) as painter:
            if self._disc and ink:
                painter.setOpacity(0.12)
                fill_rounded(painter, self.rect(), size / 2, ink)
                painter.setOpacity(1)
                size = size // 4 * 2
            draw_icon(painter, self.rect(), self._name, ink, size)


class Pill(QLabel):
    """A status in a word or two, with its tone's icon. `icon=""` leaves that out, for a mere tag."""

    def __init__(self, text: str = "", tone: Tone = Tone.NEUTRAL, icon: str | None = None) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(font(0.88, bold=True))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.set(text, tone, icon)

    def set(self, text: str, tone: Tone = Tone.NEUTRAL, icon: str | None = None) -> None:
        self.tone = tone
        self._icon = tone.icon if icon is None else icon
        self.setText(text)
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(
            metrics.horizontalAdvance(self.text()) + (35 if self._icon else 20), metrics.height() + 8
        )

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        ink = colors().ink(self.tone)
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), self.height() / 2, colors().wash(self.tone))
            if self._icon:
                draw_icon(painter, QRect(7, 0, 14, self.height()), self._icon, ink, 14)
            draw_text(painter, self.rect().adjusted(25 if self._icon else 10, 0, 0, 0), self.text(), ink)


class Spinner(QWidget):
    """It turns only while it can be seen."""

    def __init__(self, size: int = 18) -> None:
        super().__init__()
        self._degrees = 0
        self._timer = QTimer(self, interval=33)
        self._timer.timeout.connect(self._turn)
        self.setFixedSize(size, size)
        self.setAccessibleName(tr("Working"))

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def paintEvent(self, event: QPaintEvent) -> None:
        width = max(2, self.width() / 11)
        ring = QRectF(self.rect()).adjusted(width, width, -width, -width)
        with painting(self) as painter:
            painter.setPen(QPen(colors().control, width))
            painter.drawEllipse(ring)
            painter.setPen(QPen(colors().info, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
            painter.drawArc(ring, -self._degrees * 16, 100 * 16)

    def _turn(self) -> None:
        self._degrees = (self._degrees + 12) % 360
        self.update()
