"""A model's cost, worded for a list in which the user picks one."""

from collections.abc import Iterable

from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.catalog.costs import cost_factor, cost_note
from siwc_desktop.core.catalog.models import Model


def name_with_cost(model: Model) -> str:
    """Show `costs_explained` beside the list."""
    factor = cost_factor(model.slug)
    return tr("{model} · {factor} cost", model=model.name, factor=factor) if factor else model.name


def costs_explained(models: Iterable[Model]) -> str:
    """Empty if none of them has a known rate."""
    known = any(cost_factor(model.slug) for model in models)
    return sentences(tr("1× is the cost of Sol."), cost_note()) if known else ""
