"""Proxies that restart, and kept connections that die."""

import asyncio
import socket
import time
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.network import transport
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import read_body
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import RouteMode
from siwc_desktop.simulator import Fault, Gate, Pause, Reply, Simulator, Text, approve
from tests.support.accounts import sign_in
from tests.support.failures import fails
from tests.support.proxies import HOST
from tests.support.routing import change_network, closed_port, fetch, use_proxy
from tests.support.waiting import until


@pytest.fixture
def other_service(authority):
    with Simulator(tls=authority.server_context(), host=HOST) as running:
        yield running


async def failure_of(operation):
    with pytest.raises(SiwcError) as raised:
        await operation
    return raised.value.code, raised.value.is_outage


async def work_then_stop(provider, proxy):
    await use_proxy(provider, proxy)
    await fetch(provider)
    proxy.stop()


async def test_a_restarting_proxy_is_an_outage_and_nothing_is_sent(far_provider, far_service, proxy):
    events = []

    async def post():
        hooks = {"on_send": lambda: events.append("send"), "on_sent": lambda: events.append("sent")}
        async with far_provider._parts.network.request(
            "POST", far_service.url, headers={}, content=b"{}", **hooks
        ):
            events.append("headers")

    await work_then_stop(far_provider, proxy)
    far_service.clear_requests()
    assert (await failure_of(post()), events) == (("PROXY_UNREACHABLE", True), [])
    proxy.start()
    await post()
    assert (events, len(far_service.requests())) == (["send", "sent", "headers"], 1)


async def test_so_is_a_proxy_that_accepts_but_cannot_carry(far_provider, proxy):
    await use_proxy(far_provider, proxy)
    await fetch(far_provider)
    far_provider._parts.network.discard_idle()
    for behaviour in (
        (proxy.UNREACHABLE, False),
        (proxy.OPENED, False),
        (b"", False),
        (b"", True),
    ):
        proxy.refusal, proxy.hangs_up = behaviour
        assert (await failure_of(fetch(far_provider)))[1]
    proxy.refusal, proxy.hangs_up = None, False
    assert (await fetch(far_provider)).status_code == 200
    await until(lambda: proxy.open_connections == 1)


async def test_so_is_a_failed_name_lookup_on_a_direct_route(far_provider, dns):
    dns[HOST] = "127.0.0.1"
    await fetch(far_provider)
    far_provider._parts.network.discard_idle()
    del dns[HOST]
    assert await failure_of(fetch(far_provider)) == ("DNS_FAILED", True)


async def test_so_is_a_system_proxy_that_was_turned_off(far_provider, http_proxy, monkeypatch):
    await change_network(far_provider, route=RouteMode.SYSTEM)
    monkeypatch.setenv("https_proxy", http_proxy.url)
    await fetch(far_provider)
    monkeypatch.delenv("https_proxy")
    far_provider._parts.network.router.system.forget()
    assert await failure_of(fetch(far_provider)) == ("DNS_FAILED", True)


