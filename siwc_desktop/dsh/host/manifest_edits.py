"""Changing a profile's package.json. The only key that we ever write is `dsh.profile.bundles`."""

import json
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import discard_drafts, write_atomically, writing
from siwc_desktop.dsh.host.manifest import read_manifest
from siwc_desktop.dsh.host.process import Finished
from siwc_desktop.dsh.host.profiles import Profile

_LOCK_NAME = "package.json.lock"
_EMPTY_LOCK_SECONDS = 10


def create_profile(profile: Profile) -> None:
    if not profile.exists:
        _let_dsh_take_its_lock(profile)


def set_listed(profile: Profile, name: str, listed: bool) -> None:
    """Put `name` last among the profile's bundles, or take it out. Every other value stays."""
    if (name in read_manifest(profile.manifest_path).bundles) == listed:
        return
    with _dsh_lock(profile):
        # Someone who keeps the file with their dotfiles has a link here.
        path = profile.manifest_path.resolve()
        others = [each for each in read_manifest(path).bundles if each != name]
        with writing(path):
            document, mode = json.loads(path.read_bytes()), stat.S_IMODE(path.stat().st_mode)
        keys = document.setdefault("dsh", {}).setdefault("profile", {})
        keys["bundles"] = [*others, name] if listed else others
        discard_drafts(path)
        write_atomically(path, json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n", mode)


def run_plugin_command(profile: Profile, *arguments: str) -> Finished:
    _clear_empty_lock(profile.folder / _LOCK_NAME)
    return profile.cli.run("plugin", "--profile", profile.name, *arguments)


def _clear_empty_lock(lock: Path) -> None:
    """DSH fills its lock just after creating it. Killed in between, it would wait on that file for ever."""
    with suppress(OSError):  # There is no lock, or DSH reports that it cannot take it.
        while not (status := lock.stat()).st_size:
            if abs(time.time() - status.st_mtime) > _EMPTY_LOCK_SECONDS:
                lock.unlink()
                return
            time.sleep(0.05)


@contextmanager
def _dsh_lock(profile: Profile) -> Iterator[None]:
    """DSH's own lock on the manifest: a file with its holder's process ID, invalid once that process ends."""
    lock = profile.folder / _LOCK_NAME
    while not _try_to_create(lock):
        _let_dsh_take_its_lock(profile)
    try:
        yield
    finally:
        with suppress(OSError):  # A lock that stays is invalid once this process ends.
            lock.unlink()


def _try_to_create(lock: Path) -> bool:
    # The file must appear with its content: DSH would wait on an empty one for ever.
    draft = lock.with_name(f".{lock.name}.{os.getpid()}.tmp")
    with writing(lock):
        discard_drafts(lock)
        draft.write_bytes(b"%d\n" % os.getpid())
        try:
            if sys.platform == "win32":
                draft.rename(lock)
            else:
                lock.hardlink_to(draft)
        except (FileExistsError, FileNotFoundError):
            return False
        finally:
            draft.unlink(missing_ok=True)
    return True


def _let_dsh_take_its_lock(profile: Profile) -> None:
    """For this query, which needs no pnpm, DSH waits for the lock or clears it, and creates the profile."""
    if run_plugin_command(profile, "version-exemptions").code:
        raise SiwcError(Code.PROFILE_BUSY, path=profile.manifest_path)
