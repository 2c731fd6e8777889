"""Whole-file reads and writes: a reader sees the old bytes or the new ones, even after a kill."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr

T = TypeVar("T")

_may_wait = ContextVar("may_wait", default=True)


class FileBusyError(Exception):
    """Not a SiwcError, so that no reader takes it for a damaged file."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or a read-only folder as STORE_UNWRITABLE."""
    try:
        yield
    except OSError as error:
        raise SiwcError(Code.STORE_UNWRITABLE, path=path, reason=error.strerror) from None


def unreadable(path: Path, error: OSError) -> SiwcError:
    return SiwcError(Code.FILE_UNREADABLE, path=path, reason=error.strerror)


def make_private_folder(folder: Path) -> None:
    """Create `folder`, and any missing parent, for its owner alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def read_limited(path: Path, limit: int) -> bytes | None:
    """The file's bytes, or None if there is no such file."""
    try:
        with when_unshared(lambda: path.open("rb")) as file:
            # Reading by size spares a buffer as large as the limit; pipes report no size.
            data = file.read(min(os.fstat(file.fileno()).st_size or limit, limit) + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unreadable(path, error) from None
    if len(data) > limit:
        raise SiwcError(Code.FILE_TOO_LARGE, path=path, limit=limit)
    return data


def normalized_text(data: bytes) -> str:
    """A file's text, with its lines broken exactly where YAML breaks them."""
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes | Iterable[bytes], mode: int = 0o600) -> None:
    """A link stays a link, and its target gets the bytes."""
    with writing(path):
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, tr("it is not a regular file"))
        path = Path(os.path.realpath(path))
        draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
        make_private_folder(path.parent)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.writelines([data] if isinstance(data, bytes) else data)
                file.flush()
                os.fsync(file.fileno())
            when_unshared(lambda: draft.replace(path))
        except BaseException:
            with suppress(OSError):  # The first error is the one to report.
                draft.unlink()
            raise
    _sync_folder(path.parent)


def discard_drafts(path: Path) -> None:
    """Delete what killed writers of `path` left behind. Call it under that file's lock."""
    for draft in path.parent.glob(f".{path.name}.*.tmp"):
        with suppress(OSError):  # The next write tries again.
            draft.unlink()


def _sync_folder(folder: Path) -> None:
    # Makes the rename outlast a power cut, on the systems that can sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def when_unshared(operation: Callable[[], T]) -> T:
    """Windows refuses a file while another process reads, replaces or scans it, so try again for a second."""
    if sys.platform == "win32":
        for attempt in range(10):
            with suppress(PermissionError):
                return operation()
            if not _may_wait.get():
                raise FileBusyError
            time.sleep(0.001 * 2**attempt)
    return operation()


@contextmanager
def without_waiting() -> Iterator[None]:
    """In this block, a file that Windows refuses raises FileBusyError at once."""
    token = _may_wait.set(False)
    try:
        yield
    finally:
        _may_wait.reset(token)
