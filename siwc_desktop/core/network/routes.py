"""Chooses the route of a request. Loopback is always direct, whatever is set."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from enum import StrEnum
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.proxies import Proxy, ProxyKind, is_bypassed, is_host, is_loopback
from siwc_desktop.core.network.system import SystemSetting, platform_source
from siwc_desktop.core.network.system_formats import from_environment
from siwc_desktop.core.settings import NetworkSettings, RouteMode

PasswordSource = Callable[[str], Awaitable[str | None]]


class Reason(StrEnum):
    LOOPBACK = "loopback"
    CHOSEN = "chosen"
    SYSTEM = "system"
    BYPASSED = "bypassed"


_DIRECT = {
    Reason.LOOPBACK: N_("Direct, because the destination is this computer"),
    Reason.CHOSEN: N_("Direct, with no proxy"),
    Reason.SYSTEM: N_("Direct, because the system has no proxy"),
    Reason.BYPASSED: N_("Direct, because the host is on the system's bypass list"),
}


class Route(NamedTuple):
    reason: Reason
    proxy: Proxy | None = None
    #: The variable or system that named the proxy.
    source: str = ""

    @property
    def way(self) -> str:
        """The same in every language, so that two processes can compare their routes."""
        return str(self.proxy or RouteMode.DIRECT)

    def describe(self) -> str:
        """Text for the user. It never holds credentials."""
        if self.proxy is None:
            return tr(_DIRECT[self.reason])
        if self.source:
            return tr("Through {proxy}, from {source}", proxy=self.proxy, source=self.source)
        return tr("Through {proxy}", proxy=self.proxy)


class Router:
    def __init__(self, proxy_password: PasswordSource) -> None:
        self.system = SystemSetting(platform_source())
        self._proxy_password = proxy_password
        self._password = ("", "")
        self._reading_password = asyncio.Lock()

    async def route(self, settings: NetworkSettings, host: str, port: int) -> Route:
        if is_loopback(host):
            return Route(Reason.LOOPBACK)
        if settings.route is RouteMode.DIRECT:
            return Route(Reason.CHOSEN)
        if settings.route is RouteMode.SYSTEM:
            return await self.system_route(host, port)
        if not (is_host(settings.proxy_host) and settings.proxy_port):
            raise UnsentError(Code.PROXY_INVALID, source="settings.json")
        password = await self._saved_password(settings.password_stamp) if settings.proxy_user else ""
        kind = ProxyKind(settings.route)
        proxy = Proxy(kind, settings.proxy_host, settings.proxy_port, settings.proxy_user, password)
        return Route(Reason.CHOSEN, proxy)

    async def system_route(self, host: str, port: int) -> Route:
        environment = from_environment(os.environ)
        if is_bypassed(host, port, environment.bypass):
            return Route(Reason.BYPASSED)
        system = environment if environment.proxy else await self.system.current()
        if system.proxy is None:
            # Going direct instead would send traffic where the user's script may not want it.
            if system.pac:
                raise UnsentError(Code.PROXY_PAC_UNSUPPORTED)
            return Route(Reason.SYSTEM)
        if is_bypassed(host, port, system.bypass) != system.only_listed:
            return Route(Reason.BYPASSED)
        return Route(Reason.SYSTEM, system.proxy, system.source)

    async def _saved_password(self, stamp: str) -> str:
        if not stamp:
            return ""
        async with self._reading_password:
            if self._password[0] != stamp:
                self._password = stamp, await self._proxy_password(stamp) or ""
            return self._password[1]


def shown_way(way: str) -> str:
    """A `Route.way`, which may be another process's, for use in a sentence."""
    return tr("direct") if way == RouteMode.DIRECT else way
