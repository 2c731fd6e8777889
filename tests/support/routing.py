"""Fixtures for a provider whose service can be reached only through a proxy. Import them into a conftest."""

import socket
import sys

import pytest
from msgspec.structs import replace

from siwc_desktop.core.home import Endpoints
from siwc_desktop.core.network.draft import RouteDraft
from siwc_desktop.core.network.replies import read_body
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import RouteMode
from siwc_desktop.simulator import Simulator
from tests.support.proxies import HOST, Authority, HttpProxy, SocksProxy

__all__ = ["authority", "dns", "far_provider", "far_service", "http_proxy", "proxy"]


@pytest.fixture
def dns(monkeypatch):
    """A resolver that asks nobody, on a machine with no desktop. Add a name's address to it."""
    answers = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1"}

    def getaddrinfo(host, port, *_, **__):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in answers:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (answers[name], port or 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.delenv("XDG_CURRENT_DESKTOP", raising=False)
    if sys.platform != "linux":
        monkeypatch.setattr("siwc_desktop.core.network.routes.platform_source", lambda: None)
    return answers


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def far_service(authority):
    with Simulator(tls=authority.server_context(), host=HOST) as running:
        yield running


@pytest.fixture
async def far_provider(home, far_service, authority, dns):
    """It trusts the service's CA, and is on the system route."""
    provider = provider_for(home, far_service)
    await change_network(provider, ca_file=str(authority.path))
    yield provider
    await provider.aclose()


@pytest.fixture(params=[HttpProxy, SocksProxy], ids=["http", "socks5"])
def proxy(request):
    with request.param() as running:
        yield running


@pytest.fixture
def http_proxy():
    with HttpProxy() as running:
        yield running


def provider_for(home, service, **options):
    return Provider(home, endpoints=Endpoints(service.url, f"{service.url}/v1"), **options)


async def change_network(provider, **changes):
    await provider._parts.settings.update(lambda old: replace(old, network=replace(old.network, **changes)))


async def use_proxy(provider, proxy):
    await change_network(
        provider, route=RouteMode(proxy.scheme), proxy_host="127.0.0.1", proxy_port=proxy.port
    )


def draft_for(proxy, authority, **fields):
    return RouteDraft(
        RouteMode(proxy.scheme), "127.0.0.1", str(proxy.port), ca_file=str(authority.path), **fields
    )


async def fetch(provider, limit=1 << 20, url=None):
    url = url or f"{provider.endpoints.issuer}/.well-known/openid-configuration"
    async with provider._parts.network.request("GET", url, headers={}) as response:
        await read_body(response, limit)
    return response


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
