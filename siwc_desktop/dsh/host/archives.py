"""Packs our packages. The same files always give the same name, and a name never changes its content."""

import gzip
import hashlib
import io
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.dsh.host.manifest import read_manifest
from siwc_desktop.dsh.host.profiles import profile_names


class Package(NamedTuple):
    name: str
    #: Each file's bytes, by its path inside the package, with forward slashes.
    files: Mapping[str, bytes]


class Archives:
    """The archives of one DSH home. pnpm reads them again whenever the profile's packages change."""

    def __init__(self, data_folder: Path, dsh_home: Path) -> None:
        self._dsh_home = dsh_home
        # Each home has its own folder, since we cannot see what another home's profiles name.
        self.folder = data_folder / "dsh" / "archives" / _short_hash(bytes(dsh_home.resolve()))

    def path_for(self, package: Package) -> Path:
        return self.folder / f"{package.name}-{_short_hash(_tar(package))}.tgz"

    def keep(self, package: Package) -> Path:
        path = self.path_for(package)
        write_atomically(path, gzip.compress(_tar(package), mtime=0))
        return path

    def prune(self) -> None:
        """Delete those that no profile names. While a profile is unreadable, all of them stay."""
        with suppress(SiwcError, OSError):  # A spare archive does no harm, and the next change tries again.
            folders = [self._dsh_home / "profiles" / name for name in profile_names(self._dsh_home)]
            sources = [
                each
                for folder in folders
                for each in read_manifest(folder / "package.json").dependencies.values()
            ]
            for archive in self.folder.iterdir():
                if not any(source.endswith(archive.name) for source in sources):
                    archive.unlink()


def _tar(package: Package) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in sorted(package.files.items()):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
