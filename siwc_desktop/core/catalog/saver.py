"""The saver: its parts, what each one changes, and which model is the cheapest that fits a call. No I/O.

Compaction is an ordinary `compactAtTokens`, so every page and command shows what is in force. The value
that it replaced comes back when the part is turned off. A verbosity that the user chose for a model wins.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop.base.i18n import N_, listed, sentences, tr
from siwc_desktop.core.catalog.context_size import context_size
from siwc_desktop.core.catalog.costs import relative_cost
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.policy.declarations import COMPACT_AT, SAVER_COMPACT_AT
from siwc_desktop.core.settings import Settings


class SaverPart(StrEnum):
    """Each is a field of `Saver`."""

    COMPACTION = "compaction"
    VERBOSITY = "verbosity"
    TITLES = "titles"
    SEARCHES = "searches"
    REVIEWS = "reviews"

    @property
    def label(self) -> str:
        return tr(_PARTS[self])

    def is_on(self, settings: Settings) -> bool:
        on: bool = getattr(settings.saver, self.value)
        return on


class SaverState(StrEnum):
    OFF = "off"
    PARTLY_ON = "partly-on"
    ON = "on"

    @property
    def label(self) -> str:
        return tr(_STATES[self])


_PARTS = {
    SaverPart.COMPACTION: N_("Compact earlier"),
    SaverPart.VERBOSITY: N_("Shorter answers"),
    SaverPart.TITLES: N_("Cheaper model for titles"),
    SaverPart.SEARCHES: N_("Cheaper model for web searches"),
    SaverPart.REVIEWS: N_("Cheaper model for auto-review"),
}
_STATES = {SaverState.OFF: N_("Off"), SaverState.PARTLY_ON: N_("Partly on"), SaverState.ON: N_("On")}


class Needs(NamedTuple):
    """What a call asks of its model."""

    tokens: int = 0
    images: bool = False
    search: bool = False


def saver_state(settings: Settings) -> SaverState:
    on = [part.is_on(settings) for part in SaverPart]
    return SaverState.ON if all(on) else SaverState.PARTLY_ON if any(on) else SaverState.OFF


def saver_summary() -> str:
    return tr(
        "The saver makes your plan last longer: it compacts sessions earlier, asks for shorter answers, "
        "and uses a cheaper model for titles, web searches and auto-review. Each part may cost quality."
    )


def review_risk() -> str:
    """To show wherever that part can be turned on."""
    return tr(
        "Auto-review decides which actions run without asking you. A weaker model may allow unsafe ones."
    )


def with_saver(settings: Settings, on: bool, parts: Iterable[SaverPart] = SaverPart) -> Settings:
    for part in parts:
        if part.is_on(settings) == on:
            continue
        saver = replace(settings.saver, **{part.value: on})
        if part is SaverPart.COMPACTION:
            values = dict(settings.policy_values)
            before = values.pop(COMPACT_AT.key, None)
            own = saver.own_compact_at_tokens
            saver = replace(saver, own_compact_at_tokens=before if on else None)
            if (after := saver.compact_at_tokens if on else own) is not None:
                values[COMPACT_AT.key] = after
            settings = settings.with_policy(values)
        settings = settings.with_saver(saver)
    return settings


def cheapest_fit(models: Iterable[Model], needs: Needs, settings: Settings) -> Model | None:
    """Of the listed models with a known rate. The catalog's order settles a tie."""
    fit = (
        (cost, model)
        for model in models
        if (cost := relative_cost(model.slug)) is not None and _fits(model, needs, settings)
    )
    return min(fit, key=lambda each: each[0], default=(0, None))[1]


def cheaper_than(slug: str, models: Iterable[Model], needs: Needs, settings: Settings) -> Model | None:
    """None unless it is known to cost less, so a model with no rate keeps its own calls."""
    model, own = cheapest_fit(models, needs, settings), relative_cost(slug)
    return model if model and own and (relative_cost(model.slug) or own) < own else None


def part_model(part: SaverPart, models: Sequence[Model], settings: Settings) -> Model | None:
    """Where the part sends a small call. None if it moves no call, or no listed model costs more."""
    if part in (SaverPart.COMPACTION, SaverPart.VERBOSITY):
        return None
    needs = Needs(search=part is SaverPart.SEARCHES)
    dearest = max(models, key=lambda model: relative_cost(model.slug) or 0, default=None)
    return dearest and cheaper_than(dearest.slug, models, needs, settings)


def describe_part(part: SaverPart, models: Sequence[Model], settings: Settings) -> str:
    """What the part does with these models while it is on, and what that may cost."""
    if part is SaverPart.COMPACTION:
        return _describe_compaction(settings)
    if part is SaverPart.VERBOSITY:
        own = [model.name for model in models if model.own_verbosity not in (None, "low")]
        return sentences(
            tr("Sets the verbosity to low, so answers explain less."),
            tr("Your own choice stays for {models}.", models=listed(own)) if own else "",
        )
    if model := part_model(part, models, settings):
        where = tr("Uses {model} in place of a model that is known to cost more.", model=model.name)
    elif models:
        where = tr("No listed model is known to cost less, so the session's model is used.")
    else:
        where = tr("Uses the cheapest model that fits.")
    return sentences(where, review_risk() if part is SaverPart.REVIEWS else "")


def _describe_compaction(settings: Settings) -> str:
    saver = settings.saver
    own = saver.own_compact_at_tokens if saver.compaction else settings.policy_values.get(COMPACT_AT.key)
    if own and own <= SAVER_COMPACT_AT:
        return tr("Your own value is already as low, so it stays: {tokens:,}.", tokens=own)
    return sentences(
        tr("Summarizes a session at {tokens:,} tokens, so details are lost sooner.", tokens=SAVER_COMPACT_AT),
        tr("This includes models whose context size you set.") if settings.context_overrides else "",
        "" if own is None else tr("While this is off, your own value applies: {tokens:,}.", tokens=own),
    )


def _fits(model: Model, needs: Needs, settings: Settings) -> bool:
    return (
        not model.added
        and needs.tokens < (context_size(model, settings) or 0)
        and (not needs.images or "image" in model.inputs)
        and (not needs.search or model.searches is not False)
    )
