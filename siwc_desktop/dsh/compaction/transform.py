"""Swapping the backend by editing DSH's dump in place, so that the diff shows nothing else."""

import re
from collections.abc import Mapping
from typing import Any

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.yaml import Node
from siwc_desktop.dsh.contract import OUR_BACKEND, OUR_ROW_ID
from siwc_desktop.dsh.host.config_rows import ConfigRow, Layer

Limits = Mapping[str, int]
#: Put this text in place of that span.
_Edit = tuple[int, int, str]


def swap_backend(text: str, root: Node, backend: ConfigRow, limits: Limits, source: Layer) -> str:
    """`text`, whose tree is `root`, with `backend` replaced by ours and its config under `basic`."""
    swapped = text
    for start, end, replacement in sorted(_edits(text, backend.node, limits), reverse=True):
        swapped = swapped[:start] + replacement + swapped[end:]
    if not _reads_as(swapped, _with_swap(root, backend.node, limits)):
        raise SiwcError(Code.COMPACTION_GROUP_UNSUPPORTED, place=source.place(backend.node, backend.trail))
    return swapped


def top_level_patch(backend: Node, limits: Limits) -> str:
    """Switch a top-level backend off and insert ours, as a patch cannot rename a row."""
    row = backend.plain()
    switch_off = {"id": row["id"], "name": row["name"], "disabled": True}
    return yaml.dump([switch_off, {"insert": [_swapped(row, limits) | {"id": OUR_ROW_ID}]}])


def excerpt(dump: str, preset: Node) -> str:
    """A preset's row in DSH's dump, as a patch that restates it. DSH's own layout is kept if it can be."""
    row = {key: preset.value[key].plain() for key in ("id", "name", "config")}
    config = preset.value["config"]
    start = _line_start(dump, config.start)
    surplus = config.start - start - 4
    body = re.sub(rf"(?m)^ {{{surplus}}}", "", dump[start : config.end].removesuffix("\n"))
    kept = yaml.dump([{"id": row["id"], "name": row["name"]}]) + f"  config:\n{body}\n"
    return kept if not config.flow and _reads_as(kept, [row]) else yaml.dump([row])


def _swapped(row: dict[str, Any], limits: Limits) -> dict[str, Any]:
    return row | {"name": OUR_BACKEND, "config": {**limits, "basic": row.get("config", {})}}


def _with_swap(node: Node, backend: Node, limits: Limits) -> Any:
    if node is backend:
        return _swapped(node.plain(), limits)
    if isinstance(node.value, dict):
        return {key: _with_swap(child, backend, limits) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_with_swap(child, backend, limits) for child in node.value]
    return node.value


def _reads_as(text: str, expected: Any) -> bool:
    try:
        return yaml.same(yaml.load(text, ""), expected)
    except SiwcError:  # An edit that breaks the text is as wrong as any other, and the caller reports it.
        return False


def _edits(text: str, row: Node, limits: Limits) -> list[_Edit]:
    name, config = row.value["name"], row.get("config")
    rename = (name.start, _end(text, name), OUR_BACKEND)
    settings = [f"{key}: {value}" for key, value in limits.items()]
    name_line = text[_line_start(text, name.start) : name.start]
    indent = " " * (len(name_line) - len(name_line.lstrip(" -")))
    opening = "".join(f"\n{indent}  {line}" for line in [*settings, "basic:"])
    if config is None:
        line_end = text.find("\n", _end(text, name))
        at = len(text) if line_end < 0 else line_end
        return [rename, (at, at, f"\n{indent}config:{opening} {{}}")]
    key = re.compile(rf"""(?m)^[ -]{{{len(indent)}}}["']?config["']?[ \t]*:""")
    found = key.search(text, _line_start(text, row.start), config.start)
    start, end = found.end() if found else config.start, _end(text, config)
    return [rename, (start, end, opening + re.sub(r"\n(?=.)", "\n  ", text[start:end]))]


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _end(text: str, node: Node) -> int:
    """A block scalar takes in the line breaks after it, which an edit must leave alone."""
    return node.start + len(text[node.start : node.end].rstrip("\n"))
