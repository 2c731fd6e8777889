"""The canvas with keyboard and mouse input."""

from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent

from siwc_desktop.base.diff import Side
from siwc_desktop.ui.diff.canvas import Canvas
from siwc_desktop.ui.diff.model import Place

_UNFOLD_STEP = 20
_DRAG_SCROLL_MS = 40
_END_OF_LINE = float("inf")
_Key = QKeySequence.StandardKey
#: Each movement's keys on this platform: to move the caret, and to extend the selection.
_MOVEMENTS = {
    _Key.MoveToPreviousChar: _Key.SelectPreviousChar,
    _Key.MoveToNextChar: _Key.SelectNextChar,
    _Key.MoveToPreviousWord: _Key.SelectPreviousWord,
    _Key.MoveToNextWord: _Key.SelectNextWord,
    _Key.MoveToPreviousLine: _Key.SelectPreviousLine,
    _Key.MoveToNextLine: _Key.SelectNextLine,
    _Key.MoveToPreviousPage: _Key.SelectPreviousPage,
    _Key.MoveToNextPage: _Key.SelectNextPage,
    _Key.MoveToStartOfLine: _Key.SelectStartOfLine,
    _Key.MoveToEndOfLine: _Key.SelectEndOfLine,
    _Key.MoveToStartOfDocument: _Key.SelectStartOfDocument,
    _Key.MoveToEndOfDocument: _Key.SelectEndOfDocument,
}


class DiffView(Canvas):
    def __init__(self) -> None:
        super().__init__()
        #: Where the last step up or down ended, and the column that such steps aim for.
        self._goal: tuple[Place | None, float] = (None, 0)
        self._dragged_to: QPointF | None = None
        self._drag_scroll = QTimer(self, interval=_DRAG_SCROLL_MS)
        self._drag_scroll.timeout.connect(self._drag)
        self.viewport().setMouseTracking(True)

    def copy(self) -> None:
        if text := self.document.selected_text():
            QGuiApplication.clipboard().setText(text)

    def select_all(self) -> None:
        self.document.select_all()
        self.refresh()

    def switch_side(self) -> None:
        if not self.document.unified:
            self.document.pane = Side(1 - self.document.pane)
            self.document.move(self.document.caret)
            self.follow_caret()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        for movement, selecting in _MOVEMENTS.items():
            if event.matches(movement) or event.matches(selecting):
                self.document.move(self._destination(movement), extend=event.matches(selecting))
                self.follow_caret()
                return
        fold = self.document.fold_at(self.document.caret.row)
        if fold and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._unfold(fold)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        document, grid, point = self.document, self.grid(), event.position()
        if event.button() != Qt.MouseButton.LeftButton or point.y() < grid.header:
            return
        if fold := self._fold_under(point):
            if point.x() >= grid.gutter:
                self._unfold(fold)
            else:
                self._unfold(fold[:_UNFOLD_STEP] if point.x() < grid.gutter / 2 else fold[-_UNFOLD_STEP:])
            return
        pane = grid.pane_at(point.x())
        extend = pane is document.pane and bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        document.pane = pane
        document.move(self._place_under(point), extend=extend)
        self._dragged_to = point
        self.refresh()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._dragged_to is not None:
            self._dragged_to = point
            self._drag()
            # Keeps scrolling while the pointer rests outside.
            self._drag_scroll.start()
        elif point.y() < self.grid().header:
            self.viewport().unsetCursor()
        else:
            shape = Qt.CursorShape
            self.viewport().setCursor(
                shape.PointingHandCursor if self._fold_under(point) else shape.IBeamCursor
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged_to = None
        self._drag_scroll.stop()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if self._dragged_to is not None:
            self._dragged_to = None
            self.document.select_word()
            self.refresh()

    def _destination(self, movement: QKeySequence.StandardKey) -> Place:
        document, grid = self.document, self.grid()
        slot = document.folds.slot_of(document.caret.row)
        page = max(1, grid.body_height // grid.row_height - 1)
        match movement:
            case _Key.MoveToPreviousChar | _Key.MoveToNextChar:
                return document.beside_caret(movement == _Key.MoveToNextChar, by_word=False)
            case _Key.MoveToPreviousWord | _Key.MoveToNextWord:
                return document.beside_caret(movement == _Key.MoveToNextWord, by_word=True)
            case _Key.MoveToPreviousLine | _Key.MoveToNextLine:
                return self._straight_to(slot + (1 if movement == _Key.MoveToNextLine else -1))
            case _Key.MoveToPreviousPage | _Key.MoveToNextPage:
                return self._straight_to(slot + (page if movement == _Key.MoveToNextPage else -page))
            case _Key.MoveToStartOfLine:
                return Place(document.caret.row, 0)
            case _Key.MoveToEndOfLine:
                return document.place_at(slot, _END_OF_LINE)
            case _Key.MoveToStartOfDocument:
                return Place(0, 0)
            case _:
                return document.place_at(document.folds.slot_count, _END_OF_LINE)

    def _straight_to(self, slot: int) -> Place:
        document = self.document
        reached, column = self._goal
        if reached != document.caret:
            column = document.cells(document.caret.row, document.pane).columns[document.caret.offset]
        place = document.place_at(slot, column)
        self._goal = (place, column)
        return place

    def _drag(self) -> None:
        if self._dragged_to is not None:
            self.document.move(self._place_under(self._dragged_to), extend=True)
            self.follow_caret()

    def _unfold(self, rows: range) -> None:
        self.document.folds = self.document.folds.showing(rows)
        self.refresh()

    def _place_under(self, point: QPointF) -> Place:
        grid = self.grid()
        return self.document.place_at(grid.slot_at(point.y()), grid.column_at(self.document.pane, point.x()))

    def _fold_under(self, point: QPointF) -> range | None:
        content = self.document.folds.at(self.grid().slot_at(point.y()))
        return content if isinstance(content, range) else None
