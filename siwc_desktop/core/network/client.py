"""Sends every request of sign-in, the catalog and inference, along the route that is set now."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import httpx

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.proxies import Proxy
from siwc_desktop.core.network.routes import PasswordSource, Route, Router
from siwc_desktop.core.network.steps import Step, Trace
from siwc_desktop.core.network.system import file_stamp
from siwc_desktop.core.network.transport import Transport
from siwc_desktop.core.network.trust import build_context
from siwc_desktop.core.settings import NetworkSettings

_HEADERS = {"user-agent": f"siwc-desktop/{__version__}", "accept-encoding": "gzip"}
# For plain HTTP. Given no context, httpx would load its own certificates on the event loop.
_TRUST_NOTHING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Probe(NamedTuple):
    """How far a new connection got."""

    step: Step
    error: UnsentError | None
    tls_version: str


class _ConnectedError(Exception):
    """Stops a probe before its request is sent."""


def _stop_probe() -> None:
    raise _ConnectedError


class Network:
    def __init__(self, settings: Callable[[], NetworkSettings], proxy_password: PasswordSource) -> None:
        self.router = Router(proxy_password)
        self._settings = settings
        #: The transport that new requests use, for each origin.
        self._current: dict[str, Transport] = {}
        #: Transports that take no new request. Each is closed when its last stream ends.
        self._retired: set[Transport] = set()
        self._closing: set[asyncio.Task[None]] = set()
        self._trust: tuple[object, ssl.SSLContext] | None = None
        self._building_trust = asyncio.Lock()

    async def route(self, url: str) -> Route:
        """The route that a request for `url` would take now."""
        _, host, port = locate(url)
        return await self.router.route(self._settings(), host, port)

    async def system_route(self, url: str) -> Route:
        _, host, port = locate(url)
        return await self.router.system_route(host, port)

    async def trust(self) -> ssl.SSLContext:
        ca_file = self._settings().ca_file
        stamp = ca_file and (ca_file, file_stamp(Path(ca_file)))
        async with self._building_trust:
            if self._trust is None or self._trust[0] != stamp:
                self._trust = stamp, await asyncio.to_thread(build_context, ca_file)
            return self._trust[1]

    @asynccontextmanager
    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str],
        content: bytes | None = None,
    ) -> AsyncIterator[httpx.Response]:
        """A streaming reply, already decompressed. Only connecting has a deadline; reading is the caller's.

        The connection is kept for the next request only if the body was read to its end.
        """
        target, host, _ = locate(url)
        origin = f"{target.scheme}://{target.netloc.decode()}"
        merged = _HEADERS | {name.lower(): value for name, value in headers.items()}
        request = httpx.Request(method, target, headers=merged, content=content)
        transport = self._transport_for(origin, *await self._proxy_and_trust(url))
        trace = Trace(transport.proxy, host)
        try:
            async with transport.send(request, trace) as response:
                yield response
        except UnsentError as error:
            # The system's proxy may have moved, or the user may be about to install a missing authority.
            self.router.system.forget()
            if error.code is Code.CERTIFICATE_UNTRUSTED:
                self._trust = None
            raise
        finally:
            # httpcore never drops a half-made connection from its pool, so the pool is replaced.
            if trace.step is not Step.RELEASED and self._current.get(origin) is transport:
                self._retired.add(self._current.pop(origin))
            self._close_unused()

    async def probe(self, url: str) -> Probe:
        """Open a new connection for `url`, then close it. No request is sent."""
        target, host, _ = locate(url)
        proxy, context = await self._proxy_and_trust(url)
        trace = Trace(proxy, host, on_send=_stop_probe)
        try:
            with suppress(_ConnectedError):
                async with (
                    aclosing(Transport(proxy, context)) as transport,
                    transport.send(httpx.Request("HEAD", target), trace),
                ):
                    pass
        except UnsentError as error:
            return Probe(trace.step, error, "")
        return Probe(trace.step, None, trace.tls_version)

    async def aclose(self) -> None:
        self._retired.update(self._current.values())
        self._current.clear()
        while self._retired:
            await self._retired.pop().aclose()
        if self._closing:
            await asyncio.wait(self._closing)
        await self.router.system.aclose()

    async def _proxy_and_trust(self, url: str) -> tuple[Proxy | None, ssl.SSLContext]:
        proxy = (await self.route(url)).proxy
        return proxy, await self.trust() if proxy or locate(url)[0].scheme == "https" else _TRUST_NOTHING

    def _transport_for(self, origin: str, proxy: Proxy | None, context: ssl.SSLContext) -> Transport:
        previous = self._current.get(origin)
        if previous and previous.proxy == proxy and previous.context is context:
            return previous
        transport = self._current[origin] = Transport(proxy, context)
        if previous:
            self._retired.add(previous)
            self._close_unused()
        return transport

    def _close_unused(self) -> None:
        for transport in [each for each in self._retired if not each.running]:
            self._retired.remove(transport)
            # In a task, so that cancelling a request cannot leave sockets open.
            task = asyncio.create_task(transport.aclose())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)


@lru_cache(maxsize=32)
def locate(url: str) -> tuple[httpx.URL, str, int]:
    """The parsed URL, with its host and port."""
    parsed = httpx.URL(url)
    return parsed, parsed.raw_host.decode(), parsed.port or (443 if parsed.scheme == "https" else 80)
