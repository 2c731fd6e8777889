"""The rules for the user's added models and defaults, and the catalog that results. No I/O."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.catalog.context_size import parse_size, with_override
from siwc_desktop.core.catalog.models import Catalog, Effort, Model
from siwc_desktop.core.settings import AddedModel, ModelChoices, Settings

KEYS = ("context", "effort", "verbosity")
#: Every listed model that takes an effort takes these. The test request confirms the first.
ADDED_EFFORTS = ("low", "medium", "high")

_NONE = ModelChoices()
_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/@+-]{0,199}")


def with_choices(catalog: Catalog, choices: Mapping[str, ModelChoices], *, brief: bool = False) -> Catalog:
    """Added models come last. Once the catalog lists one, the catalog's facts replace the user's.

    With `brief`, which is the saver's part, a model with no verbosity of the user's gets the lowest.
    """
    if not (choices or brief):
        return catalog
    slugs = {model.slug for model in catalog.models}
    added = (
        added_model(slug, each.added)
        for slug, each in choices.items()
        if each.added and slug not in slugs and _SLUG.fullmatch(slug)
    )
    models = (*catalog.models, *added)
    return replace(catalog, models=tuple(_chosen(each, choices, brief) for each in models))


def added_model(slug: str, added: AddedModel) -> Model:
    return Model(
        slug,
        slug,
        context_window=added.context_window,
        inputs=("text", "image") if added.images else ("text",),
        efforts=tuple(map(Effort, ADDED_EFFORTS)) if added.reasoning else (),
        summaries=added.reasoning,
        takes_verbosity=added.verbosity,
        added=True,
    )


def _chosen(model: Model, choices: Mapping[str, ModelChoices], brief: bool) -> Model:
    """A choice that the model no longer offers stays stored, but is not used."""
    if model.slug not in choices and not brief:
        return model
    effort = choices.get(model.slug, _NONE).effort
    return replace(
        model,
        own_effort=effort if effort in model.effort_ids else None,
        own_verbosity=chosen_verbosity(model, choices) or default_verbosity(model, brief),
    )


def chosen_verbosity(model: Model, choices: Mapping[str, ModelChoices]) -> str | None:
    verbosity = choices.get(model.slug, _NONE).verbosity
    return verbosity if verbosity in model.verbosities else None


def default_verbosity(model: Model, brief: bool) -> str | None:
    return "low" if brief and model.takes_verbosity else None


def unused_choices(model: Model, settings: Settings) -> dict[str, str]:
    """By key, a warning for each stored choice that the model no longer offers."""
    stored, warnings = settings.models.get(model.slug, _NONE), {}
    if stored.effort and stored.effort not in model.effort_ids:
        warnings["effort"] = tr(
            "This model no longer offers the effort “{value}”, so your choice is not used.",
            value=printable(stored.effort, 40),
        )
    if stored.verbosity and stored.verbosity not in model.verbosities:
        warnings["verbosity"] = tr(
            "This model no longer offers the verbosity “{value}”, so your choice is not used.",
            value=printable(stored.verbosity, 40),
        )
    return warnings


def with_values(settings: Settings, model: Model, values: Mapping[str, str]) -> Settings:
    """`values` are as the user typed them, by key. An empty one goes back to the default."""
    choices = settings.models.get(model.slug, _NONE)
    if "effort" in values:
        choices = replace(choices, effort=_one_of(values["effort"], model.effort_ids, "effort"))
    if "verbosity" in values:
        choices = replace(choices, verbosity=_one_of(values["verbosity"], model.verbosities, "verbosity"))
    if "context" in values:
        tokens = parse_size(values["context"])
        if model.added and choices.added:
            if tokens is None:
                raise _size_needed()
            choices, tokens = replace(choices, added=replace(choices.added, context_window=tokens)), None
        settings = with_override(settings, model.slug, tokens)
    return _stored(settings, model.slug, choices)


def _one_of(text: str, offered: tuple[str, ...], key: str) -> str | None:
    value = text.strip().lower()
    if not value or value in offered:
        return value or None
    raise SiwcError(
        Code.MODEL_CHOICE_INVALID,
        values=listed(offered),
        next_step=None if offered else tr("It has no such setting, so leave it unset."),
        key=key,
        value=printable(text, 40),
    )


def checked_slug(text: str, catalog: Catalog | None) -> str:
    """The slug of a model that can be added."""
    slug = text.strip()
    if not _SLUG.fullmatch(slug):
        raise SiwcError(
            Code.MODEL_CHOICE_INVALID,
            tr("Type the model's slug in Latin letters, digits, hyphens and dots, with no spaces."),
            tr("Write it exactly as OpenAI does."),
        )
    if catalog and (model := catalog.find(slug)) and not model.added:
        raise SiwcError(Code.MODEL_ALREADY_LISTED, slug=slug)
    return slug


def added_size(settings: Settings, slug: str) -> int | None:
    """The size that the user has already given for this slug."""
    added = settings.models.get(slug, _NONE).added
    return settings.context_overrides.get(slug) or (added.context_window if added else None)


def check_size_to_add(settings: Settings, slug: str, text: str) -> None:
    if parse_size(text) is None and added_size(settings, slug.strip()) is None:
        raise _size_needed()


def _size_needed() -> SiwcError:
    return SiwcError(
        Code.CONTEXT_SIZE_INVALID,
        tr("A model that you add needs a context size, or newer DSH cannot switch to it."),
        tr("Nothing was saved. Give its size in tokens, such as 272k."),
    )


def with_added(settings: Settings, slug: str, added: AddedModel) -> Settings:
    """Adding a model again keeps its defaults, and its context size unless a new one is given."""
    before = settings.models.get(slug, _NONE)
    added = replace(added, context_window=added.context_window or added_size(settings, slug))
    return _stored(with_override(settings, slug, None), slug, replace(before, added=added))


def without_added(settings: Settings, slug: str, catalog: Catalog | None) -> Settings:
    """If the catalog now lists the model, the user's defaults for it stay."""
    before = settings.models.get(slug, _NONE)
    if not before.added:
        raise SiwcError(Code.MODEL_NOT_ADDED, slug=printable(slug, 200))
    model = catalog.find(slug) if catalog else None
    return _stored(settings, slug, replace(before, added=None) if model and not model.added else _NONE)


def _stored(settings: Settings, slug: str, choices: ModelChoices) -> Settings:
    models = {name: each for name, each in (settings.models | {slug: choices}).items() if each != _NONE}
    return replace(settings, models=models)
