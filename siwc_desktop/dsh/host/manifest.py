"""A profile's package.json, and the packages that it names. `siwc status` uses this, so it imports little."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited

_MAX_BYTES = 4 << 20


class _ProfileKeys(msgspec.Struct):
    bundles: tuple[str, ...] = ()


class _DshKeys(msgspec.Struct):
    profile: _ProfileKeys = msgspec.field(default_factory=_ProfileKeys)


class _Keys(msgspec.Struct):
    dependencies: dict[str, str] = {}
    dsh: _DshKeys = msgspec.field(default_factory=_DshKeys)


class InstallMethod(StrEnum):
    PLUGIN_MANAGER = "plugin-manager"
    SHARED_FOLDER = "shared-folder"


@dataclass(frozen=True)
class Installed:
    """What a profile holds of one package. After an interrupted operation, that may be a part of it."""

    method: InstallMethod
    #: Named in `dsh.profile.bundles`, so DSH tries to load it.
    listed: bool
    #: The copy that DSH would load.
    folder: Path | None
    #: What pnpm installed it from, if that was a file.
    archive: Path | None
    linked: bool

    @property
    def archive_missing(self) -> bool:
        return self.archive is not None and not self.archive.is_file()

    def read(self, name: str) -> bytes:
        """One file, or nothing if it is missing. Unlike `files`, it raises for one that cannot be read."""
        return (self.folder and read_limited(self.folder / name, _MAX_BYTES)) or b""

    @cached_property
    def files(self) -> dict[str, bytes]:
        with suppress(OSError):  # A copy that cannot be read counts as incomplete, and is replaced.
            return read_files(self.folder) if self.folder else {}
        return {}


class Manifest(NamedTuple):
    path: Path
    exists: bool
    bundles: tuple[str, ...]
    #: What pnpm installed each package from.
    dependencies: dict[str, str]
    #: We can read past a byte order mark, but DSH cannot.
    has_bom: bool

    def require_loadable(self) -> None:
        if self.has_bom:
            raise SiwcError(Code.PROFILE_HAS_BOM, path=self.path)

    def package_folder(self, name: str) -> Path | None:
        """Where DSH finds the package `name`: in the profile, or else in the shared folder."""
        folders = (parent / "node_modules" / name for parent in self.path.parents[:2])
        return next((folder for folder in folders if (folder / "package.json").is_file()), None)

    def installed(self, name: str) -> Installed | None:
        source, listed = self.dependencies.get(name), name in self.bundles
        if source is None and not listed:
            return None
        folder = self.package_folder(name)
        if source is None:
            return Installed(InstallMethod.SHARED_FOLDER, listed, folder, None, is_link(folder))
        path = self.path.parent / source.removeprefix("file:") if source.startswith("file:") else None
        archive = path if path and path.suffix == ".tgz" else None
        # pnpm installs a `file:` folder as hard links to its files.
        linked = source.startswith("link:") or path != archive or is_link(folder)
        return Installed(InstallMethod.PLUGIN_MANAGER, listed, folder, archive, linked)


def read_manifest(path: Path) -> Manifest:
    """A profile that does not exist yet reads as empty."""
    data = read_limited(path, _MAX_BYTES)
    if data is None:
        return Manifest(path, False, (), {}, has_bom=False)
    try:
        keys = msgspec.json.decode(data.decode("utf-8-sig"), type=_Keys)
    except (UnicodeDecodeError, msgspec.DecodeError, RecursionError) as error:
        raise SiwcError(Code.PROFILE_INVALID, path=path, reason=error) from None
    return Manifest(path, True, keys.dsh.profile.bundles, keys.dependencies, data.startswith(codecs.BOM_UTF8))


def package_paths(folder: Path) -> Iterator[Path]:
    """A package's own files, without the ones that pnpm or a file manager adds."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
        yield from filter(Path.is_file, (Path(parent, name) for name in names if not name.startswith(".")))


def read_files(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in package_paths(folder)}


def is_link(path: Path | None) -> bool:
    """A symbolic link or a Windows junction that leaves its node_modules. pnpm's own links stay inside."""
    if path is None or not os.path.lexists(path):
        return False
    return not path.resolve().is_relative_to(path.parent.resolve())
