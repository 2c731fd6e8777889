"""The viewer's colours, and the painting of the rows and columns that are in view."""

from functools import cached_property

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter

from siwc_desktop.base.diff import ABSENT, Side
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.ui.diff.cells import WIDE_RUN, label
from siwc_desktop.ui.diff.grid import SIGN_CELLS, Grid
from siwc_desktop.ui.diff.model import DiffDocument, Line
from siwc_desktop.ui.diff.syntax import Token
from siwc_desktop.ui.kit.painting import draw_icon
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


_SIGNS = {Side.OLD: "−", Side.NEW: "+"}
_CENTRED = Qt.AlignmentFlag.AlignCenter
_LEADING = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_MARGIN = 12
_EDGE = 12


def fold_title(fold: range) -> str:
    return trn("{count} unchanged line", "{count} unchanged lines", len(fold))


class Frame:
    def __init__(
        self, painter: QPainter, document: DiffDocument, grid: Grid, colours: Colours, code: QFont
    ) -> None:
        self._painter = painter
        self._document = document
        self._grid = grid
        self._colours = colours
        self._prose = painter.font()
        self._code = code
        self._small = QFont(code)
        self._small.setPointSizeF(code.pointSizeF() * 0.8)
        metrics = QFontMetricsF(code)
        self._baseline = round((grid.row_height - metrics.height()) / 2 + metrics.ascent())

    def paint(self, area: QRect, focused: bool) -> None:
        painter, document, grid = self._painter, self._document, self._grid
        painter.fillRect(area, self._colours.base)
        in_view = grid.slots_in_view(document.folds.slot_count)
        touched = range(grid.slot_at(area.top()), grid.slot_at(area.bottom()) + 1)
        slots = [(grid.y(slot), document.folds.at(slot)) for slot in in_view if slot in touched]
        rows = [(y, row) for y, row in slots if isinstance(row, int)]
        painter.setFont(self._code)
        for pane in document.panes:
            lines = [(y, row, document.line(row, pane)) for y, row in rows]
            for y, row, line in lines:
                self._background(pane, y, row, line)
            painter.setClipRect(grid.left(pane) + grid.gutter, 0, grid.text_width, grid.height)
            for y, row, line in lines:
                if line:
                    self._line(pane, y, row, line)
            painter.setClipping(False)
        if not document.unified:
            painter.fillRect(grid.pane_width, 0, 1, grid.height, self._colours.rule)
        painter.setFont(self._prose)
        for y, fold in slots:
            if isinstance(fold, range):
                self._fold(y, fold)
        self._position(focused)
        if area.top() < grid.header:
            self._header(focused)

    def _background(self, pane: Side, y: int, row: int, line: Line | None) -> None:
        painter, grid, colours, rows = self._painter, self._grid, self._colours, self._document.rows
        left = grid.left(pane)
        area = QRect(left, y, grid.pane_width, grid.row_height)
        if line is None:
            painter.setBrushOrigin(0, -grid.scroll_y)
            painter.fillRect(area, QBrush(colours.rule, Qt.BrushStyle.BDiagPattern))
            return
        if rows.changed[row]:
            painter.fillRect(area, colours.line[line.side])
            painter.setPen(colours.mark[line.side])
            painter.drawText(round(left + grid.gutter - 2 * grid.cell), y + self._baseline, _SIGNS[line.side])
        else:
            painter.setPen(colours.muted)
        for side in Side if grid.unified else (pane,):
            left += grid.numbers
            if (index := rows.line_at[side][row]) != ABSENT:
                number = str(index + 1)
                painter.drawText(round(left - len(number) * grid.cell), y + self._baseline, number)

    def _line(self, pane: Side, y: int, row: int, line: Line) -> None:
        painter, document, grid, colours = self._painter, self._document, self._grid, self._colours
        text, columns = line.cells.text, line.cells.columns
        origin, cell = grid.x(pane, 0), grid.cell
        shown = line.cells.between(grid.scroll_x / cell, (grid.scroll_x + grid.text_width) / cell)

        def shade(start: int, stop: int, colour: QColor, top: int = 0) -> None:
            start, stop = max(start, shown.start), min(stop, shown.stop + 1)
            if start < stop:
                width = (columns[stop] if stop <= len(text) else columns[-1] + 1) - columns[start]
                area = QRectF(origin + columns[start] * cell, y + top, width * cell, grid.row_height - top)
                painter.fillRect(area, colour)

        for span in line.spans:
            shade(span.start, span.stop, colours.span[line.side])
            shade(span.start, span.stop, colours.mark[line.side], top=grid.row_height - 1)
        selected = document.selected_in(row, len(text)) if pane is document.pane else range(0)
        if sought := document.sought:
            reach = len(sought.pattern)
            for found in sought.finditer(text, max(0, shown.start - reach), shown.stop + reach):
                if found.start() not in selected:
                    shade(*found.span(), colours.found)
                shade(*found.span(), colours.warning, top=grid.row_height - 2)
        shade(selected.start, selected.stop, colours.selection)

        for start, stop, token in line.tokens:
            for piece in line.cells.pieces(max(start, shown.start), min(stop, shown.stop)):
                x = origin + columns[piece.start] * cell
                self._piece(x, y, text[piece.start : piece.stop], colours.token[token])
        if document.rows.changed[row] and not document.diff.lines[line.side][line.index].endswith("\n"):
            note = tr("No line break at the end")
            width = QFontMetricsF(self._small).horizontalAdvance(note) + 2 * cell
            self._badge(QRectF(origin + (columns[-1] + 1) * cell, y, width, grid.row_height), note)
        if len(text) > shown.stop:
            # Padding must not be able to hide the rest of a line beyond the edge.
            edge = QRect(grid.left(pane) + grid.pane_width - _EDGE, y, _EDGE, grid.row_height)
            painter.fillRect(edge, colours.span[line.side] if document.rows.changed[row] else colours.band)
            draw_icon(painter, edge, "chevron-right", colours.text, _EDGE)

    def _piece(self, x: float, y: int, text: str, colour: QColor) -> None:
        painter, start = self._painter, QPointF(x, y + self._baseline)
        painter.setPen(colour)
        if text == "\t":
            painter.setPen(self._colours.muted)
            painter.drawText(start, label(text))
        elif name := label(text[0]):
            self._badge(QRectF(x, y, len(name) * self._grid.cell, self._grid.row_height), name)
        elif WIDE_RUN.match(text):
            painter.setFont(self._wide)
            painter.drawText(start, text)
            painter.setFont(self._code)
        else:
            painter.drawText(start, text)

    @cached_property
    def _wide(self) -> QFont:
        """Spaces Han characters two cells apart. Measuring one loads a font, so it waits until needed."""
        wide = QFont(self._code)
        spare = 2 * self._grid.cell - QFontMetricsF(wide).horizontalAdvance("\u5b57")
        wide.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, spare)
        return wide

    def _badge(self, area: QRectF, text: str) -> None:
        painter = self._painter
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self._colours.warning)
        painter.setFont(self._small)
        painter.drawRoundedRect(area.adjusted(0.5, 2.5, -0.5, -2.5), 3, 3)
        painter.drawText(area, _CENTRED, text)
        painter.restore()

    def _fold(self, y: int, fold: range) -> None:
        painter, document, grid, colours = self._painter, self._document, self._grid, self._colours
        area = QRect(0, y, grid.width, grid.row_height)
        painter.fillRect(area, colours.fold)
        if document.selected_in(fold.start, 0):
            painter.fillRect(area, colours.selection)
        painter.setPen(colours.accent)
        half = grid.gutter // 2
        draw_icon(painter, QRect(0, y, half, grid.row_height), "chevron-down", colours.accent, 14)
        draw_icon(painter, QRect(half, y, half, grid.row_height), "chevron-up", colours.accent, 14)
        title = fold_title(fold)
        area.adjust(grid.gutter, 0, -_MARGIN, 0)
        painter.drawText(area, _LEADING, title)
        if path := document.path_below(fold):
            area.adjust(
                painter.fontMetrics().horizontalAdvance(title) + round(SIGN_CELLS * grid.cell), 0, 0, 0
            )
            painter.setPen(colours.muted)
            self._elided(area, "  ›  ".join(path))

    def _position(self, focused: bool) -> None:
        """A bar beside the current change, and the caret."""
        painter, document, grid, accent = self._painter, self._document, self._grid, self._colours.accent
        if (index := document.current_change()) is not None:
            rows = document.rows.changes[index]
            top = grid.y(document.folds.slot_of(rows.start))
            for pane in document.panes:
                painter.fillRect(grid.left(pane), top, 3, len(rows) * grid.row_height, accent)
        if not focused:
            return
        row, offset = document.caret
        y = grid.y(document.folds.slot_of(row))
        if document.fold_at(row):
            painter.setPen(accent)
            painter.drawRect(0, y, grid.width - 1, grid.row_height - 1)
            return
        columns = document.cells(row, document.pane).columns
        x = round(grid.x(document.pane, columns[offset]))
        if 0 <= x - grid.left(document.pane) - grid.gutter < grid.text_width:
            painter.fillRect(x, y + 1, 2, grid.row_height - 2, self._colours.text)

    def _header(self, focused: bool) -> None:
        painter, document, grid, colours = self._painter, self._document, self._grid, self._colours
        painter.fillRect(0, 0, grid.width, grid.header, colours.band)
        for y in (0, grid.header - 1):
            painter.fillRect(0, y, grid.width, 1, colours.rule)
        if focused:
            painter.fillRect(grid.left(document.pane), grid.header - 2, grid.pane_width, 2, colours.accent)
        half = grid.width // 2
        for side, count in zip(Side, (document.diff.removed, document.diff.added), strict=True):
            area = QRect(side * half + _MARGIN, 0, half - 2 * _MARGIN, grid.header)
            tally = f"{_SIGNS[side]}{count:,}"
            painter.setPen(colours.mark[side])
            painter.drawText(area, _LEADING, tally)
            painter.setPen(colours.text)
            area.adjust(painter.fontMetrics().horizontalAdvance(tally) + _MARGIN, 0, 0, 0)
            self._elided(area, document.titles[side])

    def _elided(self, area: QRect, text: str) -> None:
        visible = "".join(label(character) or character for character in text)
        fitted = self._painter.fontMetrics().elidedText(visible, Qt.TextElideMode.ElideMiddle, area.width())
        self._painter.drawText(area, _LEADING, fitted)
