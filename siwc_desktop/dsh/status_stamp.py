"""Tells, without running DSH, whether a status that was read before may have changed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.host.manifest import read_manifest
from siwc_desktop.dsh.host.packages import package_folder
from siwc_desktop.dsh.host.profiles import Dsh


def status_stamp(home: Home, dsh: Dsh) -> object:
    """It differs once any file that a status rests on does. It cannot see behind a wrapper script."""
    return {path: _stamp(path) for path in _sources(home, dsh)}


def _sources(home: Home, dsh: Dsh) -> Iterator[Path]:
    yield from (home.root / "plugin-reports").glob("*")
    yield from (home.root / "dsh").glob("archives/*/*")
    for profile in dsh.profiles():
        yield from (profile.cli.path, profile.manifest_path, *profile.patch_paths)
        with suppress(SiwcError):  # The manifest's own stamp changes when it is mended.
            for name in read_manifest(profile.manifest_path).bundles:
                if folder := package_folder(profile, name):
                    yield from folder.glob("*")


def _stamp(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        facts = path.stat()
        # npm gives every file the same modification time.
        return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
    return None
