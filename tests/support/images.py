"""Images to attach or read."""

import random
import struct
import zlib


def png(side, seed=0):
    """Noise, which no encoder can make much smaller."""
    noise = random.Random(seed)
    return _png(side, side, [noise.randbytes(side * 3) for _ in range(side)], level=0)


def striped_png(width, height, seed=0):
    """As small as a screenshot of that size."""
    noise = random.Random(seed)
    return _png(width, height, [noise.randbytes(3) * width for _ in range(height)], level=6)


def _png(width, height, rows, level):
    parts = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows), level),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in parts)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
