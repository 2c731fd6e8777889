"""Proxies that restart, and kept connections that die."""

import asyncio
import socket
import time
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from siwc_desktop.core.network import outages, transport
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import read_body
from siwc_desktop.core.settings import RouteMode
from siwc_desktop.diagnostics.acceptance import probe
from siwc_desktop.simulator import Fault, Gate, Pause, Reply, Simulator, Text, approve
from tests.support.accounts import sign_in
from tests.support.failures import fails
from tests.support.proxies import HOST, SocksProxy
from tests.support.routing import change_network, closed_port, fetch, use_proxy
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(outages, "FIRST_PAUSE_SECONDS", 0.005)
    monkeypatch.setattr(outages, "LONGEST_PAUSE_SECONDS", 0.02)


@pytest.fixture
def other_service(authority):
    with Simulator(tls=authority.server_context(), host=HOST) as running:
        yield running


class Waiting:
    """Runs `operation` under `wait_out_outage`, and counts its tries."""

    def __init__(self, provider, operation=None, seconds=60):
        self.tries, self.waits = 0, []
        self._operation = operation or (lambda: fetch(provider))
        self.task = asyncio.ensure_future(
            provider._parts.network.wait_out_outage(self._try, seconds, self.waits.append)
        )

    async def _try(self):
        self.tries += 1
        return await self._operation()

    async def more_tries(self):
        goal = self.tries + 3
        await until(lambda: self.tries >= goal or self.task.done())
        assert not self.task.done(), self.task


async def work_then_stop(provider, proxy):
    await use_proxy(provider, proxy)
    await fetch(provider)
    proxy.stop()


async def test_a_request_waits_for_a_restarting_proxy_and_is_sent_once(far_provider, far_service, proxy):
    events = []

    async def post():
        hooks = {"on_send": lambda: events.append("send"), "on_sent": lambda: events.append("sent")}
        async with far_provider._parts.network.request(
            "POST", far_service.url, headers={}, content=b"{}", **hooks
        ):
            events.append("headers")

    await work_then_stop(far_provider, proxy)
    far_service.clear_requests()
    waiting = Waiting(far_provider, post)
    await waiting.more_tries()
    assert events == []
    proxy.start()
    await waiting.task
    assert events == ["send", "sent", "headers"]
    assert [error.code for error in waiting.waits] == ["PROXY_UNREACHABLE"]
    assert len(far_service.requests()) == 1


async def test_a_proxy_that_accepts_but_cannot_carry_is_waited_for(far_provider, proxy):
    await use_proxy(far_provider, proxy)
    await fetch(far_provider)
    far_provider._parts.network.discard_idle()
    proxy.refusal = proxy.UNREACHABLE
    waiting = Waiting(far_provider)
    await waiting.more_tries()
    for refusal in (proxy.OPENED, b""):
        proxy.refusal = refusal
        await waiting.more_tries()
    proxy.hangs_up = True
    await waiting.more_tries()
    proxy.refusal, proxy.hangs_up = None, False
    assert (await waiting.task).status_code == 200
    await until(lambda: proxy.open_connections == 1)


async def test_a_direct_route_waits_for_its_name_lookup(far_provider, dns):
    dns[HOST] = "127.0.0.1"
    await fetch(far_provider)
    far_provider._parts.network.discard_idle()
    del dns[HOST]
    waiting = Waiting(far_provider)
    await waiting.more_tries()
    dns[HOST] = "127.0.0.1"
    assert (await waiting.task).status_code == 200
    assert waiting.waits[0].code == "DNS_FAILED"


async def test_a_route_that_never_worked_fails_at_once(far_provider, proxy):
    await work_then_stop(far_provider, proxy)
    await change_network(far_provider, proxy_port=closed_port())
    waiting = Waiting(far_provider)
    with fails("PROXY_UNREACHABLE"):
        await waiting.task
    assert (waiting.tries, waiting.waits) == (1, [])


