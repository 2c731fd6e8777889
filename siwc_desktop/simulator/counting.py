"""Counts input as the service does: an image by its pixels, a PDF by its pages, and reasoning in full."""

import binascii
import math
import struct
from typing import Literal, NamedTuple

import msgspec

from siwc_desktop.simulator.pdfs import file_tokens
from siwc_desktop.simulator.seal import Seal
from siwc_desktop.simulator.wire import Json

BYTES_PER_TOKEN = 4
_PATCH_PIXELS = 32
_TOKENS_PER_PATCH = 1.2
#: For an image that is neither PNG nor JPEG.
_USUAL_SIZE = (1024, 640)
_HEADER_CHARACTERS = 8 << 10


class Part(NamedTuple):
    """The instructions, the tools, or one item of the input."""

    encoded: bytes
    tokens: int
    #: A developer's message counts as a user's. The instructions and the tools have no author.
    author: Literal["user", "tool", "model"] | None
    #: False if it holds reasoning, an image or a file, whose bytes do not tell its tokens.
    is_text: bool


def measure(body: Json, seal: Seal) -> list[Part]:
    """The prompt of a checked request, in the order that the model reads it."""
    head = map(msgspec.json.encode, (body.get("instructions", ""), body.get("tools", [])))
    parts = [Part(encoded, len(encoded) // BYTES_PER_TOKEN, None, is_text=True) for encoded in head]
    return parts + [_item(item, seal) for item in body["input"]]


def _item(item: Json, seal: Seal) -> Part:
    encoded = msgspec.json.encode(item)
    if item.get("type") == "reasoning":
        return Part(encoded, seal.tokens_in(item["encrypted_content"]) or 0, "model", is_text=False)
    tokens, is_text = len(encoded) // BYTES_PER_TOKEN, True
    content = item.get("content", item.get("output"))
    for piece in content if isinstance(content, list) else ():
        if piece["type"] == "input_image":
            tokens += image_tokens(piece["image_url"]) - len(piece["image_url"]) // BYTES_PER_TOKEN
            is_text = False
        elif piece["type"] == "input_file":
            tokens += file_tokens(piece) - len(piece["file_data"]) // BYTES_PER_TOKEN
            is_text = False
    if item.get("type") == "function_call_output":
        return Part(encoded, tokens, "tool", is_text)
    return Part(encoded, tokens, "user" if item.get("role") in ("user", "developer") else "model", is_text)


def image_tokens(url: str) -> int:
    try:
        size = _size(binascii.a2b_base64(url.partition(",")[2][:_HEADER_CHARACTERS]))
    except (binascii.Error, struct.error):
        size = _USUAL_SIZE
    return math.ceil(math.prod(math.ceil(side / _PATCH_PIXELS) for side in size) * _TOKENS_PER_PATCH)


def _size(start: bytes) -> tuple[int, ...]:
    if start.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", start, 16)
    place = 2
    while start.startswith(b"\xff\xd8"):
        marker, length = struct.unpack_from(">HH", start, place)
        if 0xFFC0 <= marker <= 0xFFC2:  # A frame's header.
            return struct.unpack_from(">HH", start, place + 5)
        place += 2 + length
    return _USUAL_SIZE
