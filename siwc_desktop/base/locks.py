"""Cross-process locks. The OS releases them when their holder dies, so none can stick."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, writing
from siwc_desktop.base.i18n import tr

_POLL_SECONDS = 0.01


@contextmanager
def locked(path: Path, timeout: float = 15) -> Iterator[None]:
    """Hold the lock file `path`, blocking this thread while waiting for it."""
    lock, give_up = _new_lock(path), time.monotonic() + timeout
    while not _try_to_take(lock, give_up):
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


@asynccontextmanager
async def locked_async(path: Path, timeout: float) -> AsyncIterator[None]:
    """Hold the lock file `path` across awaits. It excludes other tasks as well as other processes."""
    lock, give_up = _new_lock(path), time.monotonic() + timeout
    while not _try_to_take(lock, give_up):  # noqa: ASYNC110 (another process cannot set an event)
        await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _new_lock(path: Path) -> BaseFileLock:
    # A lock object is re-entrant, so sharing one would let two tasks in at once.
    with writing(path.parent):
        make_private_folder(path.parent)
    return FileLock(path, mode=0o600, thread_local=False)


def _try_to_take(lock: BaseFileLock, give_up: float) -> bool:
    with writing(Path(lock.lock_file).parent):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if time.monotonic() < give_up:
                return False
            raise SiwcError(
                Code.STORE_BUSY,
                tr("Another SIWC Desktop process is still holding {path}.", path=lock.lock_file),
                tr("Let it finish, then try again."),
            ) from None
    return True
