"""httpx's transport for one route, with our errors and bounded decompression.

There is no httpx client above it, so nothing can follow a redirect, keep a cookie, read a proxy variable
or log a URL.
"""

import logging
import ssl
import zlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import cast

import anyio
import httpx

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.proxies import Proxy, ProxyKind
from siwc_desktop.core.network.trace import Step, Trace

#: Long enough for a user to read an answer and reply.
IDLE_SECONDS = 5 * 60

# httpcore's pool compares every idle connection with every other, twice a request. With 64 connections
# that takes milliseconds, so a busy route gets several small pools.
_REQUESTS_PER_POOL = 8
_PIECE_BYTES = 64 * 1024
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_BROKEN = (httpx.TransportError, OSError)

# At debug level httpcore logs every reply's headers.
logging.getLogger("httpcore").setLevel(logging.WARNING)
# This loads anyio's backend now. Otherwise the first request would load it, and stall the window.
anyio.get_available_backends()


class Transport:
    def __init__(self, proxy: Proxy | None, context: ssl.SSLContext) -> None:
        self.proxy = proxy
        self.context = context
        self._httpx_proxy = _httpx_proxy(proxy, context) if proxy else None
        #: The number of requests that are running in each of httpx's pools.
        self._pools: dict[httpx.AsyncHTTPTransport, int] = {}

    @property
    def running(self) -> bool:
        return any(self._pools.values())

    @asynccontextmanager
    async def send(self, request: httpx.Request, trace: Trace) -> AsyncIterator[httpx.Response]:
        request.extensions["trace"] = trace
        pool = self._pool_with_room()
        self._pools[pool] += 1
        try:
            response = await _start(pool, request, trace)
            response.request = request
            encoding = response.headers.pop("content-encoding", "").lower()
            stream = cast(httpx.AsyncByteStream, response.stream)
            response.stream = _Body(stream, request.url.host, encoding)
            async with aclosing(stream):
                yield response
        finally:
            self._pools[pool] -= 1
            # httpcore leaves the socket open after a failed SOCKS handshake or a cancelled TLS handshake.
            if trace.opened and trace.step is not Step.RELEASED:
                await trace.opened.aclose()

    async def aclose(self) -> None:
        for pool in list(self._pools):
            await pool.aclose()

    def _pool_with_room(self) -> httpx.AsyncHTTPTransport:
        for pool, running in self._pools.items():
            if running < _REQUESTS_PER_POOL:
                return pool
        limits = httpx.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS)
        pool = httpx.AsyncHTTPTransport(verify=self.context, limits=limits, proxy=self._httpx_proxy)
        self._pools[pool] = 0
        return pool


async def _start(pool: httpx.AsyncHTTPTransport, request: httpx.Request, trace: Trace) -> httpx.Response:
    try:
        async with trace.deadline:
            return await pool.handle_async_request(request)
    except httpx.LocalProtocolError:
        # The library's message quotes the header, which may be a token.
        raise ValueError("a request header holds characters that HTTP does not allow") from None
    except _BROKEN as error:
        _drop_tracebacks(error)
        raise trace.diagnose(timed_out=isinstance(error, TimeoutError | httpx.TimeoutException)) from None


def _httpx_proxy(proxy: Proxy, context: ssl.SSLContext) -> httpx.Proxy:
    try:
        return httpx.Proxy(
            str(proxy),
            auth=(proxy.user, proxy.password) if proxy.user else None,
            ssl_context=context if proxy.kind is ProxyKind.HTTPS else None,
        )
    except httpx.InvalidURL:  # Such as 127.0.0.256.
        raise UnsentError(Code.PROXY_UNREACHABLE, proxy=proxy.address) from None


class _Body(httpx.AsyncByteStream):
    """Decompresses in small pieces. httpx would inflate each network read whole, a thousandfold at worst."""

    def __init__(self, stream: httpx.AsyncByteStream, host: str, encoding: str) -> None:
        self._stream = stream
        received = _received(stream, host)
        self._pieces = received if encoding in ("", "identity") else _inflated(received, host)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._pieces

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _received(stream: httpx.AsyncByteStream, host: str) -> AsyncGenerator[bytes, None]:
    try:
        async for data in stream:
            yield data
    except _BROKEN as error:
        _drop_tracebacks(error)
        raise NetworkError(Code.CONNECTION_LOST, host=host) from None


async def _inflated(received: AsyncGenerator[bytes, None], host: str) -> AsyncGenerator[bytes, None]:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        async with aclosing(received):
            async for data in received:
                piece = b""
                # zlib may hold more output after it has taken all the input.
                while data or (piece and not inflater.eof):
                    if inflater.eof:  # A gzip body may have several members.
                        inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
                    if piece := inflater.decompress(data, _PIECE_BYTES):
                        yield piece
                    data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    except zlib.error:
        raise NetworkError(Code.RESPONSE_UNDECODABLE, host=host) from None
    if not inflater.eof:
        raise NetworkError(Code.RESPONSE_UNDECODABLE, host=host)


def _drop_tracebacks(error: BaseException | None) -> None:
    """anyio keeps a reset's error on the connection. Its frames form a cycle that holds the whole request."""
    while error:
        error.__traceback__ = None
        error = error.__cause__ or error.__context__
