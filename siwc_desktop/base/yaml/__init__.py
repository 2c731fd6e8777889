"""YAML as DSH reads it: js-yaml's JSON schema, plus `!!js`, which is kept and never evaluated.

PyYAML only tokenizes here. Its own loaders read `on`, `010` and `<<` differently, let a repeated
key win, and recurse in C, where a deep file crashes the process and holds every other thread up.
"""

import math
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import yaml

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml.errors import likely_mistake, unsupported_form
from siwc_desktop.base.yaml.scalars import JS_TAG, Js, key_text, plain_scalar, tagged_scalar

__all__ = ["MAX_BYTES", "Js", "Node", "decode", "dump", "load", "parse", "same"]

#: The limits apply with every alias expanded.
MAX_BYTES = 16 << 20
MAX_VALUES = 2_000_000
MAX_DEPTH = 100

# libyaml ends a line at these, js-yaml does not: the two would disagree on where a comment stops.
_FALSE_BREAKS = "\x85\u2028\u2029"
# js-yaml skips a tab on a line that is otherwise blank or a comment; libyaml takes it for indentation.
_IDLE_TAB = re.compile(r"(?<![^\r\n])( *)\t(?=[ \t]*(?:[#\r\n]|\Z))")
_COLLECTION_TAGS = {list: "tag:yaml.org,2002:seq", dict: "tag:yaml.org,2002:map"}


class Node(msgspec.Struct, gc=False):
    """A value and where it is written. `value` is a scalar, a `list[Node]` or a `dict[str, Node]`."""

    value: Any
    #: Counted from 1. For a mapping's value this is the line of its key.
    line: int
    #: Offsets into the text, with any anchor or tag.
    start: int
    end: int
    #: A collection written in brackets.
    flow: bool = False
    #: Carries an anchor or is an alias, so its text may stand for other places too.
    shared: bool = False

    def get(self, key: str) -> "Node | None":
        return self.value.get(key) if isinstance(self.value, dict) else None

    def text(self, key: str) -> str | None:
        """The string under `key`, if this is a mapping that has one."""
        child = self.get(key)
        return child.value if child and isinstance(child.value, str) else None

    def plain(self) -> Any:
        """Lists, dicts and scalars, without positions."""
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value


def decode(data: bytes, source: str | Path) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _invalid(source, line, tr("the text is not UTF-8")) from None


def load(data: bytes | str, source: str | Path) -> Any:
    """The plain value of a document; None if it is empty. `source` names it in errors."""
    return parse(data if isinstance(data, str) else decode(data, source), source).plain()


def parse(text: str, source: str | Path) -> Node:
    """The document with its positions. Raises YAML_INVALID, YAML_UNSUPPORTED or YAML_TOO_LARGE."""
    if len(text) > MAX_BYTES:
        raise _too_large(source)
    stand_ins = _stand_ins(text)
    readable = text.translate(stand_ins) if stand_ins else text
    restore = {new: old for old, new in stand_ins.items()}
    try:
        try:
            return _Builder(source, restore).build(yaml.CBaseLoader(readable))
        except yaml.scanner.ScannerError:
            if not _IDLE_TAB.search(readable):
                raise
        return _Builder(source, restore).build(yaml.CBaseLoader(_hide_idle_tabs(readable)))
    except yaml.MarkedYAMLError as error:
        raise _refusal_of(error, text, source) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise _invalid(source, line, tr("the text holds a control character or is not UTF-8")) from None


def same(left: Any, right: Any) -> bool:
    """Whether two plain values are equal to JavaScript, where `true` is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(value, right[key]) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, float) and isinstance(right, float) and math.isnan(left):
        return math.isnan(right)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def dump(value: Any) -> str:
    """Text that DSH reads back as `value`."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)


class _Dumper(yaml.SafeDumper):
    # PyYAML has no option for this: https://github.com/yaml/pyyaml/issues/103
    def ignore_aliases(self, data: object) -> bool:
        return True

    # Nor for indenting a list under its key: https://github.com/yaml/pyyaml/issues/234
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str, tag: str = "tag:yaml.org,2002:str") -> yaml.ScalarNode:
        misread = not isinstance(plain_scalar(text), str) or not text.isprintable()
        return self.represent_scalar(tag, text, style='"' if misread else None)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Js, lambda dumper, js: dumper.represent_text(js.source, JS_TAG))


@dataclass(slots=True)
class _Open:
    """A collection whose end has not been reached."""

    node: Node
    anchor: str | None
    size_before: int
    values_before: int
    height: int = 1
    key: Node | None = None


