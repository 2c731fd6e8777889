"""Patch files. The user's own override every bundle, and we only ever read them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text, read_limited
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml import Node
from siwc_desktop.dsh.contract import OUR_BACKEND, TOP_LEVEL
from siwc_desktop.dsh.host.config_rows import (
    ConfigRow,
    Layer,
    items,
    parse_file,
    plugins,
    preset_id,
    walk,
)


class Mention(NamedTuple):
    """A place in a patch file that defines or changes one row."""

    file: "PatchFile"
    node: Node
    #: It writes the row out, rather than changing keys of one from a lower layer.
    defines: bool
    #: The groups around it in that file.
    groups: tuple[Node, ...] = ()


class PatchFile(NamedTuple):
    path: Path
    text: str
    root: Node
    #: The bundle that brings it, or None for one of the user's own.
    bundle: str | None = None

    @property
    def source(self) -> Layer:
        return Layer(str(self.path), has_lines=True)

    def mentions(self) -> Iterator[Mention]:
        for entry in items(self.root):
            if entry.get("insert") is None:
                yield Mention(self, entry, defines=False)
            # A patch that gives a group a new `config` restates every row in it.
            for row in walk(entry.get("insert") or entry.get("config")):
                yield Mention(self, row.node, defines=True, groups=row.groups)


class BackendUse(NamedTuple):
    preset: str
    path: Path
    line: int

    @property
    def warning(self) -> str:
        """DSH starts without a top-level row that does not load, but refuses a preset that has one."""
        if self.preset == TOP_LEVEL:
            return tr(
                "{path}, line {line}, uses the plugin's compaction backend, "
                "so long sessions cannot be compacted without the plugin.",
                path=self.path,
                line=self.line,
            )
        return tr(
            "{path}, line {line}, uses the plugin's compaction backend, "
            "so sessions cannot start without the plugin.",
            path=self.path,
            line=self.line,
        )


def read_patch_file(path: Path, bundle: str | None = None) -> PatchFile | None:
    """None if there is no such file. Raises for one that would stop DSH from starting."""
    data = read_limited(path, yaml.MAX_BYTES)
    if data is None:
        return None
    root = parse_file(data, path)
    if not isinstance(root.value, list) or not all(isinstance(entry.value, dict) for entry in root.value):
        raise SiwcError(Code.PATCH_NOT_A_LIST, path=path)
    for rows in (entry.get("insert") for entry in root.value):
        if rows and rows.value is not None and not _is_list_of_rows(rows):
            cause = tr(
                "{path}, line {line}: “insert” does not hold a list of rows, so DSH cannot start.",
                path=path,
                line=rows.line,
            )
            raise SiwcError(Code.PATCH_NOT_A_LIST, cause, tr("Write each row as a dash and its keys."))
    return PatchFile(path, normalized_text(data), root, bundle)


def _is_list_of_rows(node: Node) -> bool:
    return isinstance(node.value, list) and all(row.value is not None for row in node.value)


def own_uses_of_backend(files: list[PatchFile]) -> list[BackendUse]:
    """Where the user's files name our backend. It does not load once the plugin is gone."""
    uses = []
    for file in files:
        for _, node, _, groups in file.mentions():
            if ConfigRow(node, groups).switched_off:
                continue
            alone = Node([node], node.line, 0, 0)
            name, rows = (preset_id(node), plugins(node)) if plugins(node) else (TOP_LEVEL, alone)
            ours = (row for row in walk(rows) if row.module == OUR_BACKEND and not row.switched_off)
            uses += [BackendUse(name, file.path, row.node.line) for row in ours]
    return list(dict.fromkeys(uses))
