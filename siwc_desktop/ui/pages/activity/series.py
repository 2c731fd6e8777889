"""How each series of the chart looks. Each has a pattern as well as a colour."""

from functools import lru_cache

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen, QPixmap

from siwc_desktop.ui.kit.theme import colors

_TILE = 6
#: The colour in light and in dark, and the strokes on its tile. A stroke of no length is a dot.
_LOOKS = (
    ("#2467e0", "#4d8bf5", ()),
    ("#c77c0e", "#f3bd5b", ((-1, 7, 7, -1), (-1, 1, 1, -1), (5, 7, 7, 5))),
    ("#178f7c", "#5fc9b8", ((1.5, 1.5, 1.5, 1.5), (4.5, 4.5, 4.5, 4.5))),
    ("#8a5cd6", "#a57fe8", ((-1, -1, 7, 7), (-1, 5, 1, 7), (5, -1, 7, 1))),
    ("#8b8b96", "#8b8b96", ((3, -1, 3, 7),)),
)
MOST_SERIES = len(_LOOKS)
SWATCH = 12


def series_brush(painter: QPainter, index: int) -> QBrush:
    return _brush(index, colors().dark, painter.device().devicePixelRatioF())


def draw_swatch(painter: QPainter, left: float, middle: float, index: int) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(series_brush(painter, index))
    painter.drawRoundedRect(QRectF(left, round(middle - SWATCH / 2), SWATCH, SWATCH), 3, 3)


@lru_cache(maxsize=32)
def _brush(index: int, dark: bool, ratio: float) -> QBrush:
    light, pale, strokes = _LOOKS[index]
    side = round(_TILE * ratio)
    tile = QPixmap(side, side)
    tile.fill(QColor(pale if dark else light))
    tile.setDevicePixelRatio(side / _TILE)
    with QPainter(tile) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        ink = QColor(0, 0, 0, 90) if dark else QColor(255, 255, 255, 130)
        for x1, y1, x2, y2 in strokes:
            if (x1, y1) == (x2, y2):
                painter.setPen(QPen(ink, 2, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                painter.drawPoint(QPointF(x1, y1))
            else:
                painter.setPen(QPen(ink, 1.2))
                painter.drawLine(QLineF(x1, y1, x2, y2))
    return QBrush(tile)
