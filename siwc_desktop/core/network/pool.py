"""The kept connections to one origin along one route."""

import ssl
import zlib
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager

import httpcore
import httpx

from siwc_desktop.core.network import errors
from siwc_desktop.core.network.dialer import Dialer
from siwc_desktop.core.network.proxies import Proxy

#: Long enough to read an answer and reply; shorter than most routers remember an idle connection.
IDLE_SECONDS = 120

_PIECE_BYTES = 64 * 1024
_BROKEN = (httpcore.NetworkError, httpcore.RemoteProtocolError, OSError)


class Pool:
    def __init__(self, proxy: Proxy | None, context: ssl.SSLContext | None) -> None:
        self.proxy = proxy
        self.context = context
        self.running = 0
        self._dialer = Dialer(proxy, context)
        # httpcore's own pool looks at every connection for each idle one, twice a request.
        self._idle: deque[httpcore.AsyncHTTPConnection] = deque()
        self._busy: set[httpcore.AsyncHTTPConnection] = set()

    @asynccontextmanager
    async def send(self, request: httpx.Request, port: int) -> AsyncIterator[httpx.Response]:
        url = request.url
        # The dialer has done TLS already, so httpcore is told that there is none to do.
        target = httpcore.URL(scheme=b"http", host=url.raw_host, port=port, target=url.raw_path)
        sent = httpcore.Request(request.method, target, headers=request.headers.raw, content=request.content)
        async with self._borrowed(target.origin) as connection:
            try:
                reply = await connection.handle_async_request(sent)
            except _BROKEN as error:
                _drop_tracebacks(error)
                raise errors.connection_lost(url.host) from None
            except httpcore.LocalProtocolError:
                # The library's message quotes the header, which may be a token.
                raise ValueError("a request header holds characters that HTTP does not allow") from None
            headers = httpx.Headers(reply.headers)
            body = _Body(reply, url.host, headers.pop("content-encoding", "").lower())
            try:
                yield httpx.Response(reply.status, headers=headers, stream=body, request=request)
            finally:
                await body.aclose()

    async def aclose(self) -> None:
        while self._idle or self._busy:
            await (self._idle or self._busy).pop().aclose()

    @asynccontextmanager
    async def _borrowed(self, origin: httpcore.Origin) -> AsyncIterator[httpcore.AsyncHTTPConnection]:
        """The one that was used last, unless it has aged or the other end has closed it."""
        while len(self._idle) > 1 and self._idle[0].has_expired():
            await self._idle.popleft().aclose()
        while self._idle and self._idle[-1].has_expired():
            await self._idle.pop().aclose()
        connection = self._idle.pop() if self._idle else self._new_connection(origin)
        self._busy.add(connection)
        try:
            yield connection
        finally:
            self._busy.discard(connection)
            if connection.is_available():
                self._idle.append(connection)
            else:
                await connection.aclose()

    def _new_connection(self, origin: httpcore.Origin) -> httpcore.AsyncHTTPConnection:
        return httpcore.AsyncHTTPConnection(
            origin, keepalive_expiry=IDLE_SECONDS, network_backend=self._dialer
        )


class _Body(httpx.AsyncByteStream):
    """Decompresses in small pieces. httpx would inflate each network read whole, a thousandfold at worst."""

    def __init__(self, reply: httpcore.Response, host: str, encoding: str) -> None:
        self._reply = reply
        self._host = host
        received = self._received()
        self._pieces = received if encoding in ("", "identity") else self._inflated(received)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._pieces

    async def aclose(self) -> None:
        await self._reply.aclose()

    async def _received(self) -> AsyncGenerator[bytes, None]:
        try:
            async for data in self._reply.stream:  # type: ignore[union-attr]
                yield data
        except _BROKEN as error:
            _drop_tracebacks(error)
            raise errors.connection_lost(self._host) from None

    async def _inflated(self, received: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        try:
            async with aclosing(received):
                async for data in received:
                    while piece := inflater.decompress(data, _PIECE_BYTES):
                        yield piece
                        data = inflater.unconsumed_tail
                    if inflater.unused_data:
                        raise errors.undecodable(self._host)
        except zlib.error:
            raise errors.undecodable(self._host) from None
        if not inflater.eof:
            raise errors.undecodable(self._host)


def _drop_tracebacks(error: BaseException | None) -> None:
    """anyio keeps a reset's error on the connection. Its frames form a cycle that holds the whole request."""
    while error:
        error.__traceback__ = None
        error = error.__cause__ or error.__context__
