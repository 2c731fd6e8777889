"""Where the credits went, and what the cache misses cost. No I/O."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from siwc_desktop.base.i18n import N_, listed, tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.usage.credits import credits_for
from siwc_desktop.core.usage.misses import MissCause
from siwc_desktop.core.usage.reports import Sums, Totals

_MOST_NAMED = 3


class TokenKind(StrEnum):
    NEW_INPUT = "newInput"
    CACHED_INPUT = "cachedInput"
    OUTPUT = "output"

    @property
    def label(self) -> str:
        return tr(_KINDS[self])


_KINDS = {
    TokenKind.NEW_INPUT: N_("New input"),
    TokenKind.CACHED_INPUT: N_("Cached input"),
    TokenKind.OUTPUT: N_("Output"),
}


class Part(NamedTuple):
    kind: TokenKind
    tokens: int
    credits: float
    share: float


class Missed(NamedTuple):
    """The misses of one cause on one model."""

    cause: MissCause
    model: str
    steps: int
    tokens: int


class MissCost(NamedTuple):
    cause: MissCause
    steps: int
    tokens: int
    #: Over what the tokens would have cost from the cache. None if any are of a model with no rate.
    extra_credits: float | None


class Spending(NamedTuple):
    #: Of the models that have a rate. Empty if they used nothing.
    parts: tuple[Part, ...]
    #: The models that were used and have no rate.
    unrated: tuple[str, ...]
    #: The costliest is first.
    misses: tuple[MissCost, ...]

    @property
    def prices_misses(self) -> bool:
        return any(each.extra_credits is not None for each in self.misses)

    @property
    def left_out(self) -> str:
        """Says which models `parts` does not count. Empty if there are none."""
        if not self.unrated:
            return ""
        names = [printable(each, 60) or tr("Unknown model") for each in self.unrated[:_MOST_NAMED]]
        models = listed([*names, "…"] if self.unrated[_MOST_NAMED:] else names)
        if not self.parts:
            return tr("No credits are shown, because no rate is known: {models}", models=models)
        return tr("Not counted here, because no rate is known: {models}", models=models)


def spending_of(models: Sums, missed: Iterable[Missed]) -> Spending:
    unrated = sorted(model for model, totals in models.items() if totals.credits is None)
    return Spending(_parts(models), tuple(unrated), _costs(missed))


def miss_note(spending: Spending) -> str:
    miss = tr("In a miss, a step pays the full price for input that the cache could have held.")
    extra = tr("Extra credits are that price, less the price of cached input.")
    return f"{miss}\n{extra}" if spending.prices_misses else miss


def extra_credits(model: str, missed_tokens: int) -> float | None:
    paid, least = (credits_for(model, missed_tokens, cached, 0) for cached in (0, missed_tokens))
    return None if paid is None or least is None else paid - least


def _of_kind(totals: Totals, kind: TokenKind) -> tuple[int, int, int]:
    """Input, cached and output tokens, with only that kind left."""
    cached = min(totals.cached_tokens, totals.input_tokens)
    if kind is TokenKind.OUTPUT:
        return 0, 0, totals.output_tokens
    return (cached, cached, 0) if kind is TokenKind.CACHED_INPUT else (totals.input_tokens - cached, 0, 0)


def _parts(models: Sums) -> tuple[Part, ...]:
    tokens, amounts = dict.fromkeys(TokenKind, 0), dict.fromkeys(TokenKind, 0.0)
    for model, totals in models.items():
        for kind in TokenKind:
            sent, cached, received = _of_kind(totals, kind)
            if (amount := credits_for(model, sent, cached, received)) is not None:
                tokens[kind] += sent + received
                amounts[kind] += amount
    whole = sum(amounts.values())
    return tuple(Part(kind, tokens[kind], amounts[kind], amounts[kind] / whole) for kind in amounts if whole)


def _costs(missed: Iterable[Missed]) -> tuple[MissCost, ...]:
    by_cause = defaultdict(list)
    for each in missed:
        by_cause[each.cause].append(each)
    costs = []
    for cause, found in by_cause.items():
        extras = [extra_credits(each.model, each.tokens) for each in found]
        steps, tokens = sum(each.steps for each in found), sum(each.tokens for each in found)
        costs.append(MissCost(cause, steps, tokens, None if None in extras else sum(filter(None, extras))))
    is_priced = all(each.extra_credits is not None for each in costs)
    return tuple(
        sorted(costs, key=lambda each: (-((is_priced and each.extra_credits) or each.tokens), each.cause))
    )
