"""Whether steps keep missing the cache with no known cause, as they would if our affinity stopped working.

The latest steps of all processes share one small file, so the warning outlasts a restart and needs no ledger.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.core.usage.entries import OK, Entry, Purpose
from siwc_desktop.core.usage.misses import MissCause
from siwc_desktop.core.usage.periods import DAY

#: With affinity about 19 of 20 warm steps hit, and without it about one of six. Chance passes neither bound.
_STEPS, _MISSES_TO_WARN, _HITS_TO_RECOVER = 10, 8, 9
#: A step that read less than this from the cache proves nothing: it may be a conversation's first.
_HIT_TOKENS, _HIT_SHARE = 2048, 0.5
_SHOWN_SECONDS = 7 * DAY
_MAX_BYTES = 1024


class Outcome(NamedTuple):
    """Of a step that the cache should have served."""

    at: float
    missed: bool


class Health(msgspec.Struct, frozen=True, rename="camel"):
    version: Literal[1] = 1
    #: Whether each of the latest steps missed, the oldest first. Hits before the first miss are left out.
    missed: tuple[bool, ...] = ()
    last_miss_at: float = 0
    keeps_missing: bool = False

    def after(self, outcome: Outcome) -> "Health":
        missed = (*self.missed, outcome.missed)[-_STEPS:]
        if not any(missed):
            return Health()
        if self.keeps_missing:
            keeps_missing = missed.count(False) < _HITS_TO_RECOVER
        else:
            keeps_missing = missed.count(True) >= _MISSES_TO_WARN
        return Health(1, missed, outcome.at if outcome.missed else self.last_miss_at, keeps_missing)


def outcome_of(entry: Entry) -> Outcome | None:
    """None for an attempt that says nothing about the cache, such as a miss with a known cause."""
    if (entry.purpose, entry.outcome) != (Purpose.CHAT, OK):
        return None
    if entry.miss:
        return Outcome(entry.at, True) if entry.miss.cause is MissCause.UNKNOWN else None
    is_hit = entry.cached_tokens >= max(_HIT_TOKENS, _HIT_SHARE * entry.input_tokens)
    return Outcome(entry.at, False) if is_hit else None


def read_health(path: Path) -> Health:
    with suppress(SiwcError, *UNREADABLE):  # The next steps make it again.
        if data := read_limited(path, _MAX_BYTES):
            return msgspec.json.decode(data, type=Health)
    return Health()


def keeps_missing(path: Path, now: float) -> bool:
    """Whether to show the warning."""
    health = read_health(path)
    return health.keeps_missing and now - health.last_miss_at < _SHOWN_SECONDS
