"""The one way out for sign-in, the catalog and inference.

Requests go straight to a connection pool, not through an httpx client, so there is nothing that could
follow a redirect, keep a cookie, read a proxy variable or log a URL.
"""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path

import httpx

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.pool import Pool
from siwc_desktop.core.network.routes import PasswordSource, Route, Router
from siwc_desktop.core.network.system import file_stamp
from siwc_desktop.core.network.trust import build_context
from siwc_desktop.core.settings import NetworkSettings

_HEADERS = {"user-agent": f"siwc-desktop/{__version__}", "accept-encoding": "gzip"}

# At debug level httpcore logs every reply's headers.
logging.getLogger("httpcore").setLevel(logging.WARNING)


class Network:
    def __init__(self, settings: Callable[[], NetworkSettings], proxy_password: PasswordSource) -> None:
        self.router = Router(proxy_password)
        self._settings = settings
        self._pools: dict[tuple[str, int], Pool] = {}
        self._trust: tuple[object, ssl.SSLContext] | None = None
        self._building_trust = asyncio.Lock()

    async def route(self, url: str) -> Route:
        """The way that a request for `url` would go now."""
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
        self, method: str, url: str, *, headers: Mapping[str, str], content: bytes | None = None
    ) -> AsyncIterator[httpx.Response]:
        """A streaming reply, already decompressed. Only connecting has a deadline; reading is the caller's.

        The connection is kept for the next request only if the body was read to its end.
        """
        target, host, port = locate(url)
        merged = _HEADERS | {name.lower(): value for name, value in headers.items()}
        request = httpx.Request(method, target, headers=merged, content=content)
        proxy = (await self.route(url)).proxy
        context = await self.trust() if target.scheme == "https" else None

        origin = host, port
        pool = previous = self._pools.get(origin)
        if pool is None or pool.proxy != proxy or pool.context is not context:
            pool = self._pools[origin] = Pool(proxy, context)
        pool.running += 1
        try:
            if previous:
                await self._close_if_replaced(origin, previous)
            async with pool.send(request, port) as response:
                yield response
        except UnsentError as error:
            # The system's proxy may have moved, or the user may be about to install a missing authority.
            self.router.system.forget()
            if error.code is Code.CERTIFICATE_UNTRUSTED:
                self._trust = None
            raise
        finally:
            pool.running -= 1
            await self._close_if_replaced(origin, pool)

    async def aclose(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].aclose()
        await self.router.system.aclose()

    async def _close_if_replaced(self, origin: tuple[str, int], pool: Pool) -> None:
        # A stream that began on the old route finishes on it.
        if not pool.running and self._pools.get(origin) is not pool:
            await pool.aclose()


@lru_cache(maxsize=32)
def locate(url: str) -> tuple[httpx.URL, str, int]:
    """The parsed URL, with its host and port."""
    parsed = httpx.URL(url)
    return parsed, parsed.raw_host.decode(), parsed.port or (443 if parsed.scheme == "https" else 80)