class _Builder:
    def __init__(self, source: str | Path, restore: dict[int, int]) -> None:
        self._source = source
        self._restore = restore
        self._open: list[_Open] = []
        #: For each anchor: its node, and the size, values and height that an alias to it adds.
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}
        self._size = self._values = 0
        self._root: Node | None = None

    def build(self, parser: Any) -> Node:
        while event := parser.get_event():
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent:
                self._begin(event, {})
            elif kind is yaml.SequenceStartEvent:
                self._begin(event, [])
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._finish(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)
            elif kind is yaml.DocumentStartEvent and self._root:
                raise self._refusal(event, tr("a second document starts here"))
        return self._root or Node(None, 1, 0, 0)

    def _scalar(self, event: Any) -> None:
        text = event.value.translate(self._restore) if self._restore else event.value
        if event.tag is None:
            value = text if event.style else plain_scalar(text)
        else:
            try:
                value = tagged_scalar(event.tag, text, quoted=bool(event.style))
            except ValueError:
                raise self._unfit_tag(event) from None
        mark = event.start_mark
        node = Node(value, mark.line + 1, mark.index, event.end_mark.index)
        if event.anchor:
            node.shared = True
            self._anchors[event.anchor] = (node, len(text), 1, 0)
        self._count(len(text), 1)
        self._attach(node, 0)

    def _begin(self, event: Any, empty: list[Node] | dict[str, Node]) -> None:
        if event.tag not in (None, "!", _COLLECTION_TAGS[type(empty)]):
            raise self._unfit_tag(event)
        self._check_depth(1)
        mark = event.start_mark
        node = Node(empty, mark.line + 1, mark.index, mark.index, event.flow_style, bool(event.anchor))
        self._open.append(_Open(node, event.anchor, self._size, self._values))
        self._anchors.pop(event.anchor, None)
        self._count(0, 1)

    def _finish(self, event: Any) -> None:
        done = self._open.pop()
        node = done.node
        if node.flow:
            node.end = event.end_mark.index
        # `!!js` is only shorthand for this mapping, so DSH would evaluate it too.
        if (source := node.text("__jsExpr")) is not None:
            node.value = Js(source)
        if done.anchor:
            added = (self._size - done.size_before, self._values - done.values_before)
            self._anchors[done.anchor] = (node, *added, done.height)
        self._attach(node, done.height)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise self._refusal(event, tr("an alias has no finished anchor before it"))
        target, size, values, height = self._anchors[event.anchor]
        self._count(size, values)
        self._check_depth(height)
        mark = event.start_mark
        self._attach(Node(target.value, mark.line + 1, mark.index, event.end_mark.index, True, True), height)

    def _attach(self, node: Node, height: int) -> None:
        if not self._open:
            self._root = node
            return
        parent = self._open[-1]
        parent.node.end = node.end
        if height >= parent.height:
            parent.height = height + 1
        children = parent.node.value
        if isinstance(children, list):
            children.append(node)
        elif parent.key is None:
            if isinstance(node.value, list | dict | Js):
                raise _invalid(self._source, node.line, tr("a key is not plain text"))
            parent.key = node
        else:
            key, node.line, parent.key = key_text(parent.key.value), parent.key.line, None
            if key in children:
                raise _invalid(self._source, node.line, tr("the key “{key}” is repeated", key=key[:80]))
            children[sys.intern(key)] = node

    def _count(self, size: int, values: int) -> None:
        self._size += size
        self._values += values
        if self._size > MAX_BYTES or self._values > MAX_VALUES:
            raise _too_large(self._source)

    def _check_depth(self, height: int) -> None:
        if len(self._open) + height > MAX_DEPTH:
            raise _too_large(self._source)

    def _unfit_tag(self, event: Any) -> SiwcError:
        return self._refusal(event, tr("DSH does not accept this value's tag"))

    def _refusal(self, event: Any, reason: str) -> SiwcError:
        return _invalid(self._source, event.start_mark.line + 1, reason)


def _stand_ins(text: str) -> dict[int, int]:
    """Private-use characters that `text` neither holds nor escapes, to hide false line breaks behind."""
    if not any(character in text for character in _FALSE_BREAKS):
        return {}
    taken = {ord(character) for character in set(text)}
    taken.update(int(digits, 16) for digits in re.findall(r"\\U([0-9a-fA-F]{8})", text))
    free = (point for point in range(0x10FFFD, 0xFFFF, -1) if point not in taken)
    return dict(zip(map(ord, _FALSE_BREAKS), free, strict=False))


def _hide_idle_tabs(text: str) -> str:
    """Turn each line that holds only tabs, or tabs and a comment, into a comment. No offset moves."""
    hidden = _IDLE_TAB.sub(r"\1#", text)
    scanner, pieces, done = yaml.CBaseLoader(hidden), [], 0
    with suppress(yaml.YAMLError):
        while token := scanner.get_token():
            # In quotes or a block, such a line is part of the value.
            if isinstance(token, yaml.ScalarToken) and token.style and token.start_mark and token.end_mark:
                start, end = token.start_mark.index, token.end_mark.index
                pieces += [hidden[done:start], text[start:end]]
                done = end
    return "".join(pieces) + hidden[done:]


def _refusal_of(error: yaml.MarkedYAMLError, text: str, source: str | Path) -> SiwcError:
    if "nesting depth" in str(error.problem):  # libyaml looks ahead, and so meets its own limit first
        return _too_large(source)
    line, offset = (mark.line + 1, mark.index) if (mark := error.problem_mark) else (1, 0)
    if remedy := unsupported_form(error, text, offset):
        return SiwcError(Code.YAML_UNSUPPORTED, next_step=remedy, file=source, line=line)
    return _invalid(
        source, line, likely_mistake(text, offset) or f"{error.problem} {error.context or ''}".strip()
    )


def _invalid(source: str | Path, line: int, reason: str) -> SiwcError:
    return SiwcError(Code.YAML_INVALID, file=source, line=line, reason=reason)


def _too_large(source: str | Path) -> SiwcError:
    return SiwcError(Code.YAML_TOO_LARGE, file=source)
