"""Compares two trees of DSH's configuration."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from siwc_desktop.base.yaml import Node, same
from siwc_desktop.dsh.host.config_rows import Trail


class ChangeKind(Enum):
    ADDED = auto()
    REMOVED = auto()
    CHANGED = auto()
    MOVED = auto()


class Difference(NamedTuple):
    change: ChangeKind
    trail: Trail
    old: Node | None
    new: Node | None


#: May take over the comparison of a pair of nodes, by returning its differences.
Exemption = Callable[[Node, Node, Trail], Iterator[Difference] | None]


def differences(
    old: Node | None, new: Node | None, trail: Trail = (), exempt: Exemption | None = None
) -> Iterator[Difference]:
    """Where two YAML trees differ. Rows are paired by id, so that one insertion is one difference."""
    if old is None or new is None:
        if old is not new:
            yield Difference(ChangeKind.ADDED if old is None else ChangeKind.REMOVED, trail, old, new)
    elif isinstance(old.value, dict) and isinstance(new.value, dict):
        if exempt and (own := exempt(old, new, trail)) is not None:
            yield from own
            return
        for key in old.value | new.value:
            yield from differences(old.get(key), new.get(key), (*trail, key), exempt)
    elif isinstance(old.value, list) and isinstance(new.value, list):
        yield from _in_lists(old.value, new.value, trail, exempt)
    elif not same(old.value, new.value):
        yield Difference(ChangeKind.CHANGED, trail, old, new)


def _in_lists(
    old: list[Node], new: list[Node], trail: Trail, exempt: Exemption | None
) -> Iterator[Difference]:
    waiting: dict[str | None, deque[int]] = defaultdict(deque)
    for index, node in enumerate(old):
        waiting[node.text("id")].append(index)
    previous = -1
    for position, node in enumerate(new):
        here = (*trail, _step(node, position))
        if not (candidates := waiting[node.text("id")]):
            yield Difference(ChangeKind.ADDED, here, None, node)
            continue
        index = candidates.popleft()
        if index < previous:
            yield Difference(ChangeKind.MOVED, here, old[index], node)
        previous = index
        yield from differences(old[index], node, here, exempt)
    for index in sorted(index for left in waiting.values() for index in left):
        yield Difference(ChangeKind.REMOVED, (*trail, _step(old[index], index)), old[index], None)


def _step(node: Node, position: int) -> str:
    return node.text("id") or str(position + 1)
