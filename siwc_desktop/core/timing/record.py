"""What is kept of one attempt. The types below are the allowlist: there is no field for anything else."""

import os
import re
import time
from typing import Annotated, Literal

import msgspec

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.errors import explain
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.policy.declarations import Policy, RecordedPolicy

EVENT = "SIWC_TIMING"
#: The codes of attempts that did not fail.
OK = "OK"
CANCELLED = "CANCELLED"
#: The code of one that met a bug, in any process.
INTERNAL_ERROR = "INTERNAL_ERROR"
_OWN_OUTCOMES = {
    OK: N_("The reply arrived whole."),
    CANCELLED: N_("You or DSH stopped the request."),
    INTERNAL_ERROR: N_("This app had a bug."),
}

_SAFE_CODE = r"\A[A-Z][A-Z0-9_]{0,63}\Z"
# The bounds keep a damaged file from overflowing a date or a chart.
_Time = Annotated[float, msgspec.Meta(ge=0, le=2**34)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


def outcome_code(code: str) -> str:
    """The code that the error had everywhere else. A record holds a timeout's deadline in its place."""
    return Code.TIMEOUT.value if code in set(Deadline) else code


def describe_outcome(code: str) -> str:
    return tr(_OWN_OUTCOMES[code]) if code in _OWN_OUTCOMES else explain(code).message


class Stages(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False, kw_only=True):
    """Milliseconds from the start of the attempt. A stage that was not reached is None."""

    request_built: _Time | None = None
    headers: _Time | None = None
    first_event: _Time | None = None
    first_content: _Time | None = None
    end: _Time


class TokenUsage(msgspec.Struct, frozen=True, rename="camel", gc=False):
    #: All input, the cached part included.
    input_tokens: _Count
    cached_tokens: _Count
    output_tokens: _Count
    reasoning_tokens: _Count


class Record(msgspec.Struct, frozen=True, rename="camel", gc=False, tag_field="event", tag=EVENT):
    version: Literal[1]
    attempt_id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    #: Seconds since the epoch.
    started_at: _Time
    stages_ms: Stages
    request_bytes: _Count | None
    usage: TokenUsage | None
    policy: RecordedPolicy
    code: Annotated[str, msgspec.Meta(pattern=_SAFE_CODE)]

    @property
    def timed_out_on_headers(self) -> bool:
        return self.code == Deadline.HEADERS

    @property
    def headers_wait_ms(self) -> float | None:
        """What the headers timeout governs, for an attempt that got its headers or ran into that timeout."""
        stages = self.stages_ms
        until = stages.end if self.timed_out_on_headers else stages.headers
        return None if until is None or stages.request_built is None else max(0, until - stages.request_built)


class AttemptTimer:
    """Made when an attempt starts. Each stage keeps its first mark, so marking again does no harm."""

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
            version=1,
            attempt_id=os.urandom(8).hex(),
            started_at=round(self._started_at, 3),
            stages_ms=Stages(**self._marks),
            request_bytes=self._request_bytes,
            usage=self._usage,
            policy=self._policy.recorded(),
            code=code if re.match(_SAFE_CODE, code) else "UNKNOWN",
        )

    def _mark(self, stage: str) -> None:
        if stage not in self._marks:
            self._marks[stage] = round((time.perf_counter() - self._zero) * 1000, 1)
