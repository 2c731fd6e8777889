"""One sentence of advice, and only where enough attempts support it.

An attempt counts as evidence against a timeout only while that timeout is unchanged.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import HEADERS, IDLE, TOTAL, Policy, Setting
from siwc_desktop.core.policy.proposal import Proposal, doubled, longer_headers
from siwc_desktop.core.policy.quantities import DURATIONS, SIZES
from siwc_desktop.core.timing.record import Record
from siwc_desktop.core.timing.summary import Spread

_ENOUGH_FAILURES = 3
_ENOUGH_SHARE = 0.02
_ENOUGH_ATTEMPTS = 20
_LARGE_REQUEST_BYTES = 512 << 10
_LARGER_BY = 1.5
_NEAR_THE_LIMIT = 0.8
_LONG_PROMPT_TOKENS = 4096
_POOR_CACHE_RATE = 0.3


class Remedy(Enum):
    """What the advice asks the user to do first."""

    COMPACT = auto()
    CHECK_NETWORK = auto()
    RAISE_LIMIT = auto()


class Advice(NamedTuple):
    sentence: str
    remedy: Remedy | None
    #: The policy with the limit raised, if the rules allow a higher one.
    proposal: Proposal | None = None


def advise(recent: Sequence[Record], policy: Policy) -> Advice | None:
    for rule in (_headers_timeouts, _silent_streams, _long_streams, _slow_headers, _poor_caching):
        if advice := rule(recent, policy):
            return advice
    return None


def _under_current(setting: Setting, records: Sequence[Record], policy: Policy) -> list[Record]:
    value = setting.value_in(policy)
    return [record for record in records if setting.value_in(record.policy) == value]


def _median(sizes: list[int]) -> float:
    return Spread.of(sorted(sizes)).median


def _longer_headers(recent: Sequence[Record], policy: Policy) -> Proposal | None:
    """Answers that came under any earlier policy show how long the wait can be."""
    waits = [record.headers_wait_ms or 0 for record in recent if not record.timed_out_on_headers]
    return longer_headers(policy, max(waits, default=0) / _NEAR_THE_LIMIT)


def _is_pattern(failures: int, attempts: int) -> bool:
    return failures >= max(_ENOUGH_FAILURES, attempts * _ENOUGH_SHARE)


def _headers_timeouts(recent: Sequence[Record], policy: Policy) -> Advice | None:
    records = _under_current(HEADERS, recent, policy)
    failed = [record.request_bytes or 0 for record in records if record.timed_out_on_headers]
    if not _is_pattern(len(failed), len(records)):
        return None
    answered = [record.request_bytes or 0 for record in records if record.stages_ms.headers is not None]
    size, limit = _median(failed), DURATIONS.write(policy.response_headers_timeout_ms)
    longer = _longer_headers(recent, policy)
    if size >= max(_LARGE_REQUEST_BYTES, _LARGER_BY * _median(answered or [0])):
        sentence = tr(
            "Most timeouts at the {limit} headers limit are on very large requests (around {size}), "
            "so compact long sessions before you raise it.",
            limit=limit,
            size=SIZES.about(size),
        )
        return Advice(sentence, Remedy.COMPACT, longer)
    if policy.response_headers_timeout_ms < HEADERS.default:
        sentence = tr(
            "{count} requests reached the {limit} headers limit, which is below the default, so raise it.",
            count=len(failed),
            limit=limit,
        )
        return Advice(sentence, Remedy.RAISE_LIMIT, longer)
    if longer:
        sentence = tr(
            "{count} requests of ordinary size got no headers within {limit}. "
            "A busy model can take longer to begin, so raise the limit.",
            count=len(failed),
            limit=limit,
        )
        return Advice(sentence, Remedy.RAISE_LIMIT, longer)
    sentence = tr(
        "{count} requests of ordinary size got no headers within {limit}, which is the highest limit, "
        "so check the network.",
        count=len(failed),
        limit=limit,
    )
    return Advice(sentence, Remedy.CHECK_NETWORK)


def _silent_streams(recent: Sequence[Record], policy: Policy) -> Advice | None:
    records = _under_current(IDLE, recent, policy)
    count = sum(record.code == Code.STREAM_IDLE_TIMEOUT for record in records)
    if not _is_pattern(count, len(records)):
        return None
    sentence = tr(
        "{count} replies sent nothing for {limit}, so check for a proxy that buffers streams "
        "before raising the idle limit.",
        count=count,
        limit=DURATIONS.write(policy.stream_idle_timeout_ms),
    )
    return Advice(sentence, Remedy.CHECK_NETWORK, doubled(IDLE, policy))


def _long_streams(recent: Sequence[Record], policy: Policy) -> Advice | None:
    records = _under_current(TOTAL, recent, policy)
    count = sum(record.code == Deadline.STREAM_TOTAL for record in records)
    if not _is_pattern(count, len(records)):
        return None
    sentence = tr(
        "{count} replies were still streaming at the {limit} total limit, "
        "so raise it or choose a lower reasoning effort.",
        count=count,
        limit=DURATIONS.write(policy.stream_total_timeout_ms),
    )
    return Advice(sentence, Remedy.RAISE_LIMIT, doubled(TOTAL, policy))


def _slow_headers(recent: Sequence[Record], policy: Policy) -> Advice | None:
    records = [each for each in _under_current(HEADERS, recent, policy) if not each.timed_out_on_headers]
    waits = sorted(wait for record in records if (wait := record.headers_wait_ms) is not None)
    limit = policy.response_headers_timeout_ms
    if len(waits) < _ENOUGH_ATTEMPTS or (p95 := Spread.of(waits).p95) < limit * _NEAR_THE_LIMIT:
        return None
    sentence = tr(
        "One request in twenty waits {wait} or more for headers, close to the {limit} limit, "
        "so keep sessions compact.",
        wait=DURATIONS.about(p95),
        limit=DURATIONS.write(limit),
    )
    return Advice(sentence, Remedy.COMPACT, _longer_headers(recent, policy))


def _poor_caching(recent: Sequence[Record], _policy: Policy) -> Advice | None:
    usages = [each.usage for each in recent if each.usage and each.usage.input_tokens >= _LONG_PROMPT_TOKENS]
    if len(usages) < _ENOUGH_ATTEMPTS:
        return None
    rate = sum(usage.cached_tokens for usage in usages) / sum(usage.input_tokens for usage in usages)
    if rate >= _POOR_CACHE_RATE:
        return None
    sentence = tr(
        "Only {rate:.0%} of long prompts’ input was cached, so stay in one session and on one model "
        "where you can.",
        rate=rate,
    )
    return Advice(sentence, None)
