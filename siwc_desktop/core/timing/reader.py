"""Reads and exports timing records, in small batches so that memory stays flat."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import astuple

from siwc_desktop.base.files import unreadable, write_atomically
from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.core.policy.declarations import RecordedPolicy
from siwc_desktop.core.timing.record import Record, Stages, TokenUsage
from siwc_desktop.core.timing.writer import record_files

_BATCH_BYTES = 192 << 10
_DECODER = msgspec.json.Decoder(Record)


class Reader:
    """Gives the records of attempts that started at `since` or later."""

    def __init__(self, folder: Path, since: float = 0) -> None:
        self._folder = folder
        self._since = since
        self._offsets: dict[Path, int] = {}
        #: Lines that are damaged or from a newer version.
        self.skipped = 0

    def outdated(self) -> bool:
        """Whether records that were read have since been cleared or rotated away."""
        return any(_size(path) < offset for path, offset in self._offsets.items())

    def batches(self) -> Iterator[list[Record]]:
        """The records written since the last call, oldest first."""
        for path in record_files(self._folder):
            if _written_before(path, self._since):
                continue
            while lines := self._next_lines(path):
                records = self._decode(lines)
                yield [each for each in records if each.started_at >= self._since] if self._since else records

    def _next_lines(self, path: Path) -> bytes:
        offset = self._offsets.get(path, 0)
        try:
            # Opened for each batch, because Windows cannot delete a file that is open.
            with path.open("rb") as file:
                file.seek(offset)
                data = file.read(_BATCH_BYTES)
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise unreadable(path, error) from None
        # An unfinished last line is left for its writer to finish, unless it is too long to be a record.
        length = data.rfind(b"\n") + 1 or (len(data) if len(data) == _BATCH_BYTES else 0)
        self._offsets[path] = offset + length
        return data[:length]

    def _decode(self, lines: bytes) -> list[Record]:
        with suppress(*UNREADABLE):
            return _DECODER.decode_lines(lines)
        records = []
        for line in filter(bytes.strip, lines.splitlines()):
            try:
                records.append(_DECODER.decode(line.decode("utf-8-sig")))
            except UNREADABLE:
                self.skipped += 1
        return records


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # A writer has just removed it.
        return 0


def _written_before(path: Path, moment: float) -> bool:
    """An attempt is written after it starts, so such a file holds none from `moment` on."""
    try:
        return path.stat().st_mtime < moment
    except OSError:  # Reading the file reports it.
        return False


_NO_USAGE = (None,) * len(TokenUsage.__struct_fields__)
_COLUMNS = (
    "attemptId",
    "startedAt",
    "code",
    "requestBytes",
    *(f"{stage}Ms" for stage in Stages.__struct_encode_fields__),
    *TokenUsage.__struct_encode_fields__,
    *RecordedPolicy.__struct_encode_fields__,
)


def export(folder: Path, target: Path, since: float = 0) -> int:
    """Write CSV if `target` ends in .csv, otherwise JSON Lines. Gives the number of records."""
    as_table = target.suffix.lower() == ".csv"
    parts, count = [_csv([_COLUMNS])] if as_table else [], 0
    for batch in Reader(folder, since).batches():
        parts.append(_csv(map(_row, batch)) if as_table else msgspec.json.Encoder().encode_lines(batch))
        count += len(batch)
    write_atomically(target, b"".join(parts))
    return count


def _row(record: Record) -> tuple[object, ...]:
    return (
        record.attempt_id,
        datetime.fromtimestamp(record.started_at, UTC).isoformat(timespec="milliseconds"),
        record.code,
        record.request_bytes,
        *astuple(record.stages_ms),
        *(astuple(record.usage) if record.usage else _NO_USAGE),
        *astuple(record.policy),
    )


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
