"""What the viewer shows, apart from any pixels: the layout, the folds, the caret and the selection."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from siwc_desktop.base.diff import ABSENT, CONTEXT_LINES, Diff, Rows, Side
from siwc_desktop.ui.diff.cells import Cells
from siwc_desktop.ui.diff.syntax import Syntax, Token

#: Hiding fewer rows than this saves too little to be worth a click.
_SMALLEST_FOLD = 4


def unchanged_stretches(rows: Rows) -> list[range]:
    """The rows that are not near any change; none if nothing changed."""
    if not rows.changes:
        return []
    between = (range(a.stop + CONTEXT_LINES, b.start - CONTEXT_LINES) for a, b in pairwise(rows.changes))
    first = range(rows.changes[0].start - CONTEXT_LINES)
    return [first, *between, range(rows.changes[-1].stop + CONTEXT_LINES, len(rows))]


class Folds:
    """Which unchanged rows are folded away. A slot is a line on the screen: one row, or one fold."""

    def __init__(self, row_count: int, hidden: Iterable[range]) -> None:
        self.hidden = [fold for fold in hidden if len(fold) >= _SMALLEST_FOLD]
        self._row_count = row_count
        self._slots: list[int] = []
        saved = 0
        for fold in self.hidden:
            self._slots.append(fold.start - saved)
            saved += len(fold) - 1
        self.slot_count = row_count - saved

    def at(self, slot: int) -> int | range:
        """The row or the fold in a slot."""
        index = bisect_right(self._slots, slot) - 1
        if index < 0:
            return slot
        fold, past = self.hidden[index], slot - self._slots[index]
        return fold.stop + past - 1 if past else fold

    def first_row(self, slot: int) -> int:
        content = self.at(slot)
        return content.start if isinstance(content, range) else content

    def slot_of(self, row: int) -> int:
        index = bisect_right(self.hidden, row, key=lambda fold: fold.start) - 1
        if index < 0:
            return row
        return self._slots[index] + max(0, row - self.hidden[index].stop + 1)

    def showing(self, rows: range) -> "Folds":
        """The same folds, but with these rows in view."""
        first = bisect_right(self.hidden, rows.start, key=lambda fold: fold.stop)
        last = bisect_left(self.hidden, rows.stop, key=lambda fold: fold.start)
        if first >= last:
            return self
        rest = range(self.hidden[first].start, rows.start), range(rows.stop, self.hidden[last - 1].stop)
        return Folds(self._row_count, [*self.hidden[:first], *rest, *self.hidden[last:]])


_CACHED_LINES = 1024
_WORD = re.compile(r"\w+|\S")
_LONGEST_WORD = 1000


class Place(NamedTuple):
    row: int
    offset: int


@dataclass(frozen=True)
class Line:
    """A line that is ready to be painted."""

    side: Side
    index: int
    cells: Cells
    tokens: list[tuple[int, int, Token]]
    spans: list[range]


class DiffDocument:
    """A pane is named by the side that it shows. The unified layout has only the NEW pane."""

    def __init__(self, diff: Diff, titles: tuple[str, str], unified: bool) -> None:
        self.diff = diff
        self.titles = titles
        self.unified = unified
        self.syntax = [Syntax(lines) for lines in diff.lines]
        self.folds = Folds(len(self.rows), unchanged_stretches(self.rows))
        self.pane = Side.NEW
        self.caret = self.anchor = Place(self.rows.changes[0].start if diff.changes else 0, 0)
        self.sought: re.Pattern[str] | None = None
        self._lines: dict[tuple[Side, int], Line] = {}

    @property
    def rows(self) -> Rows:
        return self.diff.unified if self.unified else self.diff.aligned

    @property
    def panes(self) -> tuple[Side, ...]:
        return (Side.NEW,) if self.unified else (Side.OLD, Side.NEW)

    def source(self, row: int, pane: Side) -> tuple[Side, int] | None:
        """The line that a pane shows in a row, if any."""
        for side in (Side.NEW, Side.OLD) if self.unified else (pane,):
            if row < len(self.rows) and (line := self.rows.line_at[side][row]) != ABSENT:
                return side, line
        return None

    def any_source(self, row: int) -> tuple[Side, int] | None:
        return self.source(row, self.pane) or self.source(row, Side(1 - self.pane))

    def line(self, row: int, pane: Side) -> Line | None:
        source = self.source(row, pane)
        if source is None:
            return None
        if source not in self._lines:
            if len(self._lines) >= _CACHED_LINES:
                del self._lines[next(iter(self._lines))]
            side, index = source
            text = self.diff.text(side, index)
            tokens = self.syntax[side].tokens(index, text)
            self._lines[source] = Line(side, index, Cells(text), tokens, self.diff.spans(side, index))
        return self._lines[source]

    def cells(self, row: int, pane: Side) -> Cells:
        """Empty where the pane has no line, or the row is folded away."""
        line = None if self.fold_at(row) else self.line(row, pane)
        return line.cells if line else Cells("")

    def fold_at(self, row: int) -> range | None:
        content = self.folds.at(self.folds.slot_of(row))
        return content if isinstance(content, range) else None

    def set_unified(self, unified: bool) -> None:
        """Changes the layout, and keeps the folds and the caret's line."""
        row, offset = self.caret
        source = self.any_source(row)
        lines = self.rows.line_at[Side.NEW]
        self.unified = unified
        row_of = self.rows.row_of[Side.NEW]
        hidden = (range(row_of[lines[fold.start]], row_of[lines[fold[-1]]] + 1) for fold in self.folds.hidden)
        self.folds = Folds(len(self.rows), hidden)
        side, line = source or (Side.NEW, ABSENT)
        self.pane = Side.NEW if unified else side
        self.move(Place(self.rows.row_of[side][line] if source else 0, offset))

    def fold_unchanged(self, fold: bool) -> None:
        self.folds = Folds(len(self.rows), unchanged_stretches(self.rows) if fold else ())
        if self.fold_at(self.caret.row):
            self.move(self.caret)

    def unfold_around(self, row: int) -> None:
        if self.fold_at(row):
            self.folds = self.folds.showing(range(row - CONTEXT_LINES, row + CONTEXT_LINES + 1))

    def move(self, place: Place, *, extend: bool = False) -> None:
        self.caret = Place(place.row, min(place.offset, len(self.cells(place.row, self.pane).text)))
        if not extend:
            self.anchor = self.caret

    def place_at(self, slot: int, column: float) -> Place:
        row = self.folds.first_row(max(0, min(slot, self.folds.slot_count - 1)))
        return Place(row, self.cells(row, self.pane).nearest(column))

    def beside_caret(self, forward: bool, *, by_word: bool) -> Place:
        row, offset = self.caret
        text = self.cells(row, self.pane).text
        slot = self.folds.slot_of(row)
        if forward and offset >= len(text):
            return self.place_at(slot + 1, 0) if slot + 1 < self.folds.slot_count else self.caret
        if not forward and offset == 0:
            return self.place_at(slot - 1, float("inf")) if slot else self.caret
        if not by_word:
            return Place(row, offset + (1 if forward else -1))
        if forward:
            word = _WORD.search(text, offset)
            return Place(row, word.end() if word else len(text))
        words = _WORD.finditer(text, max(0, offset - _LONGEST_WORD), offset)
        return Place(row, max((word.start() for word in words), default=0))

    def select_word(self) -> None:
        row, offset = self.caret
        for word in _WORD.finditer(self.cells(row, self.pane).text, max(0, offset - _LONGEST_WORD)):
            if word.end() > offset or (word.end() == offset and word[0].isalnum()):
                self.anchor, self.caret = Place(row, word.start()), Place(row, word.end())
                return

    def select_all(self) -> None:
        # One row past the end, so that the last line is whole even when it is folded away.
        self.anchor, self.caret = Place(len(self.rows), 0), Place(0, 0)

    def selected_in(self, row: int, length: int) -> range:
        """The selected characters of a row. Its line ending counts as the one past `length`."""
        start, end = sorted((self.anchor, self.caret))
        if not start.row <= row <= end.row:
            return range(0)
        return range(start.offset if row == start.row else 0, end.offset if row == end.row else length + 1)

    def selected_text(self) -> str:
        """The file's own characters, including folded lines."""
        start, end = sorted((self.anchor, self.caret))
        parts = []
        for row in range(start.row, end.row + 1):
            if source := self.source(row, self.pane):
                text = self.diff.lines[source[0]][source[1]]
                parts.append(
                    text[start.offset if row == start.row else 0 : end.offset if row == end.row else None]
                )
        return "".join(parts)

    def current_change(self) -> int | None:
        index = bisect_right(self.rows.changes, self.caret.row, key=lambda rows: rows.start) - 1
        return index if index >= 0 and self.caret.row in self.rows.changes[index] else None

    def path_below(self, fold: range) -> list[str]:
        """Where in the YAML tree the text below a fold lies: its change, if it leads up to one."""
        source = self.any_source(fold.stop + CONTEXT_LINES)
        return self.syntax[source[0]].path(source[1]) if source else []

    def neighbouring_change(self, forward: bool) -> range:
        """The rows of the next or the previous change, wrapping round at the ends."""
        changes, row = self.rows.changes, self.caret.row
        if forward:
            return changes[bisect_right(changes, row, key=lambda rows: rows.start) % len(changes)]
        return changes[bisect_left(changes, row + 1, key=lambda rows: rows.stop) - 1]
