"""What js-yaml's JSON schema makes of a scalar."""

import math
import re
from dataclasses import dataclass

_TAG = "tag:yaml.org,2002:"
JS_TAG = f"{_TAG}js"


@dataclass(frozen=True, slots=True)
class Js:
    """A `!!js` expression. Only DSH evaluates it."""

    source: str


Scalar = str | int | float | bool | Js | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{
        sign + word: -math.inf if sign == "-" else math.inf
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
}
_RADIX = re.compile(r"[-+]?0(?:b[01]+|o[0-7]+|x[0-9a-fA-F]+)")
_INTEGER = re.compile(r"[-+]?[0-9]+")
_DECIMAL = re.compile(r"(?:[-+]?[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def plain_scalar(text: str) -> Scalar:
    """The value of an unquoted, untagged scalar. Numbers have a double's precision."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _RADIX.fullmatch(text):
        try:
            return int(float(int(text, 0)))
        except OverflowError:
            return text
    if _DECIMAL.fullmatch(text) and math.isfinite(number := float(text)):
        return int(number) if _INTEGER.fullmatch(text) else number
    return text


def tagged_scalar(tag: str, text: str, *, quoted: bool) -> Scalar:
    """Raises ValueError for a tag that DSH does not know, or that does not fit `text`."""
    if tag in ("!", f"{_TAG}str"):
        return text
    if tag == JS_TAG and (text or quoted):
        return Js(text)
    value = plain_scalar(text)
    fits = {
        f"{_TAG}null": value is None and bool(text or not quoted),
        f"{_TAG}bool": type(value) is bool,
        f"{_TAG}int": type(value) is int,
        f"{_TAG}float": type(value) in (int, float) and not _RADIX.fullmatch(text),
    }
    if not fits.get(tag):
        raise ValueError(tag)
    return value


def key_text(value: Scalar) -> str:
    """JavaScript's keys are strings, so `1`, `01` and `"1"` are one key."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "null" if value is None else str(value).lower()
