"""Opens connections along one route, and names the step that failed: DNS, proxy, tunnel or TLS."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

# anyio would import this during the first request, on the window's event loop.
import anyio._backends._asyncio  # noqa: F401
import httpcore

from siwc_desktop.core.network import errors
from siwc_desktop.core.network.proxies import Proxy, ProxyKind
from siwc_desktop.core.network.tunnels import open_tunnel

#: For each step: reaching the host or proxy, opening the tunnel, and the TLS handshake.
STEP_SECONDS = 10


class Dialer(httpcore.AsyncNetworkBackend):
    def __init__(self, proxy: Proxy | None, context: ssl.SSLContext | None) -> None:
        """With a `context`, every connection is secured before it is handed over."""
        self._proxy = proxy
        self._context = context

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        return await self.secure(await self.reach(host, port), host)

    async def reach(self, host: str, port: int) -> httpcore.AsyncNetworkStream:
        if self._proxy:
            return await self._through(self._proxy, host, port)
        try:
            return await _open(host, port)
        except TimeoutError:
            raise errors.connection_timeout(host) from None
        except httpcore.ConnectError as error:
            if isinstance(error.__cause__, socket.gaierror):
                raise errors.dns_failed(host) from None
            raise errors.connection_failed(host) from None

    async def secure(
        self, stream: httpcore.AsyncNetworkStream, host: str, shown_as: str = ""
    ) -> httpcore.AsyncNetworkStream:
        if self._context is None:
            return stream
        try:
            async with _step(stream):
                return await stream.start_tls(self._context, host)
        except TimeoutError:
            raise errors.connection_timeout(shown_as or host) from None
        except (httpcore.ConnectError, OSError) as error:
            raise errors.handshake_failed(shown_as or host, error.__cause__) from None

    async def _through(self, proxy: Proxy, host: str, port: int) -> httpcore.AsyncNetworkStream:
        try:
            stream = await _open(proxy.host, proxy.port)
        except (TimeoutError, httpcore.ConnectError):
            raise errors.proxy_unreachable(proxy.address) from None
        if proxy.kind is ProxyKind.HTTPS:
            stream = await self.secure(stream, proxy.host, proxy.address)
        try:
            async with _step(stream):
                await open_tunnel(stream, proxy, host, port)
        except TimeoutError:
            raise errors.tunnel_failed(proxy.address, host) from None
        return stream


async def _open(host: str, port: int) -> httpcore.AsyncNetworkStream:
    backend: Any = httpcore.AnyIOBackend()
    async with asyncio.timeout(STEP_SECONDS):
        stream: httpcore.AsyncNetworkStream = await backend.connect_tcp(host, port)
    return stream


@asynccontextmanager
async def _step(stream: httpcore.AsyncNetworkStream) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(STEP_SECONDS):
            yield
    except BaseException:
        await stream.aclose()
        raise
