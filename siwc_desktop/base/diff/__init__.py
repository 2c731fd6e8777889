"""The difference between two texts: its changes, the rows that show them, and a patch.

Only a line feed ends a line, and a line keeps its ending, so no difference can go unreported.
Lines are counted from 0 here.
"""

import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, zip_longest
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from siwc_desktop.base.diff.matching import differences

CONTEXT_LINES = 3
#: In place of a line number, where a row has no line on that side.
ABSENT = -1

_MAX_SLIDE = 64
_MAX_COMPARED_CHARACTERS = 4000
_MIN_SHARED_FRACTION = 0.25
_TOKEN = re.compile(r"[A-Za-z0-9_]+|.", re.DOTALL)
_COINCIDENCE = re.compile(r"\W")
#: Within a change, lines are paired if only their indentation differs, or else by their YAML key.
_PAIRING_KEYS: tuple[Callable[[str], str], ...] = (str.strip, lambda line: line.partition(":")[0].strip())


class Side(IntEnum):
    OLD = 0
    NEW = 1


class Change(NamedTuple):
    """These old lines gave way to these new lines. Either range may be empty."""

    old: range
    new: range


class Rows:
    """Lines laid out in rows. Each pair is indexed by `Side`."""

    def __init__(self) -> None:
        self.line_at = (array("i"), array("i"))
        self.row_of = (array("i"), array("i"))
        self.changed = bytearray()
        #: The rows of each of the diff's changes.
        self.changes: list[range] = []

    def __len__(self) -> int:
        return len(self.changed)

    def add_unchanged(self, count: int) -> None:
        rows = array("i", range(len(self), len(self) + count))
        for lines, row_of in zip(self.line_at, self.row_of, strict=True):
            lines.extend(range(len(row_of), len(row_of) + count))
            row_of.extend(rows)
        self.changed += bytes(count)

    def add_change(self, pairs: Iterable[tuple[int, int]]) -> None:
        start = len(self)
        for pair in pairs:
            for line, lines, row_of in zip(pair, self.line_at, self.row_of, strict=True):
                lines.append(line)
                if line != ABSENT:
                    row_of.append(len(self))
            self.changed.append(True)
        self.changes.append(range(start, len(self)))


class Diff:
    """Takes a while for long texts, so build it off the UI thread. It never changes afterwards."""

    def __init__(self, old_text: str, new_text: str) -> None:
        self.lines = old, new = _split(old_text), _split(new_text)
        self.changes = _changes(old, new)
        self.removed = sum(len(change.old) for change in self.changes)
        self.added = sum(len(change.new) for change in self.changes)
        windows_endings = old_text.count("\r\n") + new_text.count("\r\n")
        self.mixed_endings = 0 < windows_endings < old_text.count("\n") + new_text.count("\n")
        self.aligned, self.unified = Rows(), Rows()
        done = 0
        for change in self.changes:
            self._add_unchanged(change.old.start - done)
            self.aligned.add_change(_pairs(old, new, change, _PAIRING_KEYS))
            self.unified.add_change([(i, ABSENT) for i in change.old] + [(ABSENT, j) for j in change.new])
            done = change.old.stop
        self._add_unchanged(len(old) - done)

    def text(self, side: Side, line: int) -> str:
        """A line as a reader should see it: a carriage return stays unless every line has one."""
        text = self.lines[side][line]
        return text.removesuffix("\r\n" if text.endswith("\r\n") and not self.mixed_endings else "\n")

    def spans(self, side: Side, line: int) -> list[range]:
        """The characters in which a changed line differs from the one opposite it, if they are alike."""
        row = self.aligned.row_of[side][line]
        old, new = (lines[row] for lines in self.aligned.line_at)
        if not self.aligned.changed[row] or ABSENT in (old, new):
            return []
        edits = _edits(self.text(Side.OLD, old), self.text(Side.NEW, new))
        return [edit[side] for edit in edits if edit[side]]

    def patch(self, old_name: str, new_name: str) -> str:
        return _patch(*self.lines, self.changes, old_name, new_name)

    def _add_unchanged(self, count: int) -> None:
        self.aligned.add_unchanged(count)
        self.unified.add_unchanged(count)


def unified_patch(old_text: str, new_text: str, old_name: str, new_name: str) -> str:
    """Text for `patch` or `git apply`; empty if nothing differs. Write it without newline translation."""
    old, new = _split(old_text), _split(new_text)
    return _patch(old, new, _changes(old, new), old_name, new_name)


