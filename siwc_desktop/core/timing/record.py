"""What is kept of one attempt. The types below are the allowlist: there is no field for anything else."""

import os
import re
import time

import msgspec

from siwc_desktop.core.policy.declarations import Policy

EVENT = "SIWC_TIMING"
VERSION = 1
#: The codes of attempts that did not fail.
OK = "OK"
CANCELLED = "CANCELLED"

_SAFE_CODE = re.compile(r"[A-Z][A-Z0-9_]{0,63}")


class Stages(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False, kw_only=True):
    """Milliseconds from the start of the attempt. A stage that was not reached is None."""

    request_built: float | None = None
    headers: float | None = None
    first_event: float | None = None
    first_content: float | None = None
    end: float


class TokenUsage(msgspec.Struct, frozen=True, rename="camel", gc=False):
    #: All input, the cached part included.
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    reasoning_tokens: int


class Record(msgspec.Struct, frozen=True, rename="camel", gc=False, tag_field="event", tag=EVENT):
    version: int
    attempt_id: str
    #: Seconds since the epoch.
    started_at: float
    stages_ms: Stages
    request_bytes: int | None
    usage: TokenUsage | None
    policy: Policy
    code: str


class AttemptTimer:
    """Made when an attempt starts. Each stage keeps its first mark, so marking again is free of effect."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._started_at = time.time()
        self._zero = time.perf_counter()
        self._marks: dict[str, float] = {}
        self._request_bytes: int | None = None
        self._usage: TokenUsage | None = None

    def request_built(self, request_bytes: int) -> None:
        self._request_bytes = request_bytes
        self._mark("request_built")

    def headers(self) -> None:
        self._mark("headers")

    def first_event(self) -> None:
        self._mark("first_event")

    def first_content(self) -> None:
        self._mark("first_content")

    def usage(
        self, *, input_tokens: int, cached_tokens: int, output_tokens: int, reasoning_tokens: int
    ) -> None:
        """`input_tokens` includes the cached ones, as the service counts them."""
        self._usage = TokenUsage(input_tokens, cached_tokens, output_tokens, reasoning_tokens)

    def finish(self, code: str = OK) -> Record:
        """`code` is OK, CANCELLED or one of our own error codes. Anything else is kept as UNKNOWN."""
        self._mark("end")
        return Record(
            version=VERSION,
            attempt_id=os.urandom(8).hex(),
            started_at=round(self._started_at, 3),
            stages_ms=Stages(**self._marks),
            request_bytes=self._request_bytes,
            usage=self._usage,
            policy=self._policy,
            code=code if _SAFE_CODE.fullmatch(code) else "UNKNOWN",
        )

    def _mark(self, stage: str) -> None:
        if stage not in self._marks:
            self._marks[stage] = round((time.perf_counter() - self._zero) * 1000, 1)
