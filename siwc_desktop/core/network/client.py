"""Sends every request of sign-in, the catalog and inference, along the route that is set now."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import httpx

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.outages import WorkedRoutes
from siwc_desktop.core.network.proxies import Proxy
from siwc_desktop.core.network.routes import PasswordSource, Route, Router
from siwc_desktop.core.network.system import file_stamp
from siwc_desktop.core.network.trace import Hook, Step, Trace
from siwc_desktop.core.network.transport import Transport
from siwc_desktop.core.network.trust import build_context
from siwc_desktop.core.settings import NetworkSettings

#: A larger change of the wall clock against the monotonic clock means that the computer slept.
_CLOCK_JUMP_SECONDS = 5
_HEADERS = {"user-agent": f"siwc-desktop/{__version__}", "accept-encoding": "gzip"}
# For plain HTTP. Given no context, httpx would load its own certificates on the event loop.
_TRUST_NOTHING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Probe(NamedTuple):
    """How far a new connection got."""

    step: Step
    error: UnsentError | None
    tls_version: str


class Link(NamedTuple):
    """What a connection that is kept elsewhere depends on."""

    proxy: Proxy | None
    context: ssl.SSLContext
    #: How often the kept connections have been discarded. After each time, any other may be dead too.
    discards: int


class _ConnectedError(Exception):
    """Stops a probe before its request is sent."""


def _stop_probe() -> None:
    raise _ConnectedError


class Network:
    def __init__(
        self,
        settings: Callable[[], NetworkSettings],
        proxy_password: PasswordSource,
        clock: Callable[[], float] = time.time,
        *,
        routes_file: Path | None = None,
    ) -> None:
        self.router = Router(proxy_password)
        self._settings = settings
        self._clock = clock
        self._clock_offset = clock() - time.monotonic()
        self._worked = WorkedRoutes(routes_file)
        #: The transport that new requests use, for each origin.
        self._current: dict[str, Transport] = {}
        #: Transports that take no new request. Each is closed when its last stream ends.
        self._retired: set[Transport] = set()
        self._discards = 0
        self._background: set[asyncio.Task[None]] = set()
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

    async def link(self, url: str) -> Link:
        route, context = await self._route_and_trust(url)
        self._discard_after_sleep()
        return Link(route.proxy, context, self._discards)

    @asynccontextmanager
    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str],
        content: bytes | None = None,
        on_send: Hook | None = None,
        on_sent: Hook | None = None,
    ) -> AsyncIterator[httpx.Response]:
        """A streaming reply, already decompressed. Only connecting has a deadline; reading is the caller's.

        `on_send` is called when the connection is ready and the first byte is about to go. `on_sent` is
        called when the system has taken the last byte. The connection is kept for the next request only
        if the body was read to its end.
        """
        target, host, _ = locate(url)
        origin = _origin(target)
        merged = _HEADERS | {name.lower(): value for name, value in headers.items()}
        request = httpx.Request(method, target, headers=merged, content=content)
        route, context = await self._route_and_trust(url)
        self._discard_after_sleep()
        transport = self._transport_for(origin, route.proxy, context)
        has_worked = route.way in self._worked.answered
        trace = Trace(route.proxy, host, proxy_has_worked=has_worked, on_send=on_send, on_sent=on_sent)
        # A connection that was dropped silently shows only as a caller who gives up before the headers.
        healthy = False
        try:
            async with transport.send(request, trace) as response:
                healthy = True
                if self._worked.note_answer(route):
                    self._in_background(self._worked.save(route))
                yield response
        except UnsentError as error:
            if healthy:  # It comes from another request, which the caller made inside this one.
                raise
            # The system's proxy may have moved, or the user may be about to install a missing authority.
            self.router.system.forget()
            if error.code is Code.CERTIFICATE_UNTRUSTED:
                self._trust = None
            raise error.replace(route_has_worked=self._worked.has_worked(route)) from None
        except NetworkError as error:
            healthy = healthy and error.code is not Code.CONNECTION_LOST
            raise
        finally:
            if self._current.get(origin) is transport:
                if trace.reused and not healthy:
                    self.discard_idle()
                elif trace.step is not Step.RELEASED:
                    # httpcore never drops a half-made connection from its pool, so the pool is replaced.
                    self._retired.add(self._current.pop(origin))
            self._close_unused()

    def discard_idle(self) -> None:
        """Use none of the kept connections again, to any host. Running streams continue."""
        self._discards += 1
        self._retired.update(self._current.values())
        self._current.clear()
        self._close_unused()

    async def probe(self, url: str) -> Probe:
        """Open a new connection for `url`, then close it. No request is sent."""
        target, host, _ = locate(url)
        route, context = await self._route_and_trust(url)
        trace = Trace(route.proxy, host, on_send=_stop_probe)
        try:
            with suppress(_ConnectedError):
                async with (
                    aclosing(Transport(route.proxy, context)) as transport,
                    transport.send(httpx.Request("HEAD", target), trace),
                ):
                    pass
        except UnsentError as error:
            return Probe(trace.step, error, "")
        return Probe(trace.step, None, trace.tls_version)

    async def aclose(self) -> None:
        self.discard_idle()
        while self._retired:
            await self._retired.pop().aclose()
        if self._background:
            await asyncio.wait(self._background)
        await self.router.system.aclose()

    async def _route_and_trust(self, url: str) -> tuple[Route, ssl.SSLContext]:
        route = await self.route(url)
        uses_tls = route.proxy or locate(url)[0].scheme == "https"
        return route, await self.trust() if uses_tls else _TRUST_NOTHING

    def _discard_after_sleep(self) -> None:
        # Where the monotonic clock runs during sleep, as on Windows, the connections expire by their age.
        previous, self._clock_offset = self._clock_offset, self._clock() - time.monotonic()
        if abs(self._clock_offset - previous) > _CLOCK_JUMP_SECONDS:
            self.discard_idle()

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
            self._in_background(transport.aclose())

    def _in_background(self, work: Coroutine[object, object, None]) -> None:
        """`aclose` waits for it."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


@lru_cache(maxsize=32)
def locate(url: str) -> tuple[httpx.URL, str, int]:
    """The parsed URL, with its host and port."""
    parsed = httpx.URL(url)
    return parsed, parsed.raw_host.decode(), parsed.port or (443 if parsed.scheme == "https" else 80)
