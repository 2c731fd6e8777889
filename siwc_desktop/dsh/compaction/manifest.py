"""A bundle's package.json: what DSH needs to load the patch, and what the bundle was made from."""

import hashlib
import json
from typing import Any

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.compaction.bundle import MANIFEST
from siwc_desktop.dsh.contract import PATCH, PINNED_DSH, bundle_package

_FORMAT = 1


class Provenance(msgspec.Struct, frozen=True, rename="camel"):
    format: int
    profile: str
    #: Of original.yml's value.
    original_fingerprint: str
    #: Of the whole composed profile, apart from our own rows.
    profile_fingerprint: str


class _Format(msgspec.Struct):
    format: int


def fingerprint(value: Any) -> str:
    """Of a YAML value rather than its text, so line ends and comments do not count."""
    digest = hashlib.sha256()
    # Piece by piece: one call would keep the interpreter from other threads.
    for piece in json.JSONEncoder(sort_keys=True, default=lambda js: {"__jsExpr": js.source}).iterencode(
        value
    ):
        digest.update(piece.encode())
    return f"sha256:{digest.hexdigest()}"


def new_provenance(profile: str, original: Any, profile_fingerprint: str) -> Provenance:
    return Provenance(_FORMAT, profile, fingerprint(original), profile_fingerprint)


def manifest_text(provenance: Provenance) -> str:
    manifest = {
        "name": bundle_package(provenance.profile),
        "version": "1.0.0",
        "private": True,
        "description": "Compaction on a ChatGPT plan, prepared by SIWC Desktop. Local configuration.",
        "engines": {"dsh": PINNED_DSH},
        "dsh": {"bundle": {"patch": f"./{PATCH}"}},
        "siwc": msgspec.to_builtins(provenance),
    }
    return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"


def read_manifest(data: bytes) -> tuple[dict[str, Any], Provenance]:
    try:
        manifest = msgspec.json.decode(data.decode("utf-8-sig"), type=dict[str, Any])
        if "siwc" not in manifest:
            raise SiwcError(
                Code.BUNDLE_INVALID,
                tr("This package.json does not belong to a compaction bundle."),
                tr("Prepare a new bundle."),
            )
        if (found := msgspec.convert(manifest["siwc"], _Format).format) > _FORMAT:
            raise SiwcError(
                Code.BUNDLE_INVALID,
                tr("The bundle has format {format}, from a newer SIWC Desktop.", format=found),
                tr("Update SIWC Desktop, or prepare a new bundle."),
            )
        return manifest, msgspec.convert(manifest["siwc"], Provenance)
    except (UnicodeDecodeError, msgspec.DecodeError, RecursionError) as error:
        raise SiwcError(
            Code.BUNDLE_INVALID,
            tr("The bundle's {name} cannot be understood: {reason}.", name=MANIFEST, reason=error),
            tr("Prepare a new bundle."),
        ) from None
