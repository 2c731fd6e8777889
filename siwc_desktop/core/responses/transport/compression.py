"""Compresses request bodies with zstd."""

import asyncio
import sys
from enum import Enum

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESS_FROM_BYTES = 32 << 10

_ON_A_THREAD_BYTES = 1 << 20


class Encoding(Enum):
    """A compression level and a window. The service refuses some frames whose window is over 512 KiB."""

    PLAIN = None
    ZSTD = (3, 19)
    #: The service is reported to refuse single bodies, so this makes another frame of the same one.
    OTHER_ZSTD = (1, 17)


async def compress(content: bytes, encoding: Encoding = Encoding.ZSTD) -> bytes | None:
    """One frame that states its content size, which some decoders need. None if the body goes plain."""
    if encoding.value is None or len(content) < COMPRESS_FROM_BYTES:
        return None
    names = zstd.CompressionParameter.compression_level, zstd.CompressionParameter.window_log
    options: dict[int, int] = dict(zip(names, encoding.value, strict=True))
    if len(content) < _ON_A_THREAD_BYTES:
        return zstd.compress(content, options=options)
    return await asyncio.to_thread(zstd.compress, content, options=options)
