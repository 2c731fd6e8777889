"""Compresses request bodies with zstd."""

import asyncio
import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESS_FROM_BYTES = 32 << 10

#: The service refuses some frames whose window is over 512 KiB.
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 3,
    zstd.CompressionParameter.window_log: 19,
}
_ON_A_THREAD_BYTES = 1 << 20


async def compress(content: bytes) -> bytes:
    """One frame that states its content size, which some decoders need."""
    if len(content) < _ON_A_THREAD_BYTES:
        return zstd.compress(content, options=_OPTIONS)
    return await asyncio.to_thread(zstd.compress, content, options=_OPTIONS)
