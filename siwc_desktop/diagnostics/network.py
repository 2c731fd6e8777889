"""The checks of the route to OpenAI, one for each layer."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from ipaddress import ip_address, ip_network

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.identity import CLOCK_LEEWAY_SECONDS
from siwc_desktop.core.connectivity import ask_api_host, ask_auth_host
from siwc_desktop.core.network.client import Network, locate
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.proxies import is_loopback
from siwc_desktop.core.network.replies import http_time
from siwc_desktop.core.network.trace import STEP_SECONDS, Step
from siwc_desktop.core.provider import Provider
from siwc_desktop.diagnostics.findings import Finding, passed, skipped, warning, worst

# Proxies in TUN mode answer every lookup from this range, then carry the connection themselves.
_FAKE_IP = ip_network("198.18.0.0/15")


class ConnectionChecks:
    def __init__(self, provider: Provider, network: Network) -> None:
        self._provider = provider
        self._network = network
        self._issuer, self._api = provider.endpoints

    async def proxy(self) -> Finding:
        return await self._for_both_hosts(self._tunnel)

    async def dns(self) -> Finding:
        return await self._for_both_hosts(self._look_up)

    async def tls(self) -> Finding:
        await self._network.trust()
        return await self._for_both_hosts(self._tls_handshake)

    async def auth_host(self) -> Finding:
        response = await ask_auth_host(self._network, self._issuer)
        return passed(tr("{host} answers.", host=response.url.host))

    async def api_host(self) -> Finding:
        response = await ask_api_host(self._network, self._api)
        return passed(tr("{host} answers.", host=response.url.host))

    async def clock(self) -> Finding:
        try:
            response = await ask_auth_host(self._network, self._issuer)
            server_time = http_time(response.headers.get("date", ""))
        except SiwcError:  # The sign-in host's own check reports it.
            server_time = None
        if server_time is None:
            return skipped(tr("The sign-in host did not report its time."))
        skew = self._provider.clock() - server_time
        if abs(skew) <= CLOCK_LEEWAY_SECONDS:
            return passed(tr("This computer's clock agrees with OpenAI's."))
        fix = tr("Set the date and time, or let the system set them automatically.")
        if skew > 0:
            return warning(
                Code.CLOCK_WRONG,
                tr("This computer's clock is {seconds:,.0f} seconds ahead.", seconds=skew),
                fix,
            )
        raise SiwcError(
            Code.CLOCK_WRONG,
            tr("This computer's clock is {seconds:,.0f} seconds behind.", seconds=-skew),
            fix,
        )

    async def _for_both_hosts(self, check: Callable[[str], Awaitable[Finding]]) -> Finding:
        async def finding(url: str) -> Finding:
            try:
                return await check(url)
            except SiwcError as error:
                return Finding.of(error)

        return worst(await asyncio.gather(finding(self._api), finding(self._issuer)))

    async def _tunnel(self, url: str) -> Finding:
        route = await self._network.route(url)
        if route.proxy:
            probe = await self._network.probe(url)
            if probe.error and probe.step is not Step.TLS:
                raise probe.error
        return passed(route.describe())

    async def _look_up(self, url: str) -> Finding:
        _, host, port = locate(url)
        if is_loopback(host):
            return skipped(tr("The sandbox is on this computer, so there is no name to look up."))
        if (await self._network.route(url)).proxy:
            return skipped(tr("The proxy looks the names up."))
        try:
            async with asyncio.timeout(STEP_SECONDS):
                found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError:
            raise UnsentError(Code.DNS_FAILED, host=host) from None
        return judge_addresses(host, [str(entry[4][0]) for entry in found])

    async def _tls_handshake(self, url: str) -> Finding:
        if locate(url)[0].scheme != "https":
            return skipped(tr("The sandbox is on this computer, and uses no TLS."))
        probe = await self._network.probe(url)
        if probe.error is None:
            return passed(tr("The certificates are trusted ({version}).", version=probe.tls_version))
        if probe.step is Step.TLS:
            raise probe.error
        return skipped(tr("TLS was not checked, because no connection could be made."))


def judge_addresses(host: str, found: Sequence[str]) -> Finding:
    """Only a hint: a server is trusted for its certificate, not for its address."""
    addresses = [ip_address(each) for each in found]
    if any(each in _FAKE_IP for each in addresses):
        return passed(
            tr("Names resolve to 198.18.0.0/15, so a proxy in TUN mode is running. This is not a problem.")
        )
    if all(each.is_loopback or each.is_unspecified for each in addresses):
        return warning(Code.DNS_BLOCKED, host=host)
    return passed(tr("The names of both hosts resolve."))
