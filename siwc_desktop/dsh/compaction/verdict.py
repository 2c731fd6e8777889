"""What a bundle would change, judged from its parsed files alone.

This shares no logic with the generator. It starts from every difference between the two trees and
allows exactly one kind, so whatever a bug or an editor added is left over as a finding.
"""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text
from siwc_desktop.base.i18n import N_, tr, trn
from siwc_desktop.base.yaml import Node
from siwc_desktop.dsh import contract
from siwc_desktop.dsh.compaction.backend_config import accepts_limit
from siwc_desktop.dsh.compaction.bundle import (
    MANIFEST,
    ORIGINAL,
    Bundle,
    Comparison,
    Provenance,
    fingerprint,
    manifest_text,
    parse_manifest,
)
from siwc_desktop.dsh.compaction.differences import ChangeKind, Difference, differences
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.dsh.host.config_rows import (
    Trail,
    items,
    label,
    parse_file,
    plugins,
    preset_id,
    spell,
    value_of,
    walk,
)

MAX_FINDINGS = 500

_EDITOR_FILE = re.compile(
    r".*(?:~|\.(?:sw[a-px]|kate-swp|bak|backup|orig|old|save(?:\.\d+)?|tmp))|#.*#|\.#.*", re.IGNORECASE
)
_CHANGES = {
    ChangeKind.ADDED: N_("{path} was added."),
    ChangeKind.REMOVED: N_("{path} was removed."),
    ChangeKind.CHANGED: N_("{path} was changed."),
    ChangeKind.MOVED: N_("{path} was moved."),
}


class UnexpectedChange(NamedTuple):
    """An unexpected change. It names a place and never a value, which could be a secret."""

    message: str
    file: str
    line: int | None = None


@dataclass(frozen=True)
class BundleVerdict:
    bundle: Bundle
    provenance: Provenance
    original: Node
    #: The presets whose backend is replaced.
    presets: tuple[str, ...]
    #: The backend's own settings, where the bundle gives any.
    limits: dict[str, int]
    findings: tuple[UnexpectedChange, ...]

    @property
    def clean(self) -> bool:
        return not self.findings

    @property
    def headline(self) -> str:
        count = len(self.findings)
        if count >= MAX_FINDINGS:
            return tr("At least {count} unexpected changes", count=count)
        if count:
            return trn("{count} unexpected change", "{count} unexpected changes", count)
        return trn(
            "One backend replaced; its config moved under “basic”; nothing else changed",
            "One backend replaced in each of {count} presets; its config moved under “basic”; "
            "nothing else changed",
            len(self.presets),
        )

    @property
    def manifest_comparison(self) -> Comparison:
        expected, found = manifest_text(self.provenance), normalized_text(self.bundle.manifest)
        return Comparison(expected, found, tr("Expected"), MANIFEST)

    def require_clean(self) -> None:
        if not self.clean:
            raise SiwcError(Code.BUNDLE_UNEXPECTED_CHANGE, first=self.findings[0].message)

    def against(self, composed: Node) -> "BundleVerdict":
        """Also compare the saved original with the profile, because a fingerprint can be forged."""
        found = islice(_differences_from_profile(self.original, composed), MAX_FINDINGS - len(self.findings))
        return replace(self, findings=(*self.findings, *found))


def judge(bundle: Bundle) -> BundleVerdict:
    """Raises only if a file cannot be parsed at all."""
    manifest, provenance = parse_manifest(bundle.manifest)
    original, patch = parse_file(bundle.original, ORIGINAL), parse_file(bundle.patch, PATCH)
    swaps = _Swaps()

    def findings() -> Iterator[UnexpectedChange]:
        yield from _in_manifest(bundle.manifest, manifest, provenance)
        for name in bundle.strays:
            yield UnexpectedChange(_about_stray(name), name)
        if fingerprint(original.plain()) != provenance.original_fingerprint:
            yield UnexpectedChange(
                tr("The saved original was edited: it does not match its fingerprint."), ORIGINAL, 1
            )
        yield from swaps.compare(original, patch)
        for name, root in ((ORIGINAL, original), (PATCH, patch)):
            for node in _anchors_and_aliases(root):
                yield UnexpectedChange(
                    tr("This line has an anchor or alias, which can hide a change."), name, node.line
                )

    found = tuple(islice(findings(), MAX_FINDINGS))
    return BundleVerdict(bundle, provenance, original, tuple(swaps.presets), swaps.limits, found)


def _anchors_and_aliases(node: Node) -> Iterator[Node]:
    if node.shared:
        yield node
    else:
        for child in node.value.values() if isinstance(node.value, dict) else items(node):
            yield from _anchors_and_aliases(child)


def _about_stray(name: str) -> str:
    if _EDITOR_FILE.fullmatch(name):
        return tr("{name} is an editor's swap or backup file. Close the editor, then delete it.", name=name)
    return tr("{name} is not part of a bundle.", name=name)


