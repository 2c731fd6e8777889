"""Tokens over time, as stacked bars. The pointer or the arrow keys show one bar's figures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QRect, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.groups import PADDING
from siwc_desktop.ui.kit.painting import CONTROL_RADIUS, draw_text, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import colors, font, mix
from siwc_desktop.ui.pages.activity.series import SWATCH, draw_swatch, series_brush
from siwc_desktop.ui.pages.activity.words import compact

_RIGHT = Qt.AlignmentFlag.AlignRight
_WIDEST_BAR = 36
_WIDEST_DETAILS = 250


class Bar(NamedTuple):
    #: Its day or hour.
    key: str
    title: str
    #: Under it, on the axis. Most days have none.
    tick: str
    #: It is before the chosen period.
    pale: bool
    #: The tokens of each series, from the bottom up.
    parts: Sequence[int]


def grid_step(highest: int) -> int:
    """A round number, of which two to four reach `highest`."""
    power: int = 10 ** max(0, math.floor(math.log10(max(1, highest) / 4)))
    return next(step * power for step in (1, 2, 5, 10) if step * power * 4 >= highest)


class UsageChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFont(font(0.88))
        self.setFixedHeight(self.fontMetrics().height() * 12)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.names: Sequence[str] = ()
        self.bars: Sequence[Bar] = ()
        #: The key of the bar whose figures are shown.
        self.chosen: str | None = None
        self._step = self._top = 1

    def draw(self, title: str, names: Sequence[str], bars: Sequence[Bar]) -> None:
        self.setAccessibleName(title)
        self.names, self.bars = names, bars
        highest = max(sum(bar.parts) for bar in bars)
        self._step = grid_step(highest)
        self._top = self._step * max(1, math.ceil(highest / self._step))
        self._choose(self._index)

    @property
    def _index(self) -> int | None:
        return next((index for index, bar in enumerate(self.bars) if bar.key == self.chosen), None)

    def _choose(self, index: int | None) -> None:
        self.chosen = None if index is None else self.bars[index].key
        hint = tr("Use the left and right arrow keys to go through the bars.")
        self.setAccessibleDescription(hint if index is None else self._spoken(self.bars[index]))
        self.update()

    def _spoken(self, bar: Bar) -> str:
        total = tr("{date}: {count:,} tokens.", date=bar.title, count=sum(bar.parts))
        parts = (f"{name} {part:,}" for name, part in zip(self.names, bar.parts, strict=True) if part)
        return f"{total} {listed(parts)}".rstrip()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        plot = self._plot()
        index = math.floor((event.position().x() - plot.left()) / plot.width() * len(self.bars))
        if 0 <= index < len(self.bars) and index != self._index:
            self._choose(index)

    def leaveEvent(self, event: QEvent) -> None:
        if not self.hasFocus():
            self._choose(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if self.bars:
            self._choose(len(self.bars) - 1)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._choose(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        last = len(self.bars) - 1
        now = last if self._index is None else self._index
        keys = {Qt.Key.Key_Left: now - 1, Qt.Key.Key_Right: now + 1, Qt.Key.Key_Home: 0, Qt.Key.Key_End: last}
        if (index := keys.get(Qt.Key(event.key()))) is None:
            super().keyPressEvent(event)
        else:
            self._choose(min(max(index, 0), last))
            announce(self, self.accessibleDescription())

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        plot, index = self._plot(), self._index
        with painting(self) as painter:
            if index is not None:
                fill_rounded(painter, self._lane(plot, index), 3, mix(colors().card, colors().text, 0.07))
            self._paint_axes(painter, plot)
            for position, bar in enumerate(self.bars):
                painter.setOpacity(0.4 if bar.pale and position != index else 1)
                self._paint_bar(painter, self._lane(plot, position), bar)
            painter.setOpacity(1)
            if index is not None:
                self._paint_details(painter, self._lane(plot, index), self.bars[index])
            if self.hasFocus():
                stroke_rounded(painter, self.rect().adjusted(4, 3, -4, -3), CONTROL_RADIUS, colors().info, 2)

    def _plot(self) -> QRect:
        metrics = self.fontMetrics()
        left = PADDING + metrics.horizontalAdvance("000M") + 8
        return self.rect().adjusted(left, 18, -PADDING, -metrics.height() - 16)

    def _lane(self, plot: QRect, index: int) -> QRectF:
        width = plot.width() / len(self.bars)
        return QRectF(plot.left() + index * width, plot.top(), width, plot.height())

    def _paint_axes(self, painter: QPainter, plot: QRect) -> None:
        scheme, line, floor = colors(), self.fontMetrics().height(), plot.top() + plot.height()
        for value in range(0, self._top + 1, self._step):
            y = round(floor - value / self._top * plot.height())
            painter.fillRect(plot.left(), y, plot.width(), 1, scheme.border if value else scheme.outline)
            label = QRect(0, y - line // 2, plot.left() - 8, line)
            draw_text(painter, label, compact(value), scheme.muted, _RIGHT)
        free = self.width()
        for index, bar in reversed(list(enumerate(self.bars))):
            width = self.fontMetrics().horizontalAdvance(bar.tick) + 2
            left = min(round(self._lane(plot, index).center().x() - width / 2), plot.right() - width + 4)
            if bar.tick and left + width < free:
                draw_text(painter, QRect(left, floor + 6, width, line), bar.tick, scheme.muted)
                free = left - 2

    def _paint_bar(self, painter: QPainter, lane: QRectF, bar: Bar) -> None:
        if not (total := sum(bar.parts)):
            return
        width = min(round(lane.width() * 0.7), _WIDEST_BAR)
        left, floor = round(lane.center().x() - width / 2), lane.bottom()
        height = max(2, total / self._top * lane.height())  # A bar with any use never looks empty.
        below = 0
        for index, part in enumerate(bar.parts):
            bottom, top = (round(floor - each / total * height) for each in (below, below + part))
            gap = 1 if below and bottom - top > 2 else 0
            below += part
            piece = QRectF(left, top, width, bottom - top - gap)
            if part and below == total:
                painter.fillPath(_rounded_on_top(piece), series_brush(painter, index))
            else:
                painter.fillRect(piece, series_brush(painter, index))

    def _paint_details(self, painter: QPainter, lane: QRectF, bar: Bar) -> None:
        scheme, measure = colors(), self.fontMetrics().horizontalAdvance
        line, indent = self.fontMetrics().height() + 4, SWATCH + 7
        used = [(index, part) for index, part in enumerate(bar.parts) if part][::-1]
        title, figures = bar.title, measure("0.00M") + 16
        names = max([measure(title) + 12, *(indent + measure(self.names[index]) for index, _ in used)])
        box = QRect(0, 10, min(names + figures + 24, _WIDEST_DETAILS), line * (len(used) + 1) + 14)
        on_the_left = lane.center().x() > self.width() / 2
        left = round(lane.left() - box.width() - 6 if on_the_left else lane.right() + 6)
        box.moveLeft(max(8, min(left, self.width() - box.width() - 8)))
        fill_rounded(painter, box, 8, scheme.window if scheme.dark else scheme.card)
        stroke_rounded(painter, box, 8, scheme.outline)
        row = QRect(box.left() + 11, box.top() + 7, box.width() - 22, line)
        painter.setFont(font(0.88, bold=True))
        draw_text(painter, row, title, scheme.text)
        draw_text(painter, row, compact(sum(bar.parts)), scheme.text, _RIGHT)
        painter.setFont(self.font())
        for index, part in used:
            row.translate(0, line)
            draw_swatch(painter, row.left(), row.center().y() + 1, index)
            draw_text(painter, row.adjusted(indent, 0, -figures, 0), self.names[index], scheme.text)
            draw_text(painter, row, compact(part), scheme.muted, _RIGHT)


def _rounded_on_top(box: QRectF) -> QPainterPath:
    radius = min(3, box.height())
    path = QPainterPath(box.bottomLeft())
    path.lineTo(box.left(), box.top() + radius)
    path.quadTo(box.left(), box.top(), box.left() + radius, box.top())
    path.lineTo(box.right() - radius, box.top())
    path.quadTo(box.right(), box.top(), box.right(), box.top() + radius)
    path.lineTo(box.bottomRight())
    return path
