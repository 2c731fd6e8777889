"""DSH's rows, as they appear in a dump, a patch file or a preset, and how to point a user at one."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.files import normalized_text
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml import Js, Node
from siwc_desktop.dsh.contract import PRESET_MODULE

Trail = tuple[str, ...]


class Layer(NamedTuple):
    """A user's file, or a layer of DSH's dump, whose line numbers would mean nothing to the user."""

    name: str
    has_lines: bool = False

    def place(self, node: Node, trail: Trail) -> str:
        if self.has_lines:
            return tr("{file}, line {line} ({path})", file=self.name, line=node.line, path=spell(trail))
        return tr("{file} ({path})", file=self.name, path=spell(trail))


class ConfigRow(NamedTuple):
    node: Node
    #: The groups around it, outermost first.
    groups: tuple[Node, ...] = ()

    @property
    def id(self) -> str | None:
        return self.node.text("id")

    @property
    def module(self) -> str | None:
        return self.node.text("name")

    @property
    def trail(self) -> Trail:
        return tuple(label(node) for node in (*self.groups, self.node))

    @property
    def switched_off(self) -> bool:
        """Off for certain. A `!!js` condition could go either way."""
        flags = (value_of(node, "disabled") for node in (*self.groups, self.node))
        return any(flag and not isinstance(flag, Js) for flag in flags)


def parse_file(data: bytes, name: str | Path) -> Node:
    """The tree of the text that `normalized_text` gives, so that its lines and offsets fit that text."""
    yaml.decode(data, name)  # refuses what `normalized_text` would only mark as unreadable
    return yaml.parse(normalized_text(data), name)


def spell(trail: Trail) -> str:
    """The keys that every row repeats are left out, unless one is the place itself."""
    steps = [step for step in trail[:-1] if step not in ("config", "plugins")] + list(trail[-1:])
    return " › ".join(step[:60] for step in steps)


def label(row: Node) -> str:
    return row.text("id") or row.text("name") or "?"


def value_of(node: Node | None, key: str) -> object:
    child = node.get(key) if node else None
    return child.value if child else None


def items(node: Node | None) -> list[Node]:
    return node.value if node and isinstance(node.value, list) else []


def descendants(node: Node) -> Iterator[Node]:
    """`node` itself, and every value in it at any depth."""
    yield node
    for child in node.value.values() if isinstance(node.value, dict) else items(node):
        yield from descendants(child)


def walk(rows: Node | None, groups: tuple[Node, ...] = ()) -> Iterator[ConfigRow]:
    """Every row of a list, and of the groups in it. A preset's plugins are a list of their own."""
    for node in items(rows):
        yield ConfigRow(node, groups)
        if value_of(node, "group"):
            yield from walk(node.get("config"), (*groups, node))


def presets(rows: Node) -> Iterator[ConfigRow]:
    return (row for row in walk(rows) if row.module == PRESET_MODULE and not row.switched_off)


def preset_id(row: Node) -> str:
    config = row.get("config")
    return (config.text("id") if config else None) or label(row)


def plugins(preset: Node) -> Node | None:
    config = preset.get("config")
    return config.get("plugins") if config else None
