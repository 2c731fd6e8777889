"""At most one piece of advice on making the plan last, and only when the user's own figures support it."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from siwc_desktop.base.i18n import tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.catalog.costs import everyday_model, relative_cost
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.core.catalog.saver import SaverPart, part_model
from siwc_desktop.core.policy.declarations import COMPACT_AT, SAVER_COMPACT_AT
from siwc_desktop.core.settings import Settings
from siwc_desktop.core.usage.credits import credits_for
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.ledger import Ledger
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.reports import Split, added
from siwc_desktop.core.usage.sums import ModelRow

_DAYS = 7
#: About one session of 80 steps. Less shows no habit.
_LEAST_CREDITS = 25
#: Of the tokens that were not cached. With more on models that have no rate, no share of credits is known.
_MOST_UNRATED_SHARE = 0.1
_MODEL_SHARE, _MODEL_COST_FACTOR = 0.5, 2.5
_HISTORY_SHARE = 0.4
#: The mean input of a step. Sessions that the saver compacts stay below it.
_LONG_HISTORY_TOKENS = 0.75 * SAVER_COMPACT_AT
_REVIEW_SHARE = 0.25
_MAX_NAME_LENGTH = 60

_Models = Callable[[], Sequence[Model]]
_Defaults = Callable[[], Mapping[str, str]]


class Remedy(StrEnum):
    DEFAULT_MODEL = "default-model"
    SAVER = "saver"


class Advice(NamedTuple):
    text: str
    remedy: Remedy
    #: The model's slug, or the saver's part. Only that part, as each of the others may cost quality too.
    choice: str
    command: str


def recent_use(ledger: Ledger, now: float, account: str | None) -> list[ModelRow]:
    """The figures that `advise` judges. It blocks."""
    return ledger.with_models(Split.PURPOSE, now - _DAYS * DAY, account)


def advise(
    used: Sequence[ModelRow],
    settings: Settings,
    catalog: Callable[[], Catalog | None],
    defaults: _Defaults,
) -> Advice | None:
    """`defaults` gives each profile's default model on the plan.

    It and `catalog` would slow a command down, so they are called only once the figures call for advice.
    """
    whole = sum(totals.credits or 0 for _, _, totals in used)
    unrated = sum(totals.uncached_tokens for _, _, totals in used if totals.credits is None)
    tokens = sum(totals.uncached_tokens for _, _, totals in used)
    if whole < _LEAST_CREDITS or unrated > _MOST_UNRATED_SHARE * tokens:
        return None

    def models() -> Sequence[Model]:
        return found.models if (found := catalog()) else ()

    if advice := _of_the_model(used, whole, models, defaults):
        return advice
    return _of_histories(used, whole, settings) or _of_reviews(used, whole, models, settings)


def _of_the_model(
    used: Sequence[ModelRow], whole: float, models: _Models, defaults: _Defaults
) -> Advice | None:
    shares: dict[str, float] = defaultdict(float)
    for _, model, totals in used:
        shares[model] += (totals.credits or 0) / whole
    slug = max(shares, key=shares.__getitem__)
    if shares[slug] <= _MODEL_SHARE or (cost := relative_cost(slug) or 0) < _MODEL_COST_FACTOR:
        return None
    everyday = everyday_model(listed := models())
    standard = relative_cost(everyday.slug) if everyday else None
    if not (everyday and standard) or (factor := cost / standard) < _MODEL_COST_FACTOR:
        return None
    if not (profiles := [name for name, default in defaults().items() if default == slug]):
        return None
    text = tr(
        "In the last {days} days, {share:.0%} of your credits went to your default model, {model}, "
        "which costs about {factor:.0f} times as much as {everyday}.",
        days=_DAYS,
        share=shares[slug],
        model=printable(next((each.name for each in listed if each.slug == slug), slug), _MAX_NAME_LENGTH),
        factor=factor,
        everyday=printable(everyday.name, _MAX_NAME_LENGTH),
    )
    command = " && ".join(
        shlex.join(("siwc", "dsh", "default", everyday.slug, "--profile", name)) for name in profiles
    )
    return Advice(text, Remedy.DEFAULT_MODEL, everyday.slug, command)


def _of_histories(used: Sequence[ModelRow], whole: float, settings: Settings) -> Advice | None:
    budget = settings.policy_values.get(COMPACT_AT.key)
    if isinstance(budget, int) and 0 < budget <= SAVER_COMPACT_AT:
        return None  # That part is on, or would compact no earlier.
    steps = [(model, totals) for purpose, model, totals in used if purpose == Purpose.CHAT]
    cached = (credits_for(model, each.cached_tokens, each.cached_tokens, 0) or 0 for model, each in steps)
    share, all_steps = sum(cached) / whole, added(totals for _, totals in steps)
    answered = all_steps.requests - all_steps.failed
    if share < _HISTORY_SHARE or all_steps.input_tokens < _LONG_HISTORY_TOKENS * answered:
        return None
    text = tr(
        "In the last {days} days, {share:.0%} of your credits went to reading long histories again, "
        "which the saver summarizes earlier, at some risk to quality.",
        days=_DAYS,
        share=share,
    )
    return _of_the_saver(text, SaverPart.COMPACTION)


def _of_reviews(used: Sequence[ModelRow], whole: float, models: _Models, settings: Settings) -> Advice | None:
    calls = [(model, totals) for purpose, model, totals in used if purpose == Purpose.OTHER]
    if (share := sum(totals.credits or 0 for _, totals in calls) / whole) < _REVIEW_SHARE:
        return None
    cheaper = part_model(SaverPart.REVIEWS, models(), settings)
    if settings.saver.reviews or cheaper is None or all(model == cheaper.slug for model, _ in calls):
        return None
    text = tr(
        "In the last {days} days, {share:.0%} of your credits went to auto-review and other plugins' calls, "
        "and the saver reviews on {model}, which is cheaper but may allow unsafe actions.",
        days=_DAYS,
        share=share,
        model=printable(cheaper.name, _MAX_NAME_LENGTH),
    )
    return _of_the_saver(text, SaverPart.REVIEWS)


def _of_the_saver(text: str, part: SaverPart) -> Advice:
    return Advice(text, Remedy.SAVER, part.value, f"siwc models saver on {part}")