class _Swaps:
    """Compares the patch with the original, and notes each replacement that it allows."""

    def __init__(self) -> None:
        self.presets: list[str] = []
        self.limits: dict[str, int] = {}
        self._swappable: set[int] = set()
        self._swapped: set[int] = set()
        self._configs: list[tuple[Trail, Node]] = []

    def compare(self, original: Node, patch: Node) -> Iterator[UnexpectedChange]:
        if not items(original):
            yield UnexpectedChange(tr("The saved original holds no preset."), ORIGINAL, 1)
        expected, backends = [], []
        for row in items(original):
            if row.text("name") == contract.STOCK_BACKEND and row.text("id"):
                switch_off, insertion, moved = _top_level_form(row)
                expected += [switch_off, insertion]
                backends.append((contract.TOP_LEVEL, row, [moved]))
            elif row.text("name") == contract.PRESET_MODULE and row.value.keys() == {"id", "name", "config"}:
                expected.append(row)
                live = (each for each in walk(plugins(row)) if not each.switched_off)
                stock = [each.node for each in live if each.module == contract.STOCK_BACKEND]
                backends.append((preset_id(row), row, stock))
            else:
                expected.append(row)
                message = tr("{path} is neither a preset nor a compaction backend.", path=label(row))
                yield UnexpectedChange(message, ORIGINAL, row.line)

        self._swappable = {id(stock[0]) for _, _, stock in backends if len(stock) == 1}
        for difference in differences(Node(expected, 1, 0, 0), patch, (), self._allow_swap):
            yield _finding(difference)
        seen: set[str] = set()
        for name, row, stock in backends:
            if seen & (keys := {f"preset {name}", f"row {label(row)}"}):
                yield UnexpectedChange(tr("{path} appears twice.", path=name), ORIGINAL, row.line)
            elif len(stock) == 1 and id(stock[0]) in self._swapped:
                self.presets.append(name)
            else:
                message = tr("{path} does not have exactly one backend replaced.", path=name)
                yield UnexpectedChange(message, ORIGINAL, (stock[0] if stock else row).line)
            seen |= keys
        yield from self._uneven_limits()

    def _uneven_limits(self) -> Iterator[UnexpectedChange]:
        """A bundle has one value for each limit, or none. Any but the commonest value is reported."""
        for key in contract.SUMMARY_LIMITS:
            given = [(trail, config, value_of(config, key)) for trail, config in self._configs]
            valid = [
                (trail, config, value)
                for trail, config, value in given
                if config.get(key) is None or accepts_limit(key, value)
            ]
            counts = Counter(value for _, _, value in valid)
            usual = max(counts, key=counts.__getitem__, default=None)
            if isinstance(usual, int | float):
                self.limits[key] = int(usual)
            for trail, config, value in valid:
                if value != usual:
                    message = tr("{path} is not the same in every preset.", path=spell((*trail, key)))
                    yield UnexpectedChange(message, PATCH, (config.get(key) or config).line)

    def _allow_swap(self, old: Node, new: Node, trail: Trail) -> Iterator[Difference] | None:
        if id(old) not in self._swappable or new.text("name") != contract.OUR_BACKEND:
            return None
        self._swapped.add(id(old))
        return self._beyond_the_swap(old, new, trail)

    def _beyond_the_swap(self, old: Node, new: Node, trail: Trail) -> Iterator[Difference]:
        for key in old.value | new.value:
            if key not in ("name", "config"):
                yield from differences(old.get(key), new.get(key), (*trail, key))
        config = new.get("config") or Node({}, new.line, 0, 0)
        if not isinstance(config.value, dict):
            yield Difference(ChangeKind.CHANGED, (*trail, "config"), old, config)
            return
        self._configs.append((trail, config))
        for key, node in config.value.items():
            if key != "basic" and not accepts_limit(key, node.value):
                yield Difference(ChangeKind.ADDED, (*trail, "config", key), None, node)
        before, after = _settings(old.get("config"), old), _settings(config.get("basic"), config)
        yield from differences(before, after, (*trail, "config", "basic"))


def _settings(config: Node | None, parent: Node) -> Node:
    """To the backend, no config is an empty one."""
    return config if config and config.value is not None else Node({}, parent.line, 0, 0)


def _top_level_form(row: Node) -> tuple[Node, Node, Node]:
    """The two patch entries that move a top-level row to our id, and the moved row."""

    def node(value: object) -> Node:
        return Node(value, row.line, 0, 0)

    switch_off = node({"id": row.get("id"), "name": row.get("name"), "disabled": node(True)})
    moved = node(row.value | {"id": node(contract.OUR_ROW_ID)})
    return switch_off, node({"insert": node([moved])}), moved


def _finding(difference: Difference) -> UnexpectedChange:
    change, trail, old, new = difference
    message = tr(_CHANGES[change], path=spell(trail) or PATCH)
    return (
        UnexpectedChange(message, PATCH, new.line)
        if new
        else UnexpectedChange(message, ORIGINAL, old.line if old else 1)
    )


def _in_manifest(data: bytes, manifest: dict[str, Any], provenance: Provenance) -> Iterator[UnexpectedChange]:
    if data.startswith(codecs.BOM_UTF8):
        yield UnexpectedChange(
            tr("package.json starts with a byte order mark, which DSH cannot read."), MANIFEST, 1
        )
    expected, text = json.loads(manifest_text(provenance)), normalized_text(data)
    for key in expected | manifest:
        if key not in manifest:
            change = ChangeKind.REMOVED
        elif key not in expected:
            change = ChangeKind.ADDED
        elif yaml.same(expected[key], manifest[key]):
            continue
        else:
            change = ChangeKind.CHANGED
        line = text.count("\n", 0, max(text.find(f'\n  "{key}"'), text.find(f'"{key}"'), 0) + 1) + 1
        yield UnexpectedChange(tr(_CHANGES[change], path=spell((MANIFEST, key))), MANIFEST, line)


def _differences_from_profile(original: Node, composed: Node) -> Iterator[UnexpectedChange]:
    live = {row.id: row.node for row in walk(composed)}
    for row in items(original):
        current = live.get(row.text("id"))
        if current and row.text("name") == contract.PRESET_MODULE:
            restated = {key: node for key, node in current.value.items() if key in ("id", "name", "config")}
            current = Node(restated, 1, 0, 0)
        for difference in differences(row, current, (label(row),)):
            message = tr(
                "The saved original differs from the profile at {path}.", path=spell(difference.trail)
            )
            yield UnexpectedChange(message, ORIGINAL, (difference.old or row).line)
