"""Timing records with chosen or seeded random figures."""

import os
import random

import msgspec

from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.timing.record import Record, Stages, TokenUsage
from siwc_desktop.core.timing.writer import FILE_BYTES

POLICY = Policy(timing=True)
HEADERS_TIMEOUT = "SIWC_RESPONSE_HEADERS_TIMEOUT"
STARTED = 1_790_000_000.0


def completed(
    headers=800.0, size=40_000, tokens=10_000, cached=9_000, policy=POLICY, at=STARTED, rest=3000.0
):
    stages = Stages(
        request_built=5.0,
        headers=round(headers, 1),
        first_event=round(headers + 40, 1),
        first_content=round(headers + 40 + rest / 3, 1),
        end=round(headers + 40 + rest, 1),
    )
    return Record(
        1,
        os.urandom(8).hex(),
        at,
        stages,
        size,
        TokenUsage(tokens, cached, 300, 100),
        policy.recorded(),
        "OK",
    )


def failed(code, size=40_000, policy=POLICY, at=STARTED, **stages):
    return Record(
        1, os.urandom(8).hex(), at, Stages(request_built=5.0, **stages), size, None, policy.recorded(), code
    )


def timed_out(size=2_500_000, policy=POLICY, at=STARTED):
    return failed(HEADERS_TIMEOUT, size, policy, at, end=policy.response_headers_timeout_ms + 5.0)


def assorted(count, seed=1):
    """Sessions whose requests grow until some of them time out."""
    chance = random.Random(seed)
    for index in range(count):
        at, size = STARTED + index * 47, int(10 ** chance.uniform(3.8, 6.5))
        headers = (400 + size / 90) * chance.lognormvariate(0, 0.4)
        if headers > 60_000 or (size > 2_000_000 and chance.random() < 0.6):
            yield timed_out(size, at=at)
        elif chance.random() < 0.04:
            code = chance.choice(["CANCELLED", "CANCELLED", "SERVER_ERROR", "STREAM_INTERRUPTED"])
            yield failed(code, size, at=at, headers=round(headers, 1), end=round(headers + 900, 1))
        else:
            tokens = size // 4
            cached = int(tokens * chance.uniform(0.7, 0.98))
            yield completed(headers, size, tokens, cached, at=at, rest=chance.lognormvariate(8.8, 0.7))


def store(folder, records):
    """Lay `records` down at once, in files like the log's."""
    folder.mkdir(parents=True, exist_ok=True)
    records, per_file = list(records), FILE_BYTES // 560
    for number, start in enumerate(range(0, len(records), per_file), 1):
        path = folder / f"timing-{number:08}-0a1b2c3d.jsonl"
        path.write_bytes(msgspec.json.Encoder().encode_lines(records[start : start + per_file]))
    return path
