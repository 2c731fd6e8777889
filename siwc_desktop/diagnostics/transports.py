"""Compares HTTP with WebSocket on the user's own account and route, with one short conversation on each."""

import os
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.conversation import Message, TextBlock
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.diagnostics.acceptance import LivePlan, plan_acceptance
from siwc_desktop.diagnostics.live_session import Session

NAMES = {TransportMode.HTTP: "HTTP", TransportMode.WEBSOCKET: "WebSocket"}
#: On each transport. The first opens the connection and fills the prompt cache, so it is not measured.
STEPS = 5

#: The service caches no prompt under 1,024 tokens.
_NOTES = 120
#: A smaller lead, in time or in the share of cached tokens, may be chance.
_MARGIN = 0.1
_MARGIN_MS = 50


class Sample(NamedTuple):
    milliseconds: float
    input_tokens: int
    cached_tokens: int


class Result(Struct, frozen=True, rename="camel"):
    median_ms: int
    replies: int
    cache_hits: int
    input_tokens: int
    cached_tokens: int

    @classmethod
    def of(cls, samples: list[Sample]) -> "Result":
        times, inputs, cached = zip(*samples, strict=True)
        hits = sum(map(bool, cached))
        return cls(round(statistics.median(times)), len(samples), hits, sum(inputs), sum(cached))

    @property
    def cached_share(self) -> float:
        return self.cached_tokens / max(1, self.input_tokens)

    def beats(self, other: "Result") -> bool:
        """A cache miss uses more of the plan, so the cache counts before the time."""
        lead = self.cached_share - other.cached_share
        if abs(lead) > _MARGIN:
            return lead > 0
        return other.median_ms - self.median_ms > max(_MARGIN * other.median_ms, _MARGIN_MS)


class Comparison(NamedTuple):
    results: dict[TransportMode, Result]
    tokens: int

    @property
    def recommended(self) -> TransportMode | None:
        results = self.results
        return next((mode for mode in results if any(map(results[mode].beats, results.values()))), None)

    def rows(self) -> list[tuple[str, list[str]]]:
        """Each measure's name, with its value on each transport."""
        results = self.results.values()
        hits = [tr("{hits} of {replies}", hits=each.cache_hits, replies=each.replies) for each in results]
        return [
            (tr("Median reply time"), [f"{each.median_ms:,} ms" for each in results]),
            (tr("Cache hits"), hits),
            (tr("Input read from the cache"), [f"{each.cached_share:.0%}" for each in results]),
        ]

    def verdict(self) -> str:
        if best := self.recommended:
            return tr("{transport} did better on this account and route.", transport=NAMES[best])
        return tr("Neither did clearly better on this account and route.")


class ComparisonPlan(NamedTuple):
    """What the user says yes to."""

    live: LivePlan
    requests: int = STEPS * len(TransportMode)

    def describe(self) -> str:
        return self.live.describe_requests(self.requests)


async def plan_comparison(provider: Provider, slug: str | None) -> ComparisonPlan:
    return ComparisonPlan(await plan_acceptance(provider, (), slug))


async def compare(
    provider: Provider, plan: ComparisonPlan, on_request: Callable[[int], object] = lambda number: None
) -> Comparison:
    """The first failure is raised. A request that WebSocket does not carry fails, and never goes by HTTP."""
    sessions = {
        mode: Session(provider, plan.live.model.slug, plan.live.account_id, mode) for mode in TransportMode
    }
    histories = {mode: [_notes()] for mode in TransportMode}
    samples: dict[TransportMode, list[Sample]] = {mode: [] for mode in TransportMode}
    # WebSocket goes first, so that where it is blocked nothing is spent. Then the two take turns to lead.
    order = [TransportMode.WEBSOCKET, TransportMode.HTTP]
    try:
        for step in range(STEPS):
            for mode in order:
                on_request(sum(each.requests for each in sessions.values()) + 1)
                samples[mode].append(await _step(sessions[mode], histories[mode], step))
            order.reverse()
    finally:
        provider.close_idle_sockets()
    results = {mode: Result.of(taken[1:]) for mode, taken in samples.items()}
    return Comparison(results, sum(each.tokens for each in sessions.values()))


async def _step(session: Session, history: list[Message], step: int) -> Sample:
    history.append(Message("user", [TextBlock(f"Reply with only the shelf of box {step + 1}.")]))
    started = time.perf_counter()
    history.append(await session.ask(list(history)))
    milliseconds, usage = (time.perf_counter() - started) * 1000, session.last_usage
    if usage is None:
        return Sample(milliseconds, 0, 0)
    return Sample(milliseconds, usage.all_input_tokens, usage.cache_read_tokens or 0)


def _notes() -> Message:
    """It starts with a random word, so that neither transport can use the other's cache."""
    lines = (
        f"Box {number} is on shelf {number * 7 % 23} of the store room." for number in range(1, _NOTES + 1)
    )
    return Message("user", [TextBlock("\n".join([f"List {os.urandom(8).hex()}:", *lines]))])
