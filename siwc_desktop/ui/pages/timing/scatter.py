"""Time to headers against request size, with the timeout drawn in. Both axes are logarithmic."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PySide6.QtCore import QLineF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import HEADERS
from siwc_desktop.core.policy.quantities import DURATIONS, SIZES
from siwc_desktop.core.timing.record import Record
from siwc_desktop.ui.kit.groups import PADDING
from siwc_desktop.ui.kit.painting import draw_text, painting
from siwc_desktop.ui.kit.theme import colors, font

_MARK = 10
_TIME_TICKS = (1, 10, 100, 1000, 10_000, 600_000, 3_600_000, 36_000_000, 360_000_000)
_SIZE_TICKS = tuple(step * 1024**power for power in range(4) for step in (1, 10, 100))


class _Axis(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, values: Sequence[float]) -> "_Axis":
        """It spans more than a decade, so that it always has a tick."""
        low, high = math.log10(max(1, min(values))), math.log10(max(1, *values))
        margin = max(0.15, (1.4 - (high - low)) / 2)
        return cls(low - margin, high + margin)

    def share(self, value: float) -> float:
        return (math.log10(max(1, value)) - self.low) / (self.high - self.low)

    def ticks(self, candidates: Sequence[int]) -> Iterator[tuple[int, float]]:
        return ((tick, share) for tick in candidates if 0 <= (share := self.share(tick)) <= 1)


class Scatter(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFont(font(0.88))
        self.setFixedHeight(self.fontMetrics().height() * 16)
        self.setAccessibleName(tr("Time to headers by request size"))
        self.draw([], HEADERS.default)

    def draw(self, records: Sequence[Record], limit_ms: int) -> None:
        points = [
            (record.request_bytes, wait, record.timed_out_on_headers)
            for record in records
            if record.request_bytes and (wait := record.headers_wait_ms) is not None
        ]
        self._limit_ms = limit_ms
        self._sizes = _Axis.around([size for size, _, _ in points] or [1 << 16])
        self._times = _Axis.around([limit_ms * 1.8, *(wait for _, wait, _ in points)])
        # Timeouts come last, so that nothing covers them.
        self._points = sorted(points, key=lambda point: point[2])
        late = sum(point[2] for point in points)
        self._legend = (
            tr("Answered: {count:,}", count=len(points) - late),
            tr("Timed out: {count:,}", count=late),
        )
        self.setAccessibleDescription("; ".join((*self._legend, self._limit_text())))
        self._picture: tuple[object, QPixmap] | None = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        # Scrolling repaints often, and a thousand marks are worth drawing once.
        ratio = self.devicePixelRatioF()
        look = (self.size(), ratio, colors().dark)
        if not self._picture or self._picture[0] != look:
            self._picture = (look, _blank(self.width(), self.height(), ratio))
            with QPainter(self._picture[1]) as painter:
                painter.setFont(self.font())
                self._paint(painter, ratio)
        with painting(self) as painter:
            painter.drawPixmap(0, 0, self._picture[1])

    def _limit_text(self) -> str:
        return tr("Headers timeout: {limit}", limit=DURATIONS.write(self._limit_ms))

    def _paint(self, painter: QPainter, ratio: float) -> None:
        line, measure = self.fontMetrics().height(), self.fontMetrics().horizontalAdvance
        left = PADDING + measure("100 ms") + 8
        plot = self.rect().adjusted(left, line + 20, -PADDING, -line - 18)
        self._paint_grid(painter, plot, line)

        level = round(plot.bottom() - self._times.share(self._limit_ms) * plot.height())
        painter.setPen(QPen(colors().danger, 1, Qt.PenStyle.DashLine))
        painter.drawLine(plot.left(), level, plot.right(), level)
        words = QRect(plot.left() + 6, level - line - 2, measure(self._limit_text()) + 2, line)
        painter.fillRect(words, colors().card)
        draw_text(painter, words, self._limit_text(), colors().danger)

        marks = (_mark(ratio, timed_out=False), _mark(ratio, timed_out=True))
        x, y, width, height = (
            plot.left() - _MARK // 2,
            plot.bottom() - _MARK // 2,
            plot.width(),
            plot.height(),
        )
        across, up = self._sizes.share, self._times.share
        for size, wait, late in self._points:
            painter.drawPixmap(x + round(across(size) * width), y - round(up(wait) * height), marks[late])

        right = plot.right()
        for mark, text in reversed(list(zip(marks, self._legend, strict=True))):
            right -= measure(text) + 2
            draw_text(painter, QRect(right, 11, measure(text) + 2, line), text, colors().muted)
            painter.drawPixmap(right - _MARK - 4, 11 + (line - _MARK) // 2, mark)
            right -= _MARK + 20

    def _paint_grid(self, painter: QPainter, plot: QRect, line: int) -> None:
        scheme = colors()
        for tick, share in self._times.ticks(_TIME_TICKS):
            y = round(plot.bottom() - share * plot.height())
            painter.fillRect(plot.left(), y, plot.width(), 1, scheme.border)
            words = QRect(0, y - line // 2, plot.left() - 8, line)
            draw_text(painter, words, DURATIONS.write(tick), scheme.muted, Qt.AlignmentFlag.AlignRight)
        for tick, share in self._sizes.ticks(_SIZE_TICKS):
            x = round(plot.left() + share * plot.width())
            painter.fillRect(x, plot.top(), 1, plot.height(), scheme.border)
            words = QRect(min(x - 40, self.width() - 74), plot.bottom() + 6, 80, line)
            draw_text(painter, words, SIZES.write(tick), scheme.muted, Qt.AlignmentFlag.AlignHCenter)
        painter.fillRect(plot.left(), plot.bottom(), plot.width(), 1, scheme.outline)


def _blank(width: int, height: int, ratio: float) -> QPixmap:
    pixmap = QPixmap(math.ceil(width * ratio), math.ceil(height * ratio))
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(QColor(0, 0, 0, 0))
    return pixmap


def _mark(ratio: float, *, timed_out: bool) -> QPixmap:
    """A dot or a cross, so that the two differ by more than colour."""
    pixmap = _blank(_MARK, _MARK, ratio)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if timed_out:
            painter.setPen(QPen(colors().danger, 1.6, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
            painter.drawLines([QLineF(2, 2, 8, 8), QLineF(2, 8, 8, 2)])
        else:
            painter.setOpacity(0.55)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colors().info)
            painter.drawEllipse(QRectF(2, 2, 6, 6))
    return pixmap
