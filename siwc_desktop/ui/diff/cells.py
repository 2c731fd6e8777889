"""Places a line's characters on a grid of equal cells.

Characters are drawn in the order of the file, and one with no visible shape becomes a label, so
neither a direction override nor a zero-width character can make a line look like another.
"""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

_TAB_CELLS = 4
#: Blank although Unicode counts them as letters, marks or symbols: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0100-\U000e01ef]"
)
#: Latin, Greek and Cyrillic, which a monospace font sets one to a cell.
_NARROW_RUN = re.compile("[ -~\u00c0-\u017f\u03a3-\u03c9\u0400-\u045f]+")
#: Han characters and their punctuation, which share one width.
WIDE_RUN = re.compile("[\u3001\u3002\u4e00-\u9fff\uff01-\uff5e]+")


@cache
def label(character: str) -> str:
    """What stands in for an invisible character; empty for any other."""
    if character.isprintable() and not _BLANK.match(character):
        return ""
    return {"\t": "→", "\r": "CR"}.get(character, f"U+{ord(character):04X}")


@cache
def _width(character: str) -> int:
    if character == "\t":
        return _TAB_CELLS
    if name := label(character):
        return len(name)
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


class Cells:
    def __init__(self, text: str) -> None:
        self.text = text
        #: The column at which each character starts, and then the line's width.
        self.columns: Sequence[int] = (
            range(len(text) + 1)
            if _NARROW_RUN.fullmatch(text)
            else array("i", accumulate(map(_width, text), initial=0))
        )

    def between(self, left: float, right: float) -> range:
        """The characters that touch these columns."""
        start = max(0, bisect_right(self.columns, left) - 1)
        return range(start, min(len(self.text), bisect_left(self.columns, right)))

    def nearest(self, column: float) -> int:
        """The gap between characters that is closest to a column."""
        offset = max(0, bisect_right(self.columns, column) - 1)
        if offset < len(self.text) and 2 * column > self.columns[offset] + self.columns[offset + 1]:
            return offset + 1
        return offset

    def pieces(self, start: int, stop: int) -> Iterator[range]:
        """What can be drawn in one go: a run of one width, or another character with its accents."""
        while start < stop:
            run = _NARROW_RUN.match(self.text, start, stop) or WIDE_RUN.match(self.text, start, stop)
            end = run.end() if run else start + 1
            if not label(self.text[start]):
                end = bisect_right(self.columns, self.columns[end], end, stop + 1) - 1
            yield range(start, end)
            start = end
