"""What the service takes. A test may change any of it while the simulator runs."""

import sys
from collections.abc import Collection
from dataclasses import dataclass

from siwc_desktop.simulator.wire import RefusedError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_REQUEST_BYTES = 128 << 20
_WINDOW_LOG = 19


@dataclass
class Limits:
    #: A larger uncompressed body gets a 503. One client reports 1 MiB, and others send more.
    plain_body_bytes: int | None = None
    #: False refuses every compressed body.
    zstd: bool = True
    #: False refuses every inline file.
    files: bool = True
    #: False refuses an `additional_tools` item. Nobody has reported what a plan does with one.
    additional_tools: bool = True
    #: One client reports 50.
    images: int = 500
    #: A larger body, as it is sent, gets a gateway's 413.
    body_bytes: int | None = None
    #: The service may take less than its catalog says.
    context_tokens: int | None = None
    #: The names of tools whose schema is refused, whatever it is.
    refused_tools: Collection[str] = ()
    #: A request that holds one of these is refused under the usage policies.
    refused_words: Collection[str] = ()
    #: These four apply to the sockets that are opened afterwards.
    deflate: bool = True
    message_bytes: int = 16 << 20
    socket_seconds: float = 60 * 60
    #: A ping that has no pong when the next one is due closes the socket.
    ping_seconds: float = 60

    def decode(self, data: bytes, encoding: str) -> bytes:
        """A request's body, from exactly one frame with a window of 512 KiB at most."""
        if self.body_bytes is not None and len(data) > self.body_bytes:
            raise RefusedError(413, "<html><h1>413 Request Entity Too Large</h1></html>")
        if not encoding:
            if self.plain_body_bytes is not None and len(data) > self.plain_body_bytes:
                raise RefusedError(503, "upstream connect error or disconnect/reset before headers")
            return data
        refusal = RefusedError(400, {"detail": "Bad Request"})
        if encoding != "zstd" or not self.zstd:
            raise refusal
        decoder = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _WINDOW_LOG})
        try:
            # Given room for the whole body at once, the decoder would not look at the window.
            body = decoder.decompress(data[:32], 1) + decoder.decompress(data[32:], MAX_REQUEST_BYTES)
        except (zstd.ZstdError, EOFError):
            raise refusal from None
        if not decoder.eof or decoder.unused_data:
            raise refusal
        return body
