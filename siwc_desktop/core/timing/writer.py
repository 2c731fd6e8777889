"""Writes timing records. Whatever happens to the disk, inference neither waits nor fails.

All processes append to the newest of a few numbered files, under one lock. No file is ever renamed, so a
reader needs no lock and can go on from where it stopped.
"""

import asyncio
import os
import re
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import unreadable, writing
from siwc_desktop.base.locks import locked
from siwc_desktop.base.log import logged
from siwc_desktop.core.timing.record import Record

FILE_BYTES = 8 << 20
FILES_KEPT = 8
_MAX_WAITING = 1024
_CLOSE_SECONDS = 5
_NAME = re.compile(r"timing-([0-9]{8})-[0-9a-f]{8}\.jsonl")


def record_files(folder: Path) -> list[Path]:
    """Oldest first."""
    try:
        return sorted(path for path in folder.iterdir() if _NAME.fullmatch(path.name))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise unreadable(folder, error) from None


class TimingLog:
    def __init__(self, folder: Path, file_bytes: int = FILE_BYTES) -> None:
        self.folder = folder
        self._file_bytes = file_bytes
        # If the disk hangs, the oldest records are dropped to bound memory.
        self._waiting: deque[Record] = deque(maxlen=_MAX_WAITING)
        self._guard = threading.Lock()
        self._writer: threading.Thread | None = None

    def write(self, record: Record) -> None:
        """Queue `record`. This never raises or waits for the disk."""
        with self._guard, suppress(RuntimeError):  # the system may refuse another thread
            self._waiting.append(record)
            if self._writer is None:
                writer = threading.Thread(target=self._drain, name="timing", daemon=True)
                writer.start()
                self._writer = writer

    async def aclose(self) -> None:
        """Give queued records a moment to reach the disk."""
        if writer := self._writer:
            await asyncio.to_thread(writer.join, _CLOSE_SECONDS)

    async def clear(self) -> None:
        await asyncio.to_thread(self._delete_all)

    def _delete_all(self) -> None:
        with locked(self.folder / "timing.lock"):
            for path in record_files(self.folder):
                with writing(path):
                    path.unlink(missing_ok=True)

    def _drain(self) -> None:
        while batch := self._next_batch():
            with logged(OSError, SiwcError):
                self._append(msgspec.json.Encoder().encode_lines(batch))

    def _next_batch(self) -> list[Record]:
        with self._guard:
            batch = list(self._waiting)
            self._waiting.clear()
            if not batch:
                self._writer = None
            return batch

    def _append(self, lines: bytes) -> None:
        with locked(self.folder / "timing.lock"):
            path = self._file_with_room(len(lines))
            with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                if file.tell():
                    # A full disk or a kill may have torn the last line; ours must not join it.
                    file.seek(-1, os.SEEK_END)
                    if file.read(1) != b"\n":
                        lines = b"\n" + lines
                file.write(lines)

    def _file_with_room(self, needed: int) -> Path:
        files = record_files(self.folder)
        if files and files[-1].stat().st_size + needed <= self._file_bytes:
            return files[-1]
        for old in files[: 1 - FILES_KEPT]:
            # Windows refuses while a reader has it open; the next rotation tries again.
            with suppress(PermissionError):
                old.unlink()
        number = int(files[-1].name.split("-")[1]) + 1 if files else 1
        # The random part tells a reader that a file made after Clear is not the one it knew.
        return self.folder / f"timing-{number:08}-{os.urandom(4).hex()}.jsonl"
