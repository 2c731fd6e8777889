"""What runs now, in any process. Each process keeps one file open, and rewrites it in place at each change.

The system tells a reader whether the owner still lives, so nothing has a heartbeat. `filelock` is not used,
because it imports asyncio, which would double the time that `siwc status` takes.
"""

import os
import sys
import time
import zlib
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.files import make_private_folder
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.core.usage.entries import OWN_PROFILE, Purpose, profile_label

if sys.platform != "win32":
    import fcntl

#: A retry that is this late is no longer expected.
RETRY_GRACE_SECONDS = 5

_MAX_BYTES = 4 << 20
_READS = 3
_EMPTY_FILE_SECONDS = 60
_Time = Annotated[float, msgspec.Meta(ge=0, le=2**34)]


class Stage(StrEnum):
    #: The catalog, the token, the body and the connection.
    PREPARING = "preparing"
    #: The route is down, and DSH pauses before the next attempt.
    WAITING_FOR_NETWORK = "waiting-for-network"
    UPLOADING = "uploading"
    WAITING_FOR_REPLY = "waiting-for-reply"
    STREAMING = "streaming"
    #: An attempt has failed, and DSH pauses before the next.
    WAITING_TO_RETRY = "waiting-to-retry"

    @property
    def label(self) -> str:
        return tr(_STAGES[self])


_STAGES = {
    Stage.PREPARING: N_("Preparing"),
    Stage.WAITING_FOR_NETWORK: N_("Waiting for the network"),
    Stage.UPLOADING: N_("Sending"),
    Stage.WAITING_FOR_REPLY: N_("Waiting for the reply"),
    Stage.STREAMING: N_("Receiving the reply"),
    Stage.WAITING_TO_RETRY: N_("Waiting to try again"),
}


class _Record(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class LiveRequest(_Record, frozen=True):
    id: int
    model: str
    purpose: Purpose
    stage: Stage
    #: When its first attempt began.
    started_at: _Time
    stage_at: _Time
    attempt: int = 1
    #: The code that the attempt before ended with.
    last_failure: str | None = None
    #: While it waits to be tried again: about when DSH will do that.
    retry_at: _Time | None = None
    #: The ID of the task that it is for.
    task: str | None = None

    def is_overdue(self, now: float) -> bool:
        """Also once the clock is set back, which would otherwise keep it listed for that long."""
        if self.retry_at is None:
            return False
        return not self.stage_at - RETRY_GRACE_SECONDS <= now <= self.retry_at + RETRY_GRACE_SECONDS


class Host(_Record, frozen=True):
    """The DSH that a bridge serves, as far as its plugin has reported."""

    profile: str | None = None
    dsh_version: str | None = None
    dsh_home: str | None = None
    #: A stamp for each thing that is loaded only at a start.
    loaded: dict[str, str] = {}
    #: The kinds of order that its plugin takes.
    orders: tuple[str, ...] = ()
    #: Of its pages, on this computer.
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None


class Process(_Record, frozen=True):
    version: Literal[1]
    id: str
    pid: int
    started_at: _Time
    app_version: str
    #: None for the window and the commands.
    host: Host | None = None
    requests: tuple[LiveRequest, ...] = ()

    @property
    def profile(self) -> str:
        """As the ledger names it."""
        return (self.host.profile or "") if self.host else OWN_PROFILE

    @property
    def title(self) -> str:
        return profile_label(self.profile)


_decoder = msgspec.json.Decoder(Process)


def encode(process: Process) -> bytes:
    """One line, after its checksum: a reader may meet a write that is half done."""
    text = msgspec.json.encode(process)
    return b"%08x %b\n" % (zlib.crc32(text), text)


def decode(data: bytes) -> Process | None:
    """None if it is torn, damaged or of another version. What follows the line is left from a longer one."""
    checksum, _, text = data.partition(b"\n")[0].partition(b" ")
    with suppress(*UNREADABLE):
        if checksum == b"%08x" % zlib.crc32(text):
            return _decoder.decode(text)
    return None


class LiveFile:
    """This process's file. No method raises: a request must not depend on it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: tuple[Path, int] | None = None

    def write(self, process: Process) -> None:
        with suppress(OSError):
            if self._open and not os.fstat(self._open[1]).st_nlink:  # Someone deleted it.
                self.remove()
            _, descriptor = self._open or self._create()
            os.lseek(descriptor, 0, os.SEEK_SET)
            os.write(descriptor, encode(process))

    def remove(self) -> None:
        if self._open:
            (path, descriptor), self._open = self._open, None
            with suppress(OSError):  # A reader deletes a file that has no owner.
                os.close(descriptor)
                path.unlink()

    def _create(self) -> tuple[Path, int]:
        make_private_folder(self._folder)
        _survey(self._folder)  # So that what killed processes left goes, even if nobody ever looks.
        path = self._folder / f"{os.urandom(8).hex()}.live"
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        self._open = path, os.open(path, flags, 0o600)
        if sys.platform != "win32":
            fcntl.flock(self._open[1], fcntl.LOCK_EX)
        return self._open


def running(folder: Path, now: float) -> list[Process]:
    """Oldest first. This never raises, and it deletes the files that killed processes left."""
    found = [
        replace(process, requests=tuple(each for each in process.requests if not each.is_overdue(now)))
        for process in _survey(folder)
    ]
    return sorted(found, key=lambda process: (process.started_at, process.id))


def _survey(folder: Path) -> list[Process]:
    found = []
    with suppress(OSError):  # Nothing has run yet.
        for path in folder.glob("*.live"):
            with suppress(OSError):  # Its process has just ended.
                if path.is_file() and _has_owner(path) and (process := _read(path)):
                    found.append(process)
    return found


def _read(path: Path) -> Process | None:
    for _ in range(_READS):
        with path.open("rb") as file:
            if process := decode(file.readline(_MAX_BYTES)):
                return process
    return None


def _has_owner(path: Path) -> bool:
    """Deletes the file if it has none."""
    if sys.platform == "win32":
        try:
            path.unlink()  # Windows refuses this while the owner has it open.
        except PermissionError:
            return True
    else:
        status = path.stat()
        if not status.st_size and abs(time.time() - status.st_mtime) < _EMPTY_FILE_SECONDS:
            return False  # Its owner is about to lock it.
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        path.unlink()
    return False
