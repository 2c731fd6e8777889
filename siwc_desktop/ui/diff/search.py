"""Finds text in every row, folded or not, a slice of time at a time."""

import re
import time
from array import array
from bisect import bisect_left
from collections.abc import Iterator

from siwc_desktop.base.diff import Side
from siwc_desktop.ui.diff.document import DiffDocument, Place

_OFFSETS = 2**32


def _key(place: Place, pane: Side) -> int:
    """A match as one number in reading order, because there can be a million of them."""
    return (place.row * len(Side) + pane) * _OFFSETS + place.offset


class Search:
    """Ignores case. A match in an unchanged line counts once, although both panes show it."""

    def __init__(self, document: DiffDocument, text: str) -> None:
        self.pattern = re.compile(re.escape(text), re.IGNORECASE)
        self.length = len(text)
        self.finished = False
        self._keys = array("q")
        self._scan = self._scanning(document)

    def __len__(self) -> int:
        return len(self._keys)

    def advance(self, seconds: float) -> None:
        stop = time.perf_counter() + seconds
        self.finished = all(time.perf_counter() < stop for _ in self._scan)

    def match(self, index: int) -> tuple[Place, Side]:
        cell, offset = divmod(self._keys[index], _OFFSETS)
        row, pane = divmod(cell, len(Side))
        return Place(row, offset), Side(pane)

    def matches_before(self, place: Place, pane: Side) -> int:
        return bisect_left(self._keys, _key(place, pane))

    def _scanning(self, document: DiffDocument) -> Iterator[None]:
        lines, find = document.diff.lines, self.pattern.finditer
        for row, changed in enumerate(document.rows.changed):
            for pane in document.panes if changed else (Side.NEW,):
                if source := document.source(row, pane):
                    for found in find(lines[source[0]][source[1]]):
                        self._keys.append(_key(Place(row, found.start()), pane))
                        yield
            yield
