"""A small painted table of names and figures."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QFontMetrics, QHelpEvent, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.ui.kit.labels import plain_tooltip
from siwc_desktop.ui.kit.painting import draw_text, painting
from siwc_desktop.ui.kit.theme import colors, font
from siwc_desktop.ui.pages.activity.series import SWATCH, draw_swatch
from siwc_desktop.ui.pages.activity.words import compact, credit_figure

_RIGHT = Qt.AlignmentFlag.AlignRight
_GAP = 12


class Cell(NamedTuple):
    shown: str
    spoken: str


class TableRow(NamedTuple):
    name: str
    cells: Sequence[Cell]
    #: Its series in the chart, if it has one.
    series: int | None = None
    strong: bool = False


def count_cell(count: int) -> Cell:
    return Cell(compact(count), f"{count:,}")


def credits_cell(amount: float | None) -> Cell:
    return Cell("–", tr("unknown")) if amount is None else Cell(credit_figure(amount), credit_figure(amount))


class FigureTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headings: Sequence[str] = ()
        self.rows: Sequence[TableRow] = ()
        self._columns: Sequence[int] = ()
        self._row_height = self.fontMetrics().height() + 8

    def draw(self, title: str, headings: Sequence[str], rows: Sequence[TableRow]) -> None:
        self.headings, self.rows = headings, rows
        measure = self.fontMetrics().horizontalAdvance
        figure = QFontMetrics(font(1, bold=True)).horizontalAdvance("0.00M")
        self._columns = [max(measure(heading), figure) + _GAP for heading in headings]
        self.setAccessibleName(title)
        self.setAccessibleDescription("\n".join(map(self._spoken, rows)) or tr("No requests"))
        self.setFixedHeight((max(1, len(rows)) + 1) * self._row_height)
        self.update()

    def whole_width(self) -> int:
        """The width at which no name is cut."""
        names = (self.accessibleName(), *(row.name for row in self.rows))
        return max(map(self.fontMetrics().horizontalAdvance, names)) + sum(self._columns) + 4

    def _spoken(self, row: TableRow) -> str:
        cells = (f"{name} {cell.spoken}" for name, cell in zip(self.headings, row.cells, strict=True))
        return tr("{name}: {value}", name=row.name, value=listed(cells))

    def event(self, event: QEvent) -> bool:
        """A long name is cut, so the pointer shows its row in full."""
        if event.type() is not QEvent.Type.ToolTip:
            return super().event(event)
        pointer = cast(QHelpEvent, event)
        index = pointer.y() // self._row_height - 1
        text = self._spoken(self.rows[index]) if 0 <= index < len(self.rows) else ""
        QToolTip.showText(pointer.globalPos(), plain_tooltip(text), self)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, boxes = colors(), [QRect(0, 0, self.width() - sum(self._columns), self._row_height)]
        for width in self._columns:
            boxes.append(QRect(boxes[-1].right() + 1, 0, width, self._row_height))
        name, *cells = boxes
        with painting(self) as painter:
            painter.setFont(font(0.92))
            draw_text(painter, name, self.accessibleName(), scheme.muted)
            for box, heading in zip(cells, self.headings, strict=True):
                draw_text(painter, box, heading, scheme.muted, _RIGHT)
            painter.setFont(self.font())
            if not self.rows:
                draw_text(painter, name.translated(0, self._row_height), tr("No requests"), scheme.muted)
            for row in self.rows:
                for box in boxes:
                    box.translate(0, self._row_height)
                painter.setFont(font(1, bold=row.strong))
                if row.series is not None:
                    draw_swatch(painter, name.left(), name.center().y() + 1, row.series)
                indent = 0 if row.series is None else SWATCH + 8
                draw_text(painter, name.adjusted(indent, 0, 0, 0), row.name, scheme.text)
                for box, cell in zip(cells, row.cells, strict=True):
                    draw_text(painter, box, cell.shown, scheme.text if row.strong else scheme.muted, _RIGHT)
