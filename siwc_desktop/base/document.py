"""A versioned JSON file that several processes share. One that cannot be understood is never overwritten."""

from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import discard_drafts, read_limited, write_atomically, writing
from siwc_desktop.base.i18n import tr

T = TypeVar("T", bound=msgspec.Struct)

_MAX_BYTES = 16 << 20
_GROWTH_BYTES = 8 << 10


class _Versioned(msgspec.Struct):
    version: int


class Document(Generic[T]):
    """`empty` stands for a missing file. Its type is the format, and its `version` the newest one known."""

    def __init__(self, path: Path, empty: T, invalid_code: Code = Code.STORE_INVALID) -> None:
        self.path = path
        self._empty = empty
        self._version: int = msgspec.structs.asdict(empty)["version"]
        self._invalid_code = invalid_code
        self._last: tuple[bytes | None, T] = (None, empty)

    def read(self) -> T:
        """What the file holds now: the very same object for as long as its bytes are unchanged."""
        # Comparing bytes costs microseconds and, unlike timestamps, misses no change.
        data = read_limited(self.path, _MAX_BYTES)
        last = self._last
        if data != last[0]:
            last = self._last = (data, self._empty if data is None else self._decode(data))
        return last[1]

    async def update(self, change: Callable[[T], T]) -> T:
        """Save `change(current)`. It runs on a thread, where cancelling cannot leave it half done."""
        import asyncio

        return await asyncio.to_thread(self.update_blocking, change)

    def update_blocking(self, change: Callable[[T], T]) -> T:
        from siwc_desktop.base.locks import locked

        with locked(self.path.with_suffix(".lock")):
            before = self.read()
            after = change(before)
            if after != before:
                discard_drafts(self.path)
                write_atomically(self.path, msgspec.json.format(msgspec.json.encode(after)) + b"\n")
            return after

    def prove_writable(self) -> None:
        """Raise now what a save would raise later. The contents stay as they are."""
        from siwc_desktop.base.locks import locked

        with locked(self.path.with_suffix(".lock")):
            trial = self.path.with_suffix(".trial")
            write_atomically(trial, bytes(len(read_limited(self.path, _MAX_BYTES) or b"") + _GROWTH_BYTES))
            with writing(trial):
                trial.unlink()

    def _decode(self, data: bytes) -> T:
        try:
            text = data.decode("utf-8-sig")
            version = msgspec.json.decode(text, type=_Versioned).version
            if version <= self._version:
                return msgspec.json.decode(text, type=type(self._empty))
        except (UnicodeDecodeError, msgspec.DecodeError, RecursionError) as error:
            raise SiwcError(Code.STORE_INVALID, path=self.path, reason=error).replace(
                code=self._invalid_code
            ) from None
        raise SiwcError(
            self._invalid_code,
            tr("{path} has format {version}, from a newer SIWC Desktop.", path=self.path, version=version),
            tr("The file was left as it is. Update SIWC Desktop."),
        )
