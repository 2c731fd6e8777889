"""A model as the account's catalog describes it. Nothing in it is guessed."""

from typing import Any

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.json_text import UNREADABLE, decode_mended
from siwc_desktop.base.text import printable

MAX_CONTEXT_TOKENS = 100_000_000
_MAX_NAME_LENGTH = 200
_MAX_DESCRIPTION_LENGTH = 2000

# Lowest first. Catalogs also list "ultra", which the API refuses.
_ACCEPTED_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_VERBOSITIES = ("low", "medium", "high")
_SENDABLE_INPUTS = ("text", "image")


class Effort(msgspec.Struct, frozen=True):
    id: str
    description: str | None = None


class Model(msgspec.Struct, frozen=True, rename="camel"):
    slug: str
    name: str
    description: str | None = None
    #: The catalog's size, without the user's override.
    context_window: int | None = None
    max_context_window: int | None = None
    inputs: tuple[str, ...] = ()
    #: The listed levels that the API accepts, lowest first.
    efforts: tuple[Effort, ...] = ()
    default_effort: str | None = None
    summaries: bool = False
    #: None in a list that version 0.1.0 saved, which did not keep this.
    takes_verbosity: bool | None = None
    #: Whether it has web search. None in a list that a version up to 0.2.0 saved.
    searches: bool | None = None
    # The rest comes from the settings, and is empty in a saved catalog.
    #: The catalog omits this model, and the user added it.
    added: bool = False
    #: The user's defaults, if the model offers them.
    own_effort: str | None = None
    #: Without one of the user's, this is the saver's.
    own_verbosity: str | None = None

    @property
    def effort_ids(self) -> tuple[str, ...]:
        return tuple(effort.id for effort in self.efforts)

    @property
    def effort(self) -> str | None:
        """The effort of a request that names none."""
        return self.own_effort or self.default_effort

    @property
    def verbosities(self) -> tuple[str, ...]:
        return () if self.takes_verbosity is False else _VERBOSITIES

    def nearest_effort(self, effort: str) -> str | None:
        """The highest that it offers up to `effort`, or else its lowest."""
        up_to = (
            _ACCEPTED_EFFORTS[: _ACCEPTED_EFFORTS.index(effort) + 1] if effort in _ACCEPTED_EFFORTS else ()
        )
        offered = self.effort_ids
        return next((each for each in reversed(offered) if each in up_to), offered[0] if offered else None)


class Catalog(msgspec.Struct, frozen=True, rename="camel"):
    version: int = 1
    fetched_at: float = 0
    models: tuple[Model, ...] = ()

    def find(self, slug: str) -> Model | None:
        return next((model for model in self.models if model.slug == slug), None)


class _Entry(msgspec.Struct):
    """Untyped, as all but three fields are undocumented: an odd one is ignored, not fatal."""

    slug: Any = None
    display_name: Any = None
    visibility: Any = None
    description: Any = None
    context_window: Any = None
    max_context_window: Any = None
    input_modalities: Any = None
    supported_reasoning_levels: Any = None
    default_reasoning_level: Any = None
    supports_reasoning_summary_parameter: Any = None
    supports_reasoning_summaries: Any = None
    support_verbosity: Any = None
    web_search_tool_type: Any = None


class _Listing(msgspec.Struct):
    #: Decoded one by one, because one call for them all would hold the GIL for longer than a frame.
    models: list[msgspec.Raw]


_ENTRY = msgspec.json.Decoder(_Entry | list[Any] | str | float | bool | None)


def parse_models(body: bytes) -> tuple[Model, ...]:
    """The listed models of a catalog reply, in the server's order."""
    try:
        listing = decode_mended(msgspec.json.Decoder(_Listing), body)
        entries = [decode_mended(_ENTRY, bytes(raw)) for raw in listing.models]
    except UNREADABLE:
        raise SiwcError(Code.CATALOG_INVALID) from None
    models: dict[str, Model] = {}
    for entry in entries:
        if isinstance(entry, _Entry) and entry.visibility == "list" and _is_slug(entry.slug):
            models.setdefault(entry.slug, _model(entry))
    return tuple(models.values())


def _model(entry: _Entry) -> Model:
    levels = (level for level in _items(entry.supported_reasoning_levels) if isinstance(level, dict))
    listed = {
        _text(level.get("effort")): _shown(level.get("description"), _MAX_DESCRIPTION_LENGTH)
        for level in levels
    }
    efforts = tuple(Effort(effort, listed[effort]) for effort in _ACCEPTED_EFFORTS if effort in listed)
    summaries = (entry.supports_reasoning_summary_parameter, entry.supports_reasoning_summaries)
    return Model(
        slug=entry.slug,
        name=_shown(entry.display_name, _MAX_NAME_LENGTH) or entry.slug,
        description=_shown(entry.description, _MAX_DESCRIPTION_LENGTH),
        context_window=_size(entry.context_window),
        max_context_window=_size(entry.max_context_window),
        inputs=tuple(kind for kind in _SENDABLE_INPUTS if kind in _items(entry.input_modalities)),
        efforts=efforts,
        default_effort=next((each.id for each in efforts if each.id == entry.default_reasoning_level), None),
        summaries=any(flag is True for flag in summaries) and not any(flag is False for flag in summaries),
        takes_verbosity=entry.support_verbosity is True,
        searches=_text(entry.web_search_tool_type) is not None,
    )


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value.strip() else None


def _shown(value: object, limit: int) -> str | None:
    """DSH shows this text too, so it is made harmless here."""
    return printable(value, limit) or None if isinstance(value, str) else None


def _is_slug(value: object) -> bool:
    text = _text(value)
    return text is not None and text.isprintable() and len(text) <= _MAX_NAME_LENGTH


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _size(value: object) -> int | None:
    return value if type(value) is int and 0 < value <= MAX_CONTEXT_TOKENS else None
