"""Drawing functions for the widgets that paint themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from siwc_desktop import RESOURCES
from siwc_desktop.base.text import escape_controls

CONTROL_RADIUS = 7
CARD_RADIUS = 11


@contextmanager
def painting(widget: QWidget) -> Iterator[QPainter]:
    with QPainter(widget) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        yield painter


def fill_rounded(painter: QPainter, rect: QRect | QRectF, radius: float, color: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawRoundedRect(QRectF(rect), radius, radius)


def stroke_rounded(
    painter: QPainter, rect: QRect | QRectF, radius: float, color: QColor, width: float = 1
) -> None:
    """An outline that lies just inside `rect`."""
    inset = width / 2
    painter.setPen(QPen(color, width))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(
        QRectF(rect).adjusted(inset, inset, -inset, -inset), radius - inset, radius - inset
    )


def draw_text(
    painter: QPainter,
    rect: QRect,
    text: str,
    color: QColor,
    align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
) -> None:
    """One line, centred vertically and shortened to fit."""
    painter.setPen(color)
    fitted = painter.fontMetrics().elidedText(
        escape_controls(text), Qt.TextElideMode.ElideRight, rect.width()
    )
    painter.drawText(rect, align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, fitted)


def draw_icon(painter: QPainter, rect: QRect, name: str, color: QColor | None, size: int = 16) -> None:
    """Draw resources/icons/`name`.svg in the middle of `rect`; in its own colours if `color` is None."""
    pixmap = icon_pixmap(name, size, color and color.rgba(), painter.device().devicePixelRatioF())
    painter.drawPixmap(rect.x() + (rect.width() - size) // 2, rect.y() + (rect.height() - size) // 2, pixmap)


@lru_cache(maxsize=256)
def icon_pixmap(name: str, size: int, rgba: int | None = None, ratio: float = 1) -> QPixmap:
    pixmap = QPixmap(round(size * ratio), round(size * ratio))
    pixmap.fill(QColor(0, 0, 0, 0))
    with QPainter(pixmap) as painter:
        QSvgRenderer(_icon_source(name)).render(painter)
        if rgba is not None:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), QColor.fromRgba(rgba))
    pixmap.setDevicePixelRatio(ratio)
    return pixmap


@cache
def _icon_source(name: str) -> bytes:
    return (RESOURCES / "icons" / f"{name}.svg").read_bytes()
