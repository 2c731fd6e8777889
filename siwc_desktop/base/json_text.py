"""JSON that another language wrote, whose strings may hold half of a surrogate pair."""

import re
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

# An escaped backslash and a whole pair are matched too, so that neither is mistaken for a lone half.
_ESCAPES = re.compile(
    rb"\\(?:\\|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)

#: Everything that a msgspec decoder raises over bad input.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def decode_mended(decoder: msgspec.json.Decoder[T], data: bytes) -> T:
    """Decode `data`, reading each lone surrogate as U+FFFD, as JavaScript's `toWellFormed` does.

    JavaScript makes one whenever it cuts a string inside an emoji, and UTF-8 cannot carry it.
    """
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        return decoder.decode(_ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else found[0], data))


def json_object(body: bytes) -> dict[str, Any]:
    """The body's fields, or none if it is not a JSON object."""
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}
