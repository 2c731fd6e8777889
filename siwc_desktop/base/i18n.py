"""Translation, keyed by the English text.

Only the window chooses a language, so the command line, its JSON and the bridge stay English.
"""

from collections.abc import Iterable

import msgspec

from siwc_desktop import RESOURCES

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

_catalog: dict[str, str] = {}


def use_language(language: str) -> None:
    _catalog.clear()
    if language != "en":
        _catalog.update(msgspec.json.decode((RESOURCES / "locale" / f"{language}.json").read_bytes()))


def tr(text: str, /, **fields: object) -> str:
    """Translate `text`, then fill in its `{fields}`."""
    translated = _catalog.get(text, text)
    return translated.format(**fields) if fields else translated


def trn(one: str, many: str, count: int, /, **fields: object) -> str:
    """Like `tr`, for a text that depends on `{count}`."""
    return tr(one if count == 1 else many, count=f"{count:,}", **fields)


def listed(names: Iterable[str]) -> str:
    """Join translated names with the language's own list separator."""
    return tr(", ").join(names)


def N_(text: str) -> str:  # noqa: N802 (gettext's name for it)
    """Mark a text in a table for the catalog. Pass it to `tr` where it is shown."""
    return text
