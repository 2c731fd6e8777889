"""The rules for a model's context size, and for the user's own size in its place."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import takewhile
from operator import eq

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.models import MAX_CONTEXT_TOKENS, Model
from siwc_desktop.core.policy.declarations import COMPACT_AT
from siwc_desktop.core.settings import Settings

# DSH keeps 65,536 tokens free, so a smaller context leaves little for the history. Versions after 0.2.1-rc.2
# refuse to switch a session to a model with no size, or with one of about 78,000 or less.
_SMALL_TOKENS = 100_000
_MAX_LENGTH = 64
_SIZE = re.compile(r"(\d{1,3}(?:[, _]\d{3})+|\d+)|(\d+)(?:\.(\d+))? ?([km])", re.ASCII)


def context_size(model: Model, settings: Settings) -> int | None:
    return settings.context_overrides.get(model.slug, model.context_window)


def compaction_budget(model: Model, settings: Settings) -> int:
    """0 leaves it to DSH. A user who has set a context size wants it used, so the default gives way."""
    gives_way = model.slug in settings.context_overrides and COMPACT_AT.key not in settings.policy_values
    return 0 if gives_way else settings.policy.compact_at_tokens


def context_warning(model: Model, settings: Settings) -> str | None:
    """Why the size in force may not work, if it may not."""
    own = settings.context_overrides.get(model.slug)
    if own and model.max_context_window and own > model.max_context_window:
        return tr(
            "The catalog allows at most {tokens:,} tokens, so longer requests may be refused.",
            tokens=model.max_context_window,
        )
    size = context_size(model, settings)
    if size is None:
        return tr(
            "This model has no context size. Newer DSH refuses to switch a session to it, "
            "and a session may be compacted too late. Set a size."
        )
    if size < _SMALL_TOKENS:
        return tr(
            "A context this small is compacted very often, which uses your plan. "
            "Newer DSH may refuse to switch a session to this model."
        )
    return None


def sibling(slug: str, models: Iterable[Model]) -> Model | None:
    """The listed model whose size is the best guess for `slug`. Whoever uses it must say that it is a guess.

    The same family counts most, then the nearest version. Then the smallest is the safest.
    """

    def likeness(model: Model) -> tuple[bool, int, int]:
        same_family = model.slug.rpartition("-")[2] == slug.rpartition("-")[2]
        shared = sum(takewhile(bool, map(eq, model.slug, slug)))
        return same_family, shared, -(model.context_window or 0)

    return max(
        (each for each in models if each.context_window and not each.added), key=likeness, default=None
    )


def read_size(text: str) -> int | None:
    """`200000`, `200,000` or `200k` as a number; None for anything else."""
    match = _SIZE.fullmatch(unicodedata.normalize("NFKC", text).strip().lower())
    if match is None or len(text) > _MAX_LENGTH:
        return None
    if match[1]:
        return int(re.sub(r"\D", "", match[1]))
    whole, decimals, unit = match[2], match[3] or "", 1000 if match[4] == "k" else 1_000_000
    tokens, remainder = divmod(int(whole + decimals) * unit, 10 ** len(decimals))
    return None if remainder else tokens


def parse_size(text: str) -> int | None:
    """The size that the user typed. Empty text gives None, which means the catalog's size."""
    tokens = read_size(text)
    if tokens is None and text.strip():
        raise _invalid(tr("Type a whole number of tokens, such as 200,000 or 200k."))
    if tokens is not None and not 0 < tokens <= MAX_CONTEXT_TOKENS:
        raise _invalid(
            tr("A context size is a whole number of tokens from 1 to {most:,}.", most=MAX_CONTEXT_TOKENS)
        )
    return tokens


def with_override(settings: Settings, slug: str, tokens: int | None) -> Settings:
    others = {name: size for name, size in settings.context_overrides.items() if name != slug}
    return replace(settings, context_overrides=others | ({slug: tokens} if tokens else {}))


def _invalid(message: str) -> SiwcError:
    return SiwcError(Code.CONTEXT_SIZE_INVALID, message)
