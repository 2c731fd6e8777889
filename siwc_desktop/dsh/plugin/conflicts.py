"""What else in a profile stops the plugin from working. Only files are read: no plugin's code runs."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.manifest import read_manifest
from siwc_desktop.dsh.host.packages import package_folder
from siwc_desktop.dsh.host.patch_files import own_uses_of_backend, own_uses_of_provider, read_patch_file
from siwc_desktop.dsh.host.profiles import Profile
from siwc_desktop.dsh.host.rows import ConfigRow, value_of
from siwc_desktop.dsh.plugin.launcher import ROW_ID

_MAX_SCRIPTS = 1000
_MAX_SCRIPT_BYTES = 16 << 20
_PROVIDER_ID_LITERAL = re.compile(rb"""["'`]%s["'`]""" % PROVIDER_ID.encode())


class Rival(NamedTuple):
    """Another plugin that uses our provider ID. DSH gives an ID to the plugin that registers it first."""

    name: str
    #: The listed bundle that brings it, or None where one of the user's own patch files does.
    bundle: str | None
    path: Path
    line: int


class Conflicts(NamedTuple):
    rivals: list[Rival]
    #: Faults in the user's own patch files, which only the user can fix.
    patch_problems: list[SiwcError]


class LayerRow(NamedTuple):
    node: yaml.Node
    inserted: bool
    groups: tuple[yaml.Node, ...]
    path: Path
    bundle: str | None


class Layers(NamedTuple):
    #: From the lowest layer to the highest. DSH's own bundles may be missing, as they can be inside it.
    rows: list[LayerRow]
    #: Why a patch file of the user's could not be read.
    unreadable: list[SiwcError]


class _BundleKeys(msgspec.Struct):
    patch: str | list[str]


class _DshKeys(msgspec.Struct):
    bundle: _BundleKeys


class _BundleManifest(msgspec.Struct):
    dsh: _DshKeys


def read_layers(profile: Profile) -> Layers:
    rows: list[LayerRow] = []
    problems = []
    for bundle in read_manifest(profile.manifest_path).bundles:
        # DSH skips a bundle that it cannot read, so that one cannot conflict.
        with suppress(SiwcError, ValueError, msgspec.DecodeError):
            rows += [row for path in _patch_paths(profile, bundle) for row in _rows(path, bundle)]
    for path in profile.patch_paths:
        try:
            rows += _rows(path, None)
        except SiwcError as error:
            problems.append(error)
    return Layers(rows, problems)


def find_conflicts(profile: Profile) -> Conflicts:
    rows, problems = read_layers(profile)
    problems += [problem for row in rows if row.bundle is None and (problem := _override(row))]
    return Conflicts(list(_rivals(profile, rows)), problems)


def uninstall_warnings(profile: Profile) -> tuple[str, ...]:
    """Where the user's own patch files would still need the plugin."""
    try:
        uses, choices = own_uses_of_backend(profile), own_uses_of_provider(profile)
    except SiwcError as error:
        return (error.in_full,)
    put_back = tr("Put DSH's own backend back there.")
    backends = (sentences(use.warning, put_back) for use in uses)
    providers = (
        tr(
            "{path}, line {line}, chooses this plugin's models. "
            "Choose another provider there, or sessions that rely on it will not work.",
            path=path,
            line=line,
        )
        for path, line in choices
    )
    searches = (
        tr(
            "{path}, line {line}, chooses this plugin for web search. "
            "Choose another provider there, or search will not work.",
            path=row.path,
            line=row.node.line,
        )
        for row in read_layers(profile).rows
        if row.bundle is None and value_of(row.node.get("config"), "searchProvider") == PROVIDER_ID
    )
    return (*backends, *providers, *searches)


def _patch_paths(profile: Profile, bundle: str) -> list[Path]:
    folder = None if bundle.startswith(PLUGIN_PACKAGE) else package_folder(profile, bundle)
    if folder is None:
        return []
    manifest = read_limited(folder / "package.json", yaml.MAX_BYTES) or b""
    patch = msgspec.json.decode(manifest, type=_BundleManifest).dsh.bundle.patch
    return [folder / name for name in ([patch] if isinstance(patch, str) else patch)]


def _rows(path: Path, bundle: str | None) -> list[LayerRow]:
    file = read_patch_file(path)
    return [LayerRow(*mention, path, bundle) for mention in file.mentions()] if file else []


def _override(row: LayerRow) -> SiwcError | None:
    place = {"path": row.path, "line": row.node.line}
    if row.inserted and PLUGIN_PACKAGE in (row.node.text("id"), row.node.text("name")):
        message = tr("{path}, line {line}, inserts this plugin a second time.", **place)
    elif row.node.text("id") != ROW_ID:
        return None
    elif ConfigRow(row.node).switched_off:
        message = tr("{path}, line {line}, switches this plugin off.", **place)
    elif row.node.get("config"):
        message = tr("{path}, line {line}, replaces this plugin's whole config, with its command.", **place)
    else:
        return None
    return SiwcError(
        Code.PLUGIN_OVERRIDDEN, message, tr("Delete that entry. If it is the last one, write [] instead.")
    )


def _rivals(profile: Profile, rows: list[LayerRow]) -> Iterator[Rival]:
    # The last layer to set a key wins.
    disabled = {
        row.node.text("id"): ConfigRow(row.node).switched_off for row in rows if row.node.get("disabled")
    }
    configs = {row.node.text("id"): row for row in rows if row.node.get("config")}

    def is_off(node: yaml.Node) -> bool:
        return disabled.get(node.text("id"), False) if node.text("id") else ConfigRow(node).switched_off

    for row in rows:
        row_id, name = row.node.text("id"), row.node.text("name") or ""
        if any(map(is_off, (*row.groups, row.node))):
            continue
        configured = configs.get(row_id) is row and _configures_provider(row.node)
        if configured or (row.inserted and _registers_provider(_scripts(profile, name, row.path.parent))):
            yield Rival(row.bundle or name or row_id or "", row.bundle, row.path, row.node.line)


def _configures_provider(node: yaml.Node) -> bool:
    """DSH's generic adapter serves each key of its `providers`."""
    config = node.get("config")
    providers = config.get("providers") if config else None
    return bool(providers and providers.get(PROVIDER_ID))


def _scripts(profile: Profile, module: str, base: Path) -> Iterator[Path]:
    if module.startswith(".") or Path(module).is_absolute():
        yield base / module
        return
    package = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
    folder = package_folder(profile, package) if package and package != PLUGIN_PACKAGE else None
    for parent, folders, names in os.walk(folder) if folder else ():
        folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
        yield from (Path(parent, name) for name in names if name.endswith((".js", ".mjs", ".cjs", ".ts")))


def _registers_provider(scripts: Iterator[Path]) -> bool:
    """A plugin that only sends requests to our provider names it too, but registers no adapter."""
    names_provider = registers = False
    for script in islice(scripts, _MAX_SCRIPTS):
        with suppress(SiwcError, ValueError):
            code = read_limited(script, _MAX_SCRIPT_BYTES) or b""
            names_provider = names_provider or _PROVIDER_ID_LITERAL.search(code) is not None
            registers = registers or b"registerAdapter" in code
    return names_provider and registers
