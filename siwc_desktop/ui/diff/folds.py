"""Which unchanged rows are folded away. A slot is a line on the screen: one row, or one fold."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise

from siwc_desktop.base.diff import CONTEXT_LINES, Rows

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
