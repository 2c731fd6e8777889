"""A policy as JSON or YAML text. One parser reads both, so neither the file name nor a guess decides."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited, write_atomically
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import SETTINGS, Section, Value
from siwc_desktop.core.policy.rules import Entries, Place, entries_of

MAX_BYTES = 1 << 20
VERSION = 1
#: The section of a key that stands beside `requestPolicy` instead of inside it.
OUTSIDE = ""

_SECTIONS = [section.value for section in Section]
#: The other keys of settings.json, which are skipped so that the whole file, or its export, can be imported.
OTHER_SETTINGS = {
    "version",
    "contextOverrides",
    "network",
    "language",
    "appearance",
    "models",
    "recordUsage",
    "tray",
    "notifications",
    "notifyStopped",
    "notifyNeedsYou",
    "notifyFinished",
    "saver",
}
# Strings and YAML comments are matched only so that a slash inside them is left alone.
_JSON_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|#.*|(?P<comment>//.*|/\*(?s:.*?)\*/)|/\*(?s:.*)')


class Format(StrEnum):
    JSON = "json"
    YAML = "yaml"

    @classmethod
    def of(cls, path: Path) -> "Format":
        return cls.YAML if path.suffix.lower() in (".yaml", ".yml") else cls.JSON


class Written(NamedTuple):
    entries: dict[Place, object]
    #: The sections that the text speaks of.
    sections: frozenset[str]
    lines: dict[Place, int]

    def over(self, entries: Entries) -> dict[Place, object]:
        """What importing gives: a section that the text leaves out stays as it is."""
        kept = set(_SECTIONS) - self.sections
        return {place: raw for place, raw in entries.items() if place[0] in kept} | self.entries


def read_text(text: str, source: str | Path) -> Written:
    """Read a policy that is bare or under `requestPolicy`, with other sections beside it, unjudged."""
    if len(text) > MAX_BYTES:
        raise _not_a_policy(tr("{file} is larger than 1 MiB.", file=source))
    root = _parse(text, source)
    if root.value is None:
        return Written({}, frozenset(), {})
    top = _mapping(root, source)
    if version := top.get("version"):
        if version.value != VERSION:
            raise _not_a_policy(tr("{file} has a version that this SIWC Desktop cannot read.", file=source))
        top = {key: node for key, node in top.items() if key not in (*OTHER_SETTINGS, "format")}
    bare = {key: node for key, node in top.items() if key not in _SECTIONS}
    sections = {name: _mapping(top[name], source) for name in _SECTIONS if name in top}
    if Section.REQUEST_POLICY in sections:
        sections[OUTSIDE] = bare
    elif bare or not sections:
        sections[Section.REQUEST_POLICY.value] = bare
    nodes = {(name, key): node for name, held in sections.items() for key, node in held.items()}
    return Written(
        {place: _shallow(node.value) for place, node in nodes.items()},
        frozenset(sections),
        {place: node.line for place, node in nodes.items()},
    )


def read_file(path: Path) -> Written:
    data = read_limited(path, MAX_BYTES)
    if data is None:
        raise _not_a_policy(tr("{file} does not exist.", file=path))
    return read_bytes(data, path)


def read_bytes(data: bytes, source: str | Path) -> Written:
    written = read_text(yaml.decode(data, source), source)
    if not written.sections:
        raise _not_a_policy(tr("{file} is empty.", file=source))
    return written


def write_text(entries: Entries, form: Format, *, versioned: bool = False) -> str:
    document: dict[str, Any] = {"version": VERSION} if versioned else {}
    document |= {name: {} for name in _SECTIONS}
    order = {key: index for index, key in enumerate(SETTINGS)}
    for section, key in sorted(entries, key=lambda place: order.get(place[1], len(order))):
        (document if section == OUTSIDE else document[section])[key] = entries[section, key]
    if form is Format.YAML:
        return yaml.dump(document)
    return msgspec.json.format(msgspec.json.encode(document)).decode() + "\n"


def write_file(path: Path, values: dict[str, Value]) -> None:
    write_atomically(path, write_text(entries_of(values), Format.of(path), versioned=True).encode())


def _parse(text: str, source: str | Path) -> yaml.Node:
    # No valid key or value depends on a tab or a slash, so none of this alters what a policy means.
    plain = re.sub("\r\n?", "\n", text).replace("\t", "    ").replace("\N{NO-BREAK SPACE}", " ")
    if plain.lstrip().startswith(("{", "/")):
        plain = _JSON_COMMENT.sub(_blank_comment, plain)
    try:
        return yaml.parse(plain, source)
    except SiwcError as error:
        mixed = "\n\t" in text and "\n " in text
        next_step = (
            tr("Indent with tabs or with spaces, not both.")
            if mixed
            else tr(Code.POLICY_UNREADABLE.next_step)
        )
        raise error.replace(next_step=next_step) from None


def _blank_comment(match: re.Match[str]) -> str:
    return re.sub(".", " ", match[0]) if match["comment"] else match[0]


def _mapping(node: yaml.Node, source: str | Path) -> dict[str, yaml.Node]:
    if node.value is None:
        return {}
    if not isinstance(node.value, dict):
        raise _not_a_policy(
            tr("{file}, line {line}, does not hold key: value pairs.", file=source, line=node.line)
        )
    return node.value


def _shallow(value: object) -> object:
    """No setting takes a collection, so its content is never needed."""
    if isinstance(value, list | dict):
        return type(value)()
    return f"!!js {value.source}" if isinstance(value, yaml.Js) else value


def _not_a_policy(reason: str) -> SiwcError:
    return SiwcError(Code.POLICY_UNREADABLE, reason)
