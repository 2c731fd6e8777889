"""Cross-process locks. The OS releases them when their holder dies, so none can stick.

Each use makes a new lock object, because one object is re-entrant and would let two tasks in at once.
"""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from filelock import AsyncFileLock, FileLock, Timeout

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, writing

_POLL_SECONDS = 0.01


@contextmanager
def locked(path: Path, timeout: float = 15, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold the lock file `path`, blocking this thread while waiting for it.

    `on_wait` is called each time that the lock is found taken. It can raise to stop the wait.
    """
    lock, deadline = FileLock(path, mode=0o600), time.monotonic() + timeout
    with _acquiring(path):
        while not lock.is_locked:
            try:
                lock.acquire(0)
            except Timeout:
                if time.monotonic() >= deadline:
                    raise
                on_wait()
                time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


@asynccontextmanager
async def locked_async(path: Path, timeout: float) -> AsyncIterator[None]:
    """Hold the lock file `path` across awaits. It excludes other tasks as well as other processes."""
    lock = AsyncFileLock(path, mode=0o600, run_in_executor=False)
    with _acquiring(path):
        await lock.acquire(timeout, _POLL_SECONDS)
    try:
        yield
    finally:
        await lock.release()


def try_lock(path: Path) -> Callable[[], None] | None:
    """Take the lock file `path` if it is free, and give the function that releases it."""
    lock = FileLock(path, mode=0o600)
    with _acquiring(path), suppress(Timeout):
        lock.acquire(0)
        return lock.release
    return None


@contextmanager
def _acquiring(path: Path) -> Iterator[None]:
    with writing(path.parent):
        make_private_folder(path.parent)
        try:
            yield
        except Timeout:
            raise SiwcError(Code.STORE_BUSY, path=path) from None
