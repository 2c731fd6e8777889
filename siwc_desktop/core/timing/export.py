"""Exports the records. Each is decoded and written afresh, so only allowlisted fields can get out."""

import csv
import io
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import astuple

from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.store.files import write_atomically
from siwc_desktop.core.timing.reading import Reader
from siwc_desktop.core.timing.record import Record, Stages, TokenUsage

_NO_USAGE = (None,) * len(TokenUsage.__struct_fields__)
_COLUMNS = (
    "attemptId",
    "startedAt",
    "code",
    "requestBytes",
    *(f"{stage}Ms" for stage in Stages.__struct_encode_fields__),
    *TokenUsage.__struct_encode_fields__,
    *Policy.__struct_encode_fields__,
)


def export(folder: Path, target: Path) -> int:
    """Write CSV if `target` ends in .csv, otherwise JSON Lines. Gives the number of records."""
    as_table = target.suffix.lower() == ".csv"
    parts, count = [_csv([_COLUMNS])] if as_table else [], 0
    for batch in Reader(folder).batches():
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
