"""Small bundles that each set the config of one of DSH's rows, in one profile.

They are apart from the plugin, because profiles can share one copy of that. The last layer to give a row a
config replaces all of it, and the user's patch files come after every bundle.
"""

import json
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from siwc_desktop.base.yaml import Node
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import PATCH, PLUGIN_PACKAGE
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.manifest import read_manifest, set_listed
from siwc_desktop.dsh.host.packages import add_package
from siwc_desktop.dsh.host.profiles import Profile
from siwc_desktop.dsh.plugin.conflicts import read_layers
from siwc_desktop.dsh.plugin.state import our_bundles, to_repack


class Origin(StrEnum):
    """Who chose it. The values appear in JSON."""

    DSH = "dsh"
    THIS_APP = "siwc-desktop"
    OTHER_BUNDLE = "other-bundle"
    PATCH_FILE = "patch-file"


class Choice(Protocol):
    """What is in force in a row."""

    @property
    def origin(self) -> Origin: ...


class RowPatch(NamedTuple):
    origin: Origin
    node: Node
    path: Path


def patches_of(profile: Profile, row_id: str, package: str) -> list[RowPatch]:
    """What the layers above DSH's own say of a row, the lowest first. `package` is our bundle for it."""
    origins = {None: Origin.PATCH_FILE, package: Origin.THIS_APP}
    return [
        RowPatch(origins.get(row.bundle, Origin.OTHER_BUNDLE), row.node, row.path)
        for row in read_layers(profile).rows
        if row.node.text("id") == row_id and not (row.bundle or "").startswith("@deepseek-ai/")
    ]


def listed_bundles(profile: Profile) -> tuple[str, ...]:
    """For a profile that DSH has yet to create, the names that its own bundle may have."""
    if profile.exists:
        return tuple(read_manifest(profile.manifest_path).bundles)
    return f"@deepseek-ai/dsh-{profile.name}-app", f"@deepseek-ai/dsh-{profile.name}"


def manifest_of(name: str, purpose: str, **more: object) -> bytes:
    return as_json(
        {
            "name": name,
            "version": "1.0.0",
            "description": f"{purpose} Written by SIWC Desktop.",
            "dsh": {"bundle": {"patch": f"./{PATCH}"}},
            **more,
        }
    )


def as_json(value: object) -> bytes:
    return f"{json.dumps(value, indent=2, ensure_ascii=False)}\n".encode()


def add_row_bundle(home: Home, profile: Profile, bundle: Package, now: Choice | None) -> None:
    if now and now.origin is Origin.OTHER_BUNDLE:
        set_listed(profile, bundle.name, False)  # It is then listed again, last, where it wins.
    others = [name for name in (PLUGIN_PACKAGE, *our_bundles(profile.name)) if name != bundle.name]
    add_package(home.root, profile, bundle, to_repack(profile, others))
