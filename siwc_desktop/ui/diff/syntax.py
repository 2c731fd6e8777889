"""Colours YAML a line at a time, so that only what is on the screen costs anything."""

import re
from collections.abc import Sequence
from enum import StrEnum, auto

_PAGE = 128
_LONGEST_NAME = 60
_LOOK_BACK = 640
_COLOURED_CHARACTERS = 1000


class Token(StrEnum):
    PLAIN = auto()
    KEY = auto()
    STRING = auto()
    CONSTANT = auto()
    TAG = auto()
    COMMENT = auto()
    MARK = auto()


# Atomic groups, as Debian 12's Python 3.11.2 mishandles a possessive repeat of a group.
_QUOTED = r""""(?>(?:[^"\\]|\\.)*)"?|'(?>(?:[^']|'')*)'?"""
_HEAD = re.compile(
    rf"""(?P<mark>[ \t]*+(?>(?:-(?:[ ]+|$))*))
    (?:(?P<key>(?:{_QUOTED}|[^\s"'\#\[{{!&*](?>(?:[^:\#]|:(?=\S)|(?<=\S)\#)*)):)(?:\s+|$))?""",
    re.VERBOSE,
)
_CONSTANT = r"(?:true|false|null|True|False|Null|TRUE|FALSE|NULL|~|[-+]?\.?\d[\da-fA-Fxo.]*+)"
_VALUE = re.compile(
    rf"""(?P<comment>(?<!\S)\#.*) | (?P<string>{_QUOTED}) | (?P<tag>[!&*][^\s,\]}}]++)
    | (?P<mark>[\[\]{{}},] | [|>][-+\d]*+(?=\s*+(?:\#|$)))
    | (?P<constant>{_CONSTANT}(?=\s*+(?:[,\]}}]|$)|\s++\#))
    | (?P<key>[\w-]++:(?=\s)) | (?P<plain>\S(?>(?:[^\s,\]}}]|[ ]++(?!\#))*))""",
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"(?:[:-]|(?<!\S)!\S*+)[ ]++[|>][-+\d]*+\s*+(?:#.*)?$")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _head(line: str) -> re.Match[str]:
    head = _HEAD.match(line, 0, _COLOURED_CHARACTERS)
    assert head, "every part of the pattern is optional"
    return head


class Syntax:
    """The colouring of one text."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._literal: dict[int, set[int]] = {}
        self._paths: dict[int, list[str]] = {}

    def tokens(self, line: int, text: str) -> list[tuple[int, int, Token]]:
        """Start, stop and kind for each visible token in `text`."""
        if line in self._literal_lines(line // _PAGE):
            return [(0, len(text), Token.STRING)]
        head = _head(text)
        found = [(head.end("mark"), Token.KEY)] if head["key"] else []
        if head["mark"].strip(" "):
            found.insert(0, (0, Token.MARK))
        values = _VALUE.finditer(text, head.end(), _COLOURED_CHARACTERS)
        found += [(value.start(), Token(str(value.lastgroup))) for value in values]
        # Each token reaches to the next and the first starts the line, so no character can be lost.
        starts = [0, *(start for start, _ in found[1:]), len(text)]
        kinds = [kind for _, kind in found] or [Token.PLAIN]
        return list(zip(starts, starts[1:], kinds, strict=False))

    def path(self, line: int) -> list[str]:
        """The keys and list entries that enclose a line, outermost first."""
        if line not in self._paths:
            names = self._paths[line] = []
            inside = " " * _indent(self._lines[line])
            for text in reversed(self._lines[max(0, line - _LOOK_BACK) : line]):
                if not text.startswith(inside) and text.strip() and not text.lstrip().startswith("#"):
                    inside = " " * _indent(text)
                    names.insert(0, text.strip().removeprefix("- ").removesuffix(":")[:_LONGEST_NAME])
        return self._paths[line]

    def _literal_lines(self, page: int) -> set[int]:
        """The lines inside block scalars, where `#` starts no comment and `:` ends no key."""
        if page not in self._literal:
            inside = self._literal[page] = set()
            parent: int | None = None
            start = max(0, page * _PAGE - _LOOK_BACK)
            for line, text in enumerate(self._lines[start : (page + 1) * _PAGE], start):
                if parent is not None and (_indent(text) > parent or not text.strip()):
                    inside.add(line)
                elif ("|" in text or ">" in text) and _BLOCK_START.search(text, 0, _COLOURED_CHARACTERS):
                    head = _head(text)
                    parent = head.end("mark") if head["key"] else _indent(text)
                else:
                    parent = None
        return self._literal[page]
