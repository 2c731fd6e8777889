"""The scrolling surface. Both panes share one pair of scroll bars, so they cannot drift apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from math import ceil

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QFontInfo, QFontMetricsF, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QWidget

from siwc_desktop.base.diff import Diff, Side
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.diff.grid import Grid
from siwc_desktop.ui.diff.minimap import Minimap
from siwc_desktop.ui.diff.model import DiffDocument
from siwc_desktop.ui.diff.painting import Colours, Frame, fold_title
from siwc_desktop.ui.kit.theme import font

_SPOKEN_CHARACTERS = 500
_SAMPLED_LINES = 50
_USUAL_LINE_CELLS = 72
_SIDEWAYS_MARGIN_CELLS = 4


class Canvas(QAbstractScrollArea):
    """Change `document`, then call `refresh()` or `follow_caret()`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.document = DiffDocument(Diff("", ""), ("", ""), unified=False)
        self._code = font(0.92, mono=True)
        self._code.setKerning(False)
        self._widest = 0
        self._overview = Minimap()
        self.setVerticalScrollBar(self._overview)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.horizontalScrollBar().setAccessibleName(tr("Scroll sideways"))
        self.setFrameShape(QFrame.Shape.NoFrame)
        # Handed a widget that Qt made, PySide sets up every widget class to learn which one it is.
        viewport = QWidget()
        viewport.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setViewport(viewport)

    def set_document(self, document: DiffDocument) -> None:
        self.document = document
        self._widest = 0
        self.setAccessibleName(
            tr("Changes from {old} to {new}", old=document.titles[0], new=document.titles[1])
        )
        self._overview.setValue(0)
        self.horizontalScrollBar().setValue(0)
        self.refresh()

    def grid(self) -> Grid:
        metrics = QFontMetricsF(self._code)
        cell = metrics.horizontalAdvance("0")
        digits = len(str(max(99, *map(len, self.document.diff.lines))))
        return Grid(
            width=self.viewport().width(),
            height=self.viewport().height(),
            cell=cell,
            row_height=ceil(QFontInfo(self._code).pixelSize() * 1.65),
            numbers=round((digits + 1.5) * cell),
            unified=self.document.unified,
            scroll_x=self.horizontalScrollBar().value(),
            scroll_y=self._overview.value(),
        )

    def fits_side_by_side(self) -> bool:
        """Whether half of the width would hold the first changed lines, or at least a usual line."""
        diff, grid = self.document.diff, replace(self.grid(), unified=False)
        lines = (diff.text(side, line) for change in diff.changes for side in Side for line in change[side])
        longest = max(map(len, islice(lines, _SAMPLED_LINES)), default=0)
        return min(longest, _USUAL_LINE_CELLS) * grid.cell <= grid.text_width

    def refresh(self) -> None:
        self._fit_scroll_bars()
        self.setAccessibleDescription(self._spoken())
        self.viewport().update()
        self.changed.emit()

    def follow_caret(self, *, centre: int = 0) -> None:
        """Brings the caret into view. With `centre`, that many rows from it, in the middle if need be."""
        self.refresh()
        document, grid = self.document, self.grid()
        top = document.folds.slot_of(document.caret.row) * grid.row_height
        spare = grid.body_height - max(1, centre) * grid.row_height
        if not centre:
            self._overview.setValue(min(top, max(grid.scroll_y, top - spare)))
        elif not top - spare <= grid.scroll_y <= top:
            self._overview.setValue(top - max(spare // 2, min(grid.row_height * 2, grid.body_height // 3)))
        x = round(
            document.cells(document.caret.row, document.pane).columns[document.caret.offset] * grid.cell
        )
        margin = min(round(_SIDEWAYS_MARGIN_CELLS * grid.cell), grid.text_width // 3)
        self.horizontalScrollBar().setValue(min(x - margin, max(grid.scroll_x, x + margin - grid.text_width)))

    @contextmanager
    def keeping_place(self) -> Iterator[None]:
        """While rows are rearranged, holds the caret's line still, or the top line if the caret is away."""
        document, grid = self.document, self.grid()
        slots = grid.slots_in_view(document.folds.slot_count)
        caret = document.folds.slot_of(document.caret.row)
        slot = caret if caret in slots else slots.start
        source = document.any_source(document.folds.first_row(slot))
        yield
        self.refresh()
        if source:
            moved = document.folds.slot_of(document.rows.row_of[source[0]][source[1]]) - slot
            self._overview.setValue(grid.scroll_y + moved * grid.row_height)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            frame = Frame(painter, self.document, self.grid(), Colours(), self._code)
            frame.paint(event.rect(), self.hasFocus())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bars()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if dx:
            self.viewport().update()
        else:  # Qt moves the pixels, so only the rows that come into view are painted.
            grid = self.grid()
            self.viewport().scroll(0, dy, QRect(0, grid.header, grid.width, grid.body_height))
        if dy:
            self._fit_sideways()

    def _fit_scroll_bars(self) -> None:
        grid, bar = self.grid(), self._overview
        bar.setSingleStep(grid.row_height)
        bar.setPageStep(grid.body_height)
        bar.setMaximum(max(0, self.document.folds.slot_count * grid.row_height - grid.body_height))
        bar.chart(self.document, grid.row_height)
        self._fit_sideways()

    def _fit_sideways(self) -> None:
        """The range grows as longer lines come into view, so that no line is measured in advance."""
        document, grid, bar = self.document, self.grid(), self.horizontalScrollBar()
        for row in map(document.folds.at, grid.slots_in_view(document.folds.slot_count)):
            for pane in document.panes:
                if isinstance(row, int) and (line := document.line(row, pane)):
                    self._widest = max(self._widest, line.cells.columns[-1])
        bar.setSingleStep(ceil(2 * grid.cell))
        bar.setPageStep(grid.text_width)
        bar.setMaximum(max(0, ceil((self._widest + 1) * grid.cell) - grid.text_width))

    def _spoken(self) -> str:
        """The caret's row, for a screen reader."""
        document, row = self.document, self.document.caret.row
        if fold := document.fold_at(row):
            return tr("{lines}. Press Enter to show them.", lines=fold_title(fold))
        line = document.line(row, document.pane)
        if line is None:
            return tr("No line on this side")
        fields = {"number": line.index + 1, "text": line.cells.text[:_SPOKEN_CHARACTERS]}
        if not document.rows.changed[row]:
            return tr("Line {number}: {text}", **fields)
        if line.side is Side.OLD:
            return tr("Removed line {number}: {text}", **fields)
        return tr("Added line {number}: {text}", **fields)
