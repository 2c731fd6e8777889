"""Lets any process see that replies are running in another.

While a process has a reply running, it holds the lock of a file of its own. A killed process loses its lock.
"""

import os
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from siwc_desktop.base.files import make_private_folder


class RunningMark:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock: BaseFileLock | None = None

    def set(self, running: bool) -> None:
        """This never fails: a request must not depend on it."""
        with suppress(OSError):
            if running and self._lock is None:
                make_private_folder(self._folder)
                lock = FileLock(self._folder / f"{os.urandom(8).hex()}.lock", mode=0o600)
                lock.acquire(blocking=False)
                self._lock = lock
            elif not running and self._lock:
                held, self._lock = self._lock, None
                held.release()
                Path(held.lock_file).unlink()


def any_running(folder: Path) -> bool:
    """It also deletes the marks that killed processes left."""
    for path in folder.glob("*.lock"):
        with suppress(OSError):
            try:
                FileLock(path, mode=0o600).acquire(blocking=False).lock.release()
            except Timeout:
                return True
            path.unlink()
    return False
