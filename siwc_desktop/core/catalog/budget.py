"""Who decides the compaction budget, for every place that shows it."""

from collections.abc import Callable

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.core.catalog.context_size import compaction_budget
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.settings import Settings

KnownModels = Callable[[], list[Model]]


def set_by_saver(settings: Settings) -> bool:
    return (
        settings.saver.compaction
        and settings.saver.own_compact_at_tokens != settings.policy.compact_at_tokens
    )


def exempt_models(settings: Settings, known: KnownModels) -> list[Model]:
    """Those for which another budget is in force than the policy's."""
    try:
        models = known()
    except SiwcError:  # The budget needs no account, so a broken accounts file must not hide it.
        models = [Model(slug, slug) for slug in settings.context_overrides]
    return [each for each in models if compaction_budget(each, settings) != settings.policy.compact_at_tokens]


def budget_note(settings: Settings, known: KnownModels) -> str:
    """What the number alone does not tell, if anything."""
    if set_by_saver(settings):
        return tr("The saver set this number. If you change it, that part of the saver turns off.")
    if exempt := exempt_models(settings, known):
        return tr(
            "The default does not apply where you set the context size: {models}. "
            "A number that you set applies to every model.",
            models=listed(each.name for each in exempt),
        )
    if not settings.policy.compact_at_tokens:
        return tr("DSH decides, and waits until the model's context is nearly full.")
    return ""
