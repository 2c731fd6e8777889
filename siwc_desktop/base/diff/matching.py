"""Finds the lines that two texts share, in time that grows linearly with their length.

A longest common subsequence costs the product of the lengths, so long texts are cut at lines that
occur once on each side, and compared a window at a time.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

from rapidfuzz.distance import Indel

_WINDOW = 4096
_ANCHOR_SPACING = 512


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[range, range]]:
    """The stretches that differ, in order. What lies between them is equal."""
    # rapidfuzz would compare strings by hash; numbers cannot collide.
    numbers: dict[str, int] = {}
    unused = count()
    left, right = (list(map(numbers.setdefault, items, unused)) for items in (old, new))
    i = j = 0
    for start_i, start_j, size in (*_runs(left, right), (len(old), len(new), 0)):
        if (i, j) != (start_i, start_j):
            yield range(i, start_i), range(j, start_j)
        i, j = start_i + size, start_j + size


def _runs(old: list[int], new: list[int]) -> Iterator[tuple[int, int, int]]:
    """Each equal run, as its start on both sides and its size."""
    anchors = _anchors(old, new) if max(len(old), len(new)) > _WINDOW else []
    i = j = 0
    for stop_i, stop_j in (*anchors, (len(old), len(new))):
        while i < stop_i and j < stop_j:
            end_i, end_j = min(i + _WINDOW, stop_i), min(j + _WINDOW, stop_j)
            blocks = Indel.editops(old[i:end_i], new[j:end_j]).as_matching_blocks()
            runs = [(i + block.a, j + block.b, block.size) for block in blocks if block.size]
            if (end_i, end_j) == (stop_i, stop_j):
                yield from runs
                break
            # Matches near a window's far edge may lose to better ones beyond it.
            settled = [run for run in runs if max(run[0] - i, run[1] - j) < _WINDOW // 2] or runs[:1]
            if settled:
                yield from settled
                last_i, last_j, size = settled[-1]
                i, j = last_i + size, last_j + size
            else:
                i, j = (end_i if end_i < stop_i else i), (end_j if end_j < stop_j else j)
        i, j = stop_i, stop_j


def _anchors(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """Well-spaced places of lines that occur once on each side and keep their order."""
    in_old, in_new = Counter(old), Counter(new)
    # A line's number is the index at which it first occurred, so `i` is its place in `old`.
    pairs = [(i, j) for j, i in enumerate(new) if in_old.get(i) == 1 and in_new[i] == 1]
    tails: list[int] = []
    lengths = []
    for i, _ in pairs:
        length = bisect_left(tails, i)
        tails[length : length + 1] = (i,)
        lengths.append(length)
    longest: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(longest) - 1:
            longest.append(pair)
    spaced = [(0, 0)]
    for i, j in reversed(longest):
        if max(i - spaced[-1][0], j - spaced[-1][1]) >= _ANCHOR_SPACING:
            spaced.append((i, j))
    return spaced[1:]
