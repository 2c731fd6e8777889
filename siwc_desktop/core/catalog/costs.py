"""What a model costs beside the everyday family, Sol. It is an estimate, as the rates are."""

import re
from collections.abc import Sequence

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.usage.credits import RATES_DATE, credits_for

#: A typical step of a coding agent, after the TraceLab statistics: about 96% of its input is cached.
_NEW_TOKENS, _CACHED_TOKENS, _OUTPUT_TOKENS = 1750, 39_000, 520
_STANDARD = "gpt-6.1-sol"
_EVERYDAY = re.compile(r"gpt-(\d+(?:\.\d+)*)-sol", re.ASCII)


def relative_cost(slug: str) -> float | None:
    """1 is the cost of Sol. None if the model's rate is unknown."""
    own, standard = (
        credits_for(each, _NEW_TOKENS + _CACHED_TOKENS, _CACHED_TOKENS, _OUTPUT_TOKENS)
        for each in (slug, _STANDARD)
    )
    return own / standard if own is not None and standard else None


def cost_factor(slug: str) -> str:
    """The figure alone, for a narrow place. Empty if the rate is unknown."""
    if (cost := relative_cost(slug)) is None:
        return ""
    return f"{round(cost, 1 if cost >= 1 else 2):g}×"


def cost_label(slug: str) -> str:
    """Empty if the rate is unknown."""
    if relative_cost(slug) == 1:
        return tr("Standard cost")
    factor = cost_factor(slug)
    return factor and tr("About {factor} the cost of Sol", factor=factor)


def cost_note() -> str:
    """To show wherever a cost is."""
    return tr(
        "An estimate for typical coding work, from OpenAI's Codex rate card of {month}.",
        month=f"{RATES_DATE:%Y-%m}",
    )


def everyday_model(models: Sequence[Model]) -> Model | None:
    """The newest Sol that the catalog lists, or else its first model."""
    versions = {
        tuple(map(int, found[1].split("."))): model
        for model in models
        if not model.added and (found := _EVERYDAY.fullmatch(model.slug))
    }
    return versions[max(versions)] if versions else next(iter(models), None)