def _split(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()


def _changes(old: list[str], new: list[str]) -> list[Change]:
    """The differences, with each pure addition or removal moved to where it reads best."""
    changes: list[Change] = []
    for change in map(Change._make, differences(old, new)):
        while changes and (joined := _joined(old, new, changes[-1], change)):
            changes.pop()
            change = joined
        changes.append(change)
    for index, change in enumerate(changes):
        above = changes[index - 1].old.stop + 1 if index else 0
        below = changes[index + 1].old.start - 1 if index + 1 < len(changes) else len(old)
        shifts = _shifts(old, new, change, above - change.old.start, below - change.old.stop)
        if len(shifts) > 1:
            lines, block = (old, change.old) if change.old else (new, change.new)
            # Starting at the shallowest line keeps a YAML entry in one piece.
            best = min(reversed(shifts), key=lambda shift: _depth(lines[block.start + shift]))
            changes[index] = Change(*(range(part.start + best, part.stop + best) for part in change))
    return changes


def _shifts(old: list[str], new: list[str], change: Change, lowest: int, highest: int) -> range:
    """How far a change can slide over equal lines and still describe the same edit."""
    parts = [(lines, part) for lines, part in zip((old, new), change, strict=True) if part]

    def repeats(shift: int) -> bool:
        return all(lines[part.start + shift] == lines[part.stop + shift] for lines, part in parts)

    up = down = 0
    while up > max(lowest, -_MAX_SLIDE) and repeats(up - 1):
        up -= 1
    while down < min(highest, _MAX_SLIDE) and repeats(down):
        down += 1
    return range(up, down + 1)


def _joined(old: list[str], new: list[str], first: Change, second: Change) -> Change | None:
    """One change in place of two, if either can slide up to the other."""
    gap = second.old.start - first.old.stop
    if gap > _MAX_SLIDE:
        return None
    if -gap in _shifts(old, new, second, -gap, 0):
        return Change(*(range(a.start, b.stop - gap) for a, b in zip(first, second, strict=True)))
    if gap in _shifts(old, new, first, 0, gap):
        return Change(*(range(a.start + gap, b.stop) for a, b in zip(first, second, strict=True)))
    return None


def _depth(line: str) -> float:
    return len(line) - len(line.lstrip()) if line.strip() else float("inf")


def _pairs(
    old: list[str], new: list[str], change: Change, keys: Sequence[Callable[[str], str]]
) -> Iterator[tuple[int, int]]:
    """The rows of one change, with lines that resemble each other side by side."""
    if not (keys and change.old and change.new) or len(change.old) == len(change.new) == 1:
        yield from zip_longest(change.old, change.new, fillvalue=ABSENT)
        return
    key = keys[0]
    i = j = 0
    for left, right in differences([key(old[n]) for n in change.old], [key(new[n]) for n in change.new]):
        yield from zip(change.old[i : left.start], change.new[j : right.start], strict=True)
        i, j = left.stop, right.stop
        yield from _pairs(old, new, Change(change.old[left.start : i], change.new[right.start : j]), keys[1:])
    yield from zip(change.old[i:], change.new[j:], strict=True)


@lru_cache(maxsize=128)  # Each side asks in turn.
def _edits(old: str, new: str) -> list[Change]:
    """The ranges of characters that differ, word by word; none if the lines have little in common."""
    if max(len(old), len(new)) > _MAX_COMPARED_CHARACTERS:
        start = Prefix.similarity(old, new)
        tail = Postfix.similarity(old[start:], new[start:])
        return [Change(range(start, len(old) - tail), range(start, len(new) - tail))]
    tokens = _TOKEN.findall(old), _TOKEN.findall(new)
    offsets = [list(accumulate(map(len, each), initial=0)) for each in tokens]
    edits: list[Change] = []
    for parts in differences(*tokens):
        edit = Change(
            *(range(at[part.start], at[part.stop]) for at, part in zip(offsets, parts, strict=True))
        )
        # A lone shared hyphen or space is a coincidence, and would cut the highlight into scraps.
        if edits and _COINCIDENCE.fullmatch(old, edits[-1].old.stop, edit.old.start):
            edit = Change(*(range(a.start, b.stop) for a, b in zip(edits.pop(), edit, strict=True)))
        edits.append(edit)
    shared = len(old.lstrip()) - sum(len(old[edit.old.start : edit.old.stop].strip()) for edit in edits)
    return edits if shared >= _MIN_SHARED_FRACTION * min(len(old.lstrip()), len(new.lstrip())) else []


def _patch(old: list[str], new: list[str], changes: list[Change], old_name: str, new_name: str) -> str:
    hunks: list[list[Change]] = []
    for change in changes:
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * CONTEXT_LINES:
            hunks.append([])
        hunks[-1].append(change)
    lines = [f"--- {_label(old_name)}\n", f"+++ {_label(new_name)}\n"] if hunks else []
    for hunk in hunks:
        before = min(CONTEXT_LINES, hunk[0].old.start)
        after = min(CONTEXT_LINES, len(old) - hunk[-1].old.stop)
        spans = [range(a.start - before, b.stop + after) for a, b in zip(hunk[0], hunk[-1], strict=True)]
        old_place, new_place = (f"{span.start + bool(span)},{len(span)}" for span in spans)
        lines.append(f"@@ -{old_place} +{new_place} @@\n")
        done = spans[Side.OLD].start
        for change in hunk:
            lines += (f" {line}" for line in old[done : change.old.start])
            lines += (f"-{old[i]}" for i in change.old)
            lines += (f"+{new[j]}" for j in change.new)
            done = change.old.stop
        lines += (f" {line}" for line in old[done : done + after])
    return "".join(line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _label(name: str) -> str:
    """A file name as a patch header needs it: quoted if it could break the line, ended if it has spaces."""
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda match: f"\\{ord(match[0]):03o}", name)
    if escaped != name:
        return f'"{escaped}"'
    return f"{name}\t" if " " in name else name
