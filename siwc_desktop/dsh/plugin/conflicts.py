"""What else in a profile stops the plugin from working. Only files are read: no plugin's code runs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.base.i18n import N_, sentences, tr
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.config_rows import ConfigRow, descendants, items
from siwc_desktop.dsh.host.manifest import Manifest, package_paths
from siwc_desktop.dsh.host.patch_files import Mention, own_uses_of_backend
from siwc_desktop.dsh.host.profile_files import ProfileFiles
from siwc_desktop.dsh.plugin.default_model import saved_row
from siwc_desktop.dsh.plugin.launcher import ROW_ID

_MAX_SCRIPTS = 1000
_MAX_SCRIPT_BYTES = 16 << 20
_PROVIDER_ID_LITERAL = re.compile(rb"""["'`]%s["'`]""" % PROVIDER_ID.encode())
_CHOOSES_MODELS = N_(
    "{path}, line {line}, chooses this plugin's models. "
    "Choose another provider there, or sessions that rely on it will not work."
)
_CHOOSES_SEARCH = N_(
    "{path}, line {line}, chooses this plugin for web search. "
    "Choose another provider there, or search will not work."
)
#: The keys that name a provider. DSH saves its default model and search settings in the user's patch file.
_CHOICES = {
    "provider": _CHOOSES_MODELS,
    "summarizationProvider": _CHOOSES_MODELS,
    "searchProvider": _CHOOSES_SEARCH,
}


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


@lru_cache(maxsize=8)
def find_conflicts(files: ProfileFiles) -> Conflicts:
    """Kept for each snapshot, because its status and its plan both ask, and this reads many scripts."""
    overrides = [problem for row in files.rows if row.file.bundle is None and (problem := _override(row))]
    return Conflicts(list(_rivals(files)), [*files.patch_problems, *overrides])


def uninstall_warnings(files: ProfileFiles) -> tuple[str, ...]:
    """Where the user's own patch files would still need the plugin, apart from what DSH saved there."""
    saved = saved_row(files)
    warnings = [error.in_full for error in files.patch_problems]
    warnings += backend_warnings(files)
    warnings += [
        tr(text, path=file.path, line=node.value[key].line)
        for file in files.patch_files
        for entry in items(file.root)
        if entry is not saved
        for node in descendants(entry)
        for key, text in _CHOICES.items()
        if node.text(key) == PROVIDER_ID
    ]
    return tuple(dict.fromkeys(warnings))


def backend_warnings(files: ProfileFiles) -> list[str]:
    put_back = tr("Put DSH's own backend back there.")
    return [sentences(use.warning, put_back) for use in own_uses_of_backend(files.patch_files)]


def _override(row: Mention) -> SiwcError | None:
    place = {"path": row.file.path, "line": row.node.line}
    if row.defines and PLUGIN_PACKAGE in (row.node.text("id"), row.node.text("name")):
        message = tr("{path}, line {line}, inserts this plugin a second time.", **place)
    elif row.node.text("id") != ROW_ID:
        return None
    elif ConfigRow(row.node).switched_off:
        message = tr("{path}, line {line}, switches this plugin off.", **place)
    elif row.node.get("config"):
        message = tr("{path}, line {line}, replaces this plugin's whole config, with its command.", **place)
    else:
        return None
    return SiwcError(Code.PLUGIN_OVERRIDDEN, message)


def _rivals(files: ProfileFiles) -> Iterator[Rival]:
    rows = files.rows
    # The last layer to set a key wins.
    disabled = {
        row.node.text("id"): ConfigRow(row.node).switched_off for row in rows if row.node.get("disabled")
    }
    configs = {row.node.text("id"): row for row in rows if row.node.get("config")}

    def is_off(node: yaml.Node) -> bool:
        return disabled.get(node.text("id"), False) if node.text("id") else ConfigRow(node).switched_off

    for row in rows:
        file, row_id, name = row.file, row.node.text("id"), row.node.text("name") or ""
        if any(map(is_off, (*row.groups, row.node))):
            continue
        configured = configs.get(row_id) is row and _configures_provider(row.node)
        if configured or (
            row.defines and _registers_provider(_scripts(files.manifest, name, file.path.parent))
        ):
            yield Rival(file.bundle or name or row_id or "", file.bundle, file.path, row.node.line)


def _configures_provider(node: yaml.Node) -> bool:
    """DSH's generic adapter serves each key of its `providers`."""
    config = node.get("config")
    providers = config.get("providers") if config else None
    return bool(providers and providers.get(PROVIDER_ID))


def _scripts(manifest: Manifest, module: str, base: Path) -> Iterator[Path]:
    if module.startswith(".") or Path(module).is_absolute():
        yield base / module
        return
    package = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
    folder = manifest.package_folder(package) if package and package != PLUGIN_PACKAGE else None
    for path in package_paths(folder) if folder else ():
        if path.suffix in (".js", ".mjs", ".cjs", ".ts"):
            yield path


def _registers_provider(scripts: Iterator[Path]) -> bool:
    """A plugin that only sends requests to our provider names it too, but registers no adapter."""
    names_provider = registers = False
    for script in islice(scripts, _MAX_SCRIPTS):
        with suppress(SiwcError, ValueError):  # A script that cannot be read is no evidence of a rival.
            code = read_limited(script, _MAX_SCRIPT_BYTES) or b""
            names_provider = names_provider or _PROVIDER_ID_LITERAL.search(code) is not None
            registers = registers or b"registerAdapter" in code
    return names_provider and registers