async def test_a_refusal_or_a_request_that_may_have_been_sent_is_not_repeated(
    far_provider, far_service, proxy
):
    await use_proxy(far_provider, proxy)
    await fetch(far_provider)
    far_service.fail("discovery", Fault(drop=True))
    for code, refusal in (("CONNECTION_LOST", None), ("PROXY_FORBIDDEN", proxy.FORBIDDEN)):
        proxy.refusal = refusal
        waiting = Waiting(far_provider)
        with fails(code):
            await waiting.task
        assert (waiting.tries, waiting.waits) == (1, [])


@pytest.mark.parametrize("seconds", [0, 0.2])
async def test_the_wait_ends_with_the_last_error(far_provider, http_proxy, seconds):
    await work_then_stop(far_provider, http_proxy)
    waiting = Waiting(far_provider, seconds=seconds)
    with fails("PROXY_UNREACHABLE") as caught:
        await waiting.task
    assert not caught.value.maybe_sent
    assert (waiting.tries > 1, len(waiting.waits)) == ((True, 1) if seconds else (False, 0))


async def test_a_cancel_ends_the_wait(far_provider, http_proxy, monkeypatch):
    monkeypatch.setattr(outages, "FIRST_PAUSE_SECONDS", 3600)
    await work_then_stop(far_provider, http_proxy)
    waiting = Waiting(far_provider, seconds=3600)
    await until(lambda: waiting.waits)
    waiting.task.cancel()
    await asyncio.sleep(0)
    assert waiting.task.cancelled()


async def test_each_try_takes_the_route_that_is_set_now(far_provider, http_proxy):
    await work_then_stop(far_provider, http_proxy)
    waiting = Waiting(far_provider)
    await waiting.more_tries()
    await change_network(far_provider, route=RouteMode.DIRECT)
    await waiting.more_tries()
    with SocksProxy() as other:
        await use_proxy(far_provider, other)
        assert (await waiting.task).status_code == 200
        assert len(other.tunnels) == 1


async def test_it_waits_for_a_system_proxy_that_was_turned_off_before_the_request(
    far_provider, http_proxy, monkeypatch
):
    await change_network(far_provider, route=RouteMode.SYSTEM)
    monkeypatch.setenv("https_proxy", http_proxy.url)
    await fetch(far_provider)
    monkeypatch.delenv("https_proxy")
    far_provider._parts.network.router.system.forget()
    waiting = Waiting(far_provider)
    await waiting.more_tries()
    monkeypatch.setenv("https_proxy", http_proxy.url)
    assert (await waiting.task).status_code == 200
    assert waiting.waits[0].code == "DNS_FAILED"


async def test_an_untried_host_waits_while_the_host_that_worked_is_down_too(
    far_provider, other_service, proxy
):
    await work_then_stop(far_provider, proxy)
    proxy.refusal = proxy.UNREACHABLE
    proxy.start()
    waiting = Waiting(far_provider, lambda: fetch(far_provider, url=other_service.url))
    await waiting.more_tries()
    proxy.refusal = None
    await waiting.task
    assert len(other_service.requests()) == 1


async def test_an_untried_host_that_alone_is_unreachable_is_not_waited_for(far_provider, far_service, proxy):
    await use_proxy(far_provider, proxy)
    await fetch(far_provider)
    url = f"https://{HOST}:{closed_port()}"
    waiting = Waiting(far_provider, lambda: fetch(far_provider, url=url))
    with fails("PROXY_TUNNEL_FAILED"):
        await waiting.task
    assert (waiting.tries, waiting.waits, len(far_service.requests())) == (2, [], 1)


async def test_a_refresh_and_a_catalog_fetch_can_wait(far_provider, far_service, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await sign_in(far_provider)
    old = await far_provider._parts.sessions.access()
    for operation in (
        lambda: far_provider._parts.sessions.access(rejected=old),
        far_provider._parts.catalogs.refresh,
    ):
        http_proxy.stop()
        waiting = Waiting(far_provider, operation)
        await waiting.more_tries()
        http_proxy.start()
        await waiting.task
    assert (await far_provider._parts.sessions.access()).token != old.token
    assert len(far_service.requests("refresh")) == 1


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
    running = asyncio.ensure_future(probe(far_provider, None, begun.append))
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
