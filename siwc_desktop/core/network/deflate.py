"""Deflates a WebSocket's fragments, and does not search for repeats in a PDF or a photo.

They are the base64 of data that is already compressed. Huffman coding alone shrinks that just as much, in a
third of the time.
"""

import zlib

_SAMPLE_BYTES = 4 << 10
#: Base64 holds six bits in a byte, so anything below this share of its size comes from repeats.
_BASE64_SHARE = 0.75


class Deflater:
    """Stands in for zlib's compressor. Each fragment must be followed by a `Z_SYNC_FLUSH`."""

    def __init__(self, window_bits: int) -> None:
        self._window_bits = window_bits
        self._start(zlib.Z_DEFAULT_STRATEGY)

    def compress(self, fragment: bytes | memoryview) -> bytes:
        strategy = zlib.Z_HUFFMAN_ONLY if _lacks_repeats(bytes(fragment)) else zlib.Z_DEFAULT_STRATEGY
        if strategy != self._strategy:
            # A new compressor refers to nothing before it, so its blocks can follow the old one's.
            self._start(strategy)
        return self._compressor.compress(fragment)

    def flush(self, mode: int) -> bytes:
        return self._compressor.flush(mode)

    def _start(self, strategy: int) -> None:
        self._strategy = strategy
        self._compressor = zlib.compressobj(wbits=-self._window_bits, strategy=strategy)


def _lacks_repeats(fragment: bytes) -> bool:
    """Only a fragment from the inside of one long JSON string is sampled."""
    if len(fragment) < _SAMPLE_BYTES or b'"' in fragment:
        return False
    return len(zlib.compress(fragment[:_SAMPLE_BYTES], 1)) >= _BASE64_SHARE * _SAMPLE_BYTES
