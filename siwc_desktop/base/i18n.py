"""Translation, keyed by the English text.

The window and the bridge choose a language. The command line and its JSON stay English.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import msgspec

from siwc_desktop import RESOURCES

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

_catalog: dict[str, str] = {}
_spoken: ContextVar[dict[str, str]] = ContextVar("spoken")


@cache
def catalog(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    return msgspec.json.decode((RESOURCES / "locale" / f"{language}.json").read_bytes(), type=dict[str, str])


def best_language(preferred: Iterable[str]) -> str:
    """The first of these, such as `zh-Hans-CN` or `zh_TW.UTF-8`, that the app supports."""
    supported = {language[:2]: language for language in LANGUAGES}
    tags = (each.replace("_", "-").split("-")[0] for each in preferred)
    return next((supported[tag] for tag in tags if tag in supported), "en")


def use_language(language: str) -> None:
    global _catalog
    _catalog = catalog(language)


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Another language for this task, and for the tasks that it starts meanwhile."""
    token = _spoken.set(catalog(language))
    try:
        yield
    finally:
        _spoken.reset(token)


def tr(text: str, /, **fields: object) -> str:
    """Translate `text`, then fill in its `{fields}`."""
    translated = _spoken.get(_catalog).get(text, text)
    return translated.format(**fields) if fields else translated


def trn(one: str, many: str, count: int, /, **fields: object) -> str:
    """Like `tr`, for a text that depends on `{count}`."""
    return tr(one if count == 1 else many, count=f"{count:,}", **fields)


def listed(names: Iterable[str]) -> str:
    """Join translated names with the language's own list separator."""
    return tr(", ").join(names)


def sentences(*parts: str) -> str:
    """Join translated sentences. Chinese has no space after one, as its full stop is already wide."""
    return "".join(part if part.endswith("。") else f"{part} " for part in parts if part).removesuffix(" ")


def N_(text: str) -> str:  # noqa: N802 (gettext's name for it)
    """Mark a text in a table for the catalog. Pass it to `tr` where it is shown."""
    return text
