"""Whether a running DSH has yet to load a change. Its bridge stamps each of our packages as DSH loaded it.

`siwc status` and a poll of the window call this, so it imports nothing slow.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from siwc_desktop import RESOURCES, __version__
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.usage.live import Process
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, bundle_package, default_model_package, search_package
from siwc_desktop.dsh.host.manifest import package_paths, read_manifest

_ABSENT = "absent"
#: For a package that was written after DSH had loaded it, and before its bridge could look.
_OUTDATED = "outdated"


class Restart(StrEnum):
    """What has changed. The values appear in JSON."""

    APP = "app"
    PLUGIN = "plugin"
    COMPACTION = "compaction"
    DEFAULT_MODEL = "default-model"
    SEARCH = "search"

    @property
    def explanation(self) -> str:
        return tr(_EXPLANATIONS[self])


_EXPLANATIONS = {
    Restart.APP: N_("SIWC Desktop was updated after this DSH started."),
    Restart.PLUGIN: N_("The plugin changed after this DSH started."),
    Restart.COMPACTION: N_("The compaction bundle changed after this DSH started."),
    Restart.DEFAULT_MODEL: N_("The default model changed after this DSH started."),
    Restart.SEARCH: N_("The web search setting changed after this DSH started."),
}

#: A DSH that reloads its profile applies these. It keeps loaded code, and the preset of each open session.
RELOADED = (Restart.DEFAULT_MODEL, Restart.SEARCH)
KEPT = (Restart.PLUGIN, Restart.COMPACTION)


def runs(process: Process, dsh_home: Path, profile: str) -> bool:
    """Whether `process` is the bridge of that profile."""
    host = process.host
    if host is None or host.dsh_home is None or host.profile != profile:
        return False
    return os.path.realpath(host.dsh_home) == os.path.realpath(dsh_home)


def restart_reasons(process: Process) -> tuple[Restart, ...]:
    """Only what is known to differ. This never raises."""
    if (host := process.host) is None:
        return ()
    # Another copy of the app may have another version for good, and a restart would not change that.
    updated = host.loaded.get(Restart.APP) == app_stamp() and process.app_version != __version__
    packages = [each for each in (*KEPT, *RELOADED) if each in host.loaded]
    now = stamps(host.dsh_home, host.profile, packages)
    changed = [each for each in packages if now.get(each, host.loaded[each]) != host.loaded[each]]
    return (Restart.APP, *changed) if updated else tuple(changed)


def app_stamp() -> str:
    """Tells this copy of the app from any other."""
    return hashlib.sha256(os.fsencode(os.path.realpath(RESOURCES))).hexdigest()[:16]


def stamps(
    dsh_home: str | None, profile: str | None, packages: Iterable[Restart], loaded_at: float | None = None
) -> dict[str, str]:
    """A digest of each package that the profile would load now. What cannot be read is left out."""
    found: dict[str, str] = {}
    if dsh_home is None or profile is None:
        return found
    with suppress(SiwcError, OSError, ValueError):  # The profile's own status reports such a fault.
        manifest = read_manifest(Path(dsh_home, "profiles", profile, "package.json"))
        for package in packages if manifest.exists else ():
            name = _package_name(package, profile)
            folder = manifest.package_folder(name) if name in manifest.bundles else None
            if folder is None:
                found[package.value] = _ABSENT
            elif loaded_at is not None and folder.stat().st_mtime > loaded_at:
                found[package.value] = _OUTDATED
            else:
                found[package.value] = _digest(folder)
    return found


def _package_name(package: Restart, profile: str) -> str:
    return {
        Restart.PLUGIN: PLUGIN_PACKAGE,
        Restart.COMPACTION: bundle_package(profile),
        Restart.DEFAULT_MODEL: default_model_package(profile),
        Restart.SEARCH: search_package(profile),
    }[package]


def _digest(folder: Path) -> str:
    """By content, because installing the same files again needs no restart."""
    facts = {path: path.stat() for path in package_paths(folder)}
    files = [(path, each.st_ino, each.st_size, each.st_mtime_ns) for path, each in facts.items()]
    return _content_digest(tuple(sorted(files)))


@lru_cache(maxsize=64)
def _content_digest(files: tuple[tuple[Path, int, int, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _, size, _ in files:
        digest.update(b"%b %d %b" % (os.fsencode(path.name), size, path.read_bytes()))
    return digest.hexdigest()[:16]
