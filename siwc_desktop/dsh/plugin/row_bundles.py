"""Small bundles that each set the config of one of DSH's rows, in one profile.

They are apart from the plugin, because profiles can share one copy of that. The last layer to give a row a
config replaces all of it, and the user's patch files come after every bundle.
"""

import json
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.yaml import Node
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.dsh.host.profile_files import ProfileFiles


class Origin(StrEnum):
    """Who chose it. The values appear in JSON."""

    DSH = "dsh"
    THIS_APP = "siwc-desktop"
    OTHER_BUNDLE = "other-bundle"
    PATCH_FILE = "patch-file"


class RowPatch(NamedTuple):
    origin: Origin
    node: Node
    path: Path


def patches_of(files: ProfileFiles, row_id: str, package: str) -> list[RowPatch]:
    """What the layers above DSH's own say of a row, the lowest first. `package` is our bundle for it."""
    origins = {None: Origin.PATCH_FILE, package: Origin.THIS_APP}
    return [
        RowPatch(origins.get(row.file.bundle, Origin.OTHER_BUNDLE), row.node, row.file.path)
        for row in files.rows
        if row.node.text("id") == row_id and not (row.file.bundle or "").startswith("@deepseek-ai/")
    ]


def listed_bundles(files: ProfileFiles) -> tuple[str, ...]:
    """For a profile that DSH has yet to create, the names that its own bundle may have."""
    if files.manifest.exists:
        return files.manifest.bundles
    return f"@deepseek-ai/dsh-{files.profile.name}-app", f"@deepseek-ai/dsh-{files.profile.name}"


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
