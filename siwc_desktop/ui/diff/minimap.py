"""The vertical scroll bar, drawn as a map of the changes: removals on the left, additions on the right."""

from bisect import bisect_right

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QScrollBar

from siwc_desktop.base.diff import Side
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.diff.model import DiffDocument
from siwc_desktop.ui.diff.painting import Colours

_WIDTH = 20
_LANE = 5
_MARK_HEIGHT = 3
_MIN_THUMB = 16


class Minimap(QScrollBar):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.setAccessibleName(tr("Overview of the changes"))
        self._marks: dict[Side, list[QRect]] = {}
        self._subject: tuple[DiffDocument, int] | None = None
        self._charted: object = None
        self._grip = 0.0

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, _MIN_THUMB)

    def chart(self, document: DiffDocument, row_height: int) -> None:
        """The marks wait for the next paint, because a layout changes the size many times before it."""
        self._subject = document, row_height
        self.update()

    def showEvent(self, event: QShowEvent) -> None:
        # The style clears this on scroll bars, and then whatever lies behind is painted at every step.
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def _place_marks(self, document: DiffDocument, row_height: int) -> None:
        """Asks each step of the bar what it covers, so the cost does not grow with the number of changes."""
        folds, changes = document.folds, document.rows.changes
        if self._charted == (shape := (folds, self.height(), self._extent(), row_height)):
            return
        self._charted = shape
        slots_per_pixel = self._extent() / row_height / max(1, self.height())
        self._marks = {side: [] for side in Side}
        for y in range(0, self.height(), _MARK_HEIGHT):
            top, bottom = int(y * slots_per_pixel), int((y + _MARK_HEIGHT) * slots_per_pixel)
            first, stop = folds.first_row(top), folds.first_row(max(bottom, top + 1))
            index = bisect_right(changes, first, key=lambda rows: rows.stop)
            missing = set(Side)
            while missing and index < len(changes) and changes[index].start < stop:
                missing -= {side for side in Side if document.diff.changes[index][side]}
                index += 1
            for side in set(Side) - missing:
                self._marks[side].append(QRect(_WIDTH // 2 + (1 if side else -_LANE), y, _LANE, _MARK_HEIGHT))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._subject:
            self._place_marks(*self._subject)
        colours = Colours()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.band)
            if self.maximum():
                painter.fillRect(
                    0, round(self._thumb_top()), self.width(), round(self._thumb()), colours.thumb
                )
            painter.fillRect(0, 0, 1, self.height(), colours.rule)
            painter.fillRect(0, 0, self.width(), 1, colours.rule)
            painter.setPen(Qt.PenStyle.NoPen)
            for side, marks in self._marks.items():
                painter.setBrush(colours.mark[side])
                painter.drawRects(marks)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        along = event.position().y() - self._thumb_top()
        self._grip = along if 0 <= along <= self._thumb() else self._thumb() / 2
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            middle = (event.position().y() - self._grip + self._thumb() / 2) / self.height()
            self.setValue(round(middle * self._extent() - self.pageStep() / 2))

    def _extent(self) -> int:
        return self.maximum() + self.pageStep()

    def _thumb(self) -> float:
        return max(_MIN_THUMB, self.height() * self.pageStep() / self._extent())

    def _thumb_top(self) -> float:
        """Centred on the part that is in view, so that the thumb covers that part's marks."""
        middle = self.height() * (self.value() + self.pageStep() / 2) / self._extent()
        return middle - self._thumb() / 2
