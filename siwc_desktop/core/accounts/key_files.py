"""The key in an owner-only file, for machines with no keyring. Only POSIX permissions protect it."""

import asyncio
import os
import stat
import sys
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, read_limited, unreadable, write_atomically, writing
from siwc_desktop.base.i18n import tr

_ROOT_USER = 0


class KeyFiles:
    def __init__(self, data_folder: Path, accounts_file: Path) -> None:
        self._data_folder = data_folder
        self._accounts_file = accounts_file
        self._folder = accounts_file.parent / "keys"

    async def require_unlocked(self) -> None:
        """A file has no prompt."""

    async def load(self, key_id: str) -> bytes | None:
        return read_limited(self._checked(key_id), 1024)

    async def save(self, key_id: str, key: bytes) -> None:
        path = self._checked(key_id)
        with writing(path):
            make_private_folder(self._folder)
        await asyncio.to_thread(write_atomically, self._checked(key_id), key)

    async def delete(self, key_id: str) -> None:
        path = self._checked(key_id)
        with writing(path):
            path.unlink(missing_ok=True)

    def _checked(self, key_id: str) -> Path:
        """Check every folder of the path, so that no other user can replace the file later."""
        path = self._folder / f"{key_id}.key"
        above = {*self._data_folder.parents, *Path(os.path.realpath(self._data_folder)).parents}
        for each in sorted({path, *path.parents, self._accounts_file, *above}):
            if problem := _problem(each, ours=each not in above, secret=each in (path, self._folder)):
                raise SiwcError(Code.FILE_STORE_UNSAFE, problem)
        return path


def _problem(path: Path, *, ours: bool, secret: bool) -> str | None:
    if sys.platform == "win32":
        return tr("Windows has no owner-only file store.")
    try:
        facts = path.lstat()
    except FileNotFoundError:
        return None
    except OSError as error:
        return unreadable(path, error).message
    if stat.S_ISLNK(facts.st_mode):
        # The system's own links, such as /var on macOS, may lead to the data folder.
        trusted = not ours and facts.st_uid == _ROOT_USER
        return None if trusted else tr("{path} is a link.", path=path)
    # A hard link, as in a snapshot, is safe: every name of a file has the owner and mode checked below.
    if not stat.S_ISDIR(facts.st_mode) and not stat.S_ISREG(facts.st_mode):
        return tr("{path} is not a regular file.", path=path)
    if facts.st_uid != os.geteuid() and (ours or facts.st_uid != _ROOT_USER):
        return tr("{path} belongs to another user.", path=path)
    if secret and facts.st_mode & 0o077:
        return tr("Other users have access to {path}.", path=path)
    # In a sticky folder such as /tmp, nobody can replace another user's entry.
    if facts.st_mode & 0o022 and (ours or not facts.st_mode & stat.S_ISVTX):
        return tr("Other users can write to {path}.", path=path)
    return None
