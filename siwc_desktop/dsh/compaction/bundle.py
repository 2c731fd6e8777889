"""A bundle's three files. They are read once, so what is reviewed is what is installed.

The window paints a bundle straight after launch, so nothing here may import a YAML parser.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text, read_limited, write_atomically, writing
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.policy.values import to_typed
from siwc_desktop.dsh.contract import PATCH, PINNED_DSH, bundle_package

if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profiles import Profile

MANIFEST = "package.json"
ORIGINAL = "original.yml"

#: In place of a limit: the bundle sets none, so the app's setting applies.
APP_LIMIT = 0

_MAX_FILE_BYTES = 16 << 20
_FILE_MANAGER_FILES = {".ds_store", ".directory", "desktop.ini", "thumbs.db"}


class Comparison(NamedTuple):
    """Two texts to show side by side."""

    old: str
    new: str
    old_name: str
    new_name: str


class Bundle(NamedTuple):
    manifest: bytes
    original: bytes
    patch: bytes
    #: What else was in the folder. It is never installed.
    strays: tuple[str, ...] = ()

    @property
    def files(self) -> dict[str, bytes]:
        return {MANIFEST: self.manifest, ORIGINAL: self.original, PATCH: self.patch}

    @property
    def comparison(self) -> Comparison:
        return Comparison(normalized_text(self.original), normalized_text(self.patch), ORIGINAL, PATCH)


def read_bundle(path: Path) -> Bundle:
    """Read the bundle whose folder, or one of whose files, is `path`."""
    try:
        folder = path.parent if path.is_file() else path
        entries = {entry.name: entry.is_file() for entry in folder.iterdir()}
    except OSError as error:
        raise SiwcError(
            Code.BUNDLE_INVALID,
            tr("Cannot open the bundle {path}: {reason}.", path=path, reason=error.strerror),
            tr("Choose the folder that holds package.json, original.yml and cordis.patch.yml."),
        ) from None

    def read(name: str) -> bytes:
        data = read_limited(folder / name, _MAX_FILE_BYTES) if entries.pop(name, False) else None
        if data is None:
            raise SiwcError(
                Code.BUNDLE_INVALID,
                tr("{path} is not a compaction bundle: it has no {name}.", path=folder, name=name),
                tr("Choose the folder that holds package.json, original.yml and cordis.patch.yml."),
            )
        return data

    contents = read(MANIFEST), read(ORIGINAL), read(PATCH)
    return Bundle(*contents, tuple(sorted(name for name in entries if not _is_file_manager_file(name))))


def check_output(output: Path, profile: "Profile | None") -> None:
    """Refuse a folder that exists, or that lies among DSH's profiles by any spelling or link."""
    if os.path.lexists(output):
        raise SiwcError(Code.OUTPUT_EXISTS, path=output)
    target = Path(os.path.realpath(output))
    for folder in (profile.folder, profile.folder.parent) if profile else ():
        real = Path(os.path.realpath(folder))
        if any(_same_folder(parent, real) for parent in (target, *target.parents)):
            raise SiwcError(Code.OUTPUT_INSIDE_PROFILE, path=output, folder=folder)


def write_bundle(bundle: Bundle, output: Path, profile: "Profile | None") -> None:
    """Create the folder `output` by one rename, so that it appears whole or not at all."""
    check_output(output, profile)
    draft = output.with_name(f".siwc-bundle-{os.urandom(6).hex()}.tmp")
    try:
        for name, data in bundle.files.items():
            write_atomically(draft / name, data)
        with writing(output):
            draft.rename(output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def what_a_bundle_adds() -> str:
    return tr("A bundle gives a profile its own limits, and keeps the unused token cap out of DSH's record.")


def spell_limits(limits: Mapping[str, int | None]) -> list[str]:
    """None is a value that DSH computes."""
    return [
        tr(
            "{setting}: {value}",
            setting=tr(SETTINGS[key].title),
            value=tr("Unknown") if value is None else to_typed(SETTINGS[key], value),
        )
        for key, value in limits.items()
    ]


def restart_notice(profile: "Profile") -> str:
    if profile.is_desktop:
        return tr("It takes effect when you next open DSH Desktop.")
    return tr(
        "If DSH is running, restart it once its tasks finish: open sessions keep the old preset until then."
    )


def _is_file_manager_file(name: str) -> bool:
    return name.lower() in _FILE_MANAGER_FILES or name.startswith("._")


def _same_folder(left: Path, right: Path) -> bool:
    try:
        return left.samefile(right)
    except OSError:  # One of them does not exist.
        return left == right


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


def parse_manifest(data: bytes) -> tuple[dict[str, Any], Provenance]:
    try:
        manifest = msgspec.json.decode(data.decode("utf-8-sig"), type=dict[str, Any])
        if "siwc" not in manifest:
            raise SiwcError(
                Code.BUNDLE_INVALID, tr("This package.json does not belong to a compaction bundle.")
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
        ) from None
