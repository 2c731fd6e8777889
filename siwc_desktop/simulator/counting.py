"""Counts input as the service does: an image by its pixels, a PDF by its pages, and reasoning in full."""

import binascii
import math
import struct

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


def measure(part: object, seal: Seal) -> tuple[int, int]:
    """A fingerprint of one checked part of the prompt, and its tokens."""
    encoded = msgspec.json.encode(part)
    item: Json = part if isinstance(part, dict) else {}
    if item.get("type") == "reasoning":
        return hash(encoded), seal.tokens_in(item["encrypted_content"]) or 0
    tokens = len(encoded) // BYTES_PER_TOKEN
    content = item.get("content", item.get("output"))
    for piece in content if isinstance(content, list) else ():
        if piece["type"] == "input_image":
            tokens += image_tokens(piece["image_url"]) - len(piece["image_url"]) // BYTES_PER_TOKEN
        elif piece["type"] == "input_file":
            tokens += file_tokens(piece) - len(piece["file_data"]) // BYTES_PER_TOKEN
    return hash(encoded), tokens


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