async def test_so_is_a_refresh_or_a_catalog_fetch_that_cannot_be_sent(far_provider, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await sign_in(far_provider)
    parts = far_provider._parts
    old = await parts.sessions.access()
    http_proxy.stop()
    for operation in (parts.catalogs.refresh, lambda: parts.sessions.access(rejected=old)):
        assert await failure_of(operation()) == ("PROXY_UNREACHABLE", True)


async def test_a_route_that_never_worked_is_a_wrong_setting(far_provider, proxy):
    await work_then_stop(far_provider, proxy)
    await change_network(far_provider, proxy_port=closed_port())
    assert await failure_of(fetch(far_provider)) == ("PROXY_UNREACHABLE", False)


async def test_a_route_that_worked_for_an_earlier_process_counts(far_provider, http_proxy):
    await work_then_stop(far_provider, http_proxy)
    await far_provider.aclose()
    async with aclosing(Provider(far_provider.home, endpoints=far_provider.endpoints)) as later:
        assert await failure_of(fetch(later)) == ("PROXY_UNREACHABLE", True)


async def test_a_refusal_or_a_request_that_may_have_been_sent_is_no_outage(far_provider, far_service, proxy):
    await use_proxy(far_provider, proxy)
    await fetch(far_provider)
    far_service.fail("discovery", Fault(drop=True))
    for code, refusal in (("CONNECTION_LOST", None), ("PROXY_FORBIDDEN", proxy.FORBIDDEN)):
        proxy.refusal = refusal
        assert await failure_of(fetch(far_provider)) == (code, False)


async def test_an_upload_is_not_finished_while_the_server_does_not_read(provider):
    events = []

    async def post(url):
        hooks = {"on_send": lambda: events.append("send"), "on_sent": lambda: events.append("sent")}
        async with provider._parts.network.request("POST", url, headers={}, content=bytes(32 << 20), **hooks):
            pass

    loop = asyncio.get_running_loop()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        running = asyncio.ensure_future(post(f"http://127.0.0.1:{listener.getsockname()[1]}"))
        server, _ = await loop.sock_accept(listener)
        with server:
            received = 0
            while received < 32 << 20:
                received += len(await loop.sock_recv(server, 1 << 20))
                assert events == ["send"] or received > 8 << 20
            await until(lambda: events == ["send", "sent"])
            await loop.sock_sendall(server, b"HTTP/1.1 204 No Content\r\n\r\n")
            await running


async def keep_connections(provider, service, count):
    service.clear_requests()
    service.fail("other", Fault(200, hold=(gate := Gate())), times=count)
    running = asyncio.gather(*(fetch(provider, url=service.url) for _ in range(count)))
    await until(lambda: len(service.requests()) == count)
    gate.release()
    await running


@pytest.mark.parametrize("fault", [Fault(drop=True), Fault(drop_mid_body=True)], ids=["headers", "body"])
async def test_one_broken_kept_connection_discards_those_to_every_host(
    far_provider, far_service, other_service, http_proxy, fault
):
    await use_proxy(far_provider, http_proxy)
    await keep_connections(far_provider, far_service, 3)
    await keep_connections(far_provider, other_service, 2)
    assert http_proxy.open_connections == 5
    far_service.fail("discovery", fault)
    with fails("CONNECTION_LOST"):
        await fetch(far_provider)
    await until(lambda: not http_proxy.open_connections)


async def test_after_a_silent_drop_only_one_request_is_lost(far_provider, far_service, proxy):
    await use_proxy(far_provider, proxy)
    await keep_connections(far_provider, far_service, 6)
    far_service.clear_requests()
    proxy.drop_silently()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(fetch(far_provider), 0.3)
    await until(lambda: not proxy.open_connections)
    assert (await fetch(far_provider)).status_code == 200
    assert len(far_service.requests()) == 1


@pytest.mark.parametrize(("jump", "tunnels"), [(0, 1), (600, 2), (-600, 2)])
async def test_a_jump_of_the_clock_discards_the_kept_connections(far_provider, http_proxy, jump, tunnels):
    await use_proxy(far_provider, http_proxy)
    settings, ahead = far_provider.current_settings().network, 0
    async with aclosing(Network(lambda: settings, None, lambda: time.time() + ahead)) as network:
        sleeper = SimpleNamespace(_parts=SimpleNamespace(network=network), endpoints=far_provider.endpoints)
        await fetch(sleeper)
        ahead = jump
        await fetch(sleeper)
        await fetch(sleeper)
    assert len(http_proxy.tunnels) == tunnels


async def test_an_old_connection_is_not_used(far_provider, http_proxy, monkeypatch):
    monkeypatch.setattr(transport, "IDLE_SECONDS", 0)
    await use_proxy(far_provider, http_proxy)
    await fetch(far_provider)
    await fetch(far_provider)
    assert len(http_proxy.tunnels) == 2


async def test_discarding_spares_a_running_stream(far_provider, far_service, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await sign_in(far_provider)
    far_service.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo"])))
    begun = []
    running = asyncio.ensure_future(far_provider.probe(None, begun.append))
    await until(lambda: begun)
    await fetch(far_provider)
    tunnels = len(http_proxy.tunnels)
    far_provider._parts.network.discard_idle()
    await fetch(far_provider)
    assert len(http_proxy.tunnels) == tunnels + 1
    gate.release()
    assert (await running).text == "Hello"
    await until(lambda: http_proxy.open_connections == 1)


async def test_leaving_a_reply_early_keeps_the_other_connections(far_provider, far_service, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await keep_connections(far_provider, far_service, 2)
    far_service.fail("other", Fault(200, bytes(1 << 20)))
    async with far_provider._parts.network.request("GET", far_service.url, headers={}) as response:
        with fails("RESPONSE_TOO_LARGE"):
            await read_body(response, 1)
    await fetch(far_provider)
    assert len(http_proxy.tunnels) == 2


async def test_a_sign_in_survives_a_network_change_while_the_user_is_in_the_browser(far_provider, proxy):
    def browser(url):
        proxy.drop_silently()
        approve(url)

    await use_proxy(far_provider, proxy)
    assert (await sign_in(far_provider, browser)).status == "signed-in"
