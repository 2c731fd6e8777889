"""Compresses request bodies with zstd, and does not compress a conversation's history twice.

A step's body is the previous body with more items before its closing brackets. So the compressor stays open
after the last item, and the brackets go in a raw block that ends the frame. The result is one ordinary frame
(RFC 8878). Several frames would be simpler, but some decoders read only the first.
"""

import asyncio
import hashlib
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
#: The magic number, then "a four-byte content size follows", then the window.
_HEADER = b"\x28\xb5\x2f\xfd\x80" + bytes([(19 - 10) << 3])
_CLOSING_BYTES = len(b"]}")
_LAST_RAW_BLOCK = (_CLOSING_BYTES << 3 | 1).to_bytes(3, "little")
_ON_A_THREAD_BYTES = 1 << 20
_COMPRESSOR_BYTES = 2 << 20
_KEPT_BYTES = 24 << 20
#: Less than this is compressed again in about a millisecond.
_KEEP_FROM_BYTES = 256 << 10


class _OpenFrame:
    #: How much of the body has been compressed.
    _size: int

    def __init__(self) -> None:
        self._start()

    @property
    def memory(self) -> int:
        return _COMPRESSOR_BYTES + sum(map(len, self._blocks))

    def finish(self, content: bytes) -> bytes:
        view = memoryview(content)[:-_CLOSING_BYTES]
        if hashlib.sha256(view[: self._size]).digest() != self._hash.digest():
            self._start()
        added = view[self._size :]
        blocks = self._compressor.compress(added, zstd.ZstdCompressor.FLUSH_BLOCK)
        # The compressor's own header has no content size, which some decoders need.
        self._blocks.append(blocks if self._blocks else blocks[len(_HEADER) :])
        self._hash.update(added)
        self._size = len(view)
        size = len(content).to_bytes(4, "little")
        return b"".join([_HEADER, size, *self._blocks, _LAST_RAW_BLOCK, content[-_CLOSING_BYTES:]])

    def _start(self) -> None:
        self._compressor = zstd.ZstdCompressor(options=_OPTIONS)
        self._blocks: list[bytes] = []
        self._hash = hashlib.sha256()
        self._size = 0


class Compressor:
    def __init__(self) -> None:
        #: By conversation, the least recently used first.
        self._frames: dict[str, _OpenFrame] = {}

    async def compress(self, content: bytes, conversation: str | None) -> bytes:
        if conversation is None or len(content) < _KEEP_FROM_BYTES:
            if len(content) < _ON_A_THREAD_BYTES:
                return zstd.compress(content, options=_OPTIONS)
            return await asyncio.to_thread(zstd.compress, content, options=_OPTIONS)
        # Taken out while in use, so that an overlapping or a cancelled call cannot share it.
        frame = self._frames.pop(conversation, None) or _OpenFrame()
        if len(content) < _ON_A_THREAD_BYTES:
            compressed = frame.finish(content)
        else:
            compressed = await asyncio.to_thread(frame.finish, content)
        self._frames[conversation] = frame
        while sum(each.memory for each in self._frames.values()) > _KEPT_BYTES:
            del self._frames[next(iter(self._frames))]
        return compressed
