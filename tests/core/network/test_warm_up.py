import asyncio

import pytest

from siwc_desktop.base import watch
from siwc_desktop.core.network import transport
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.simulator import Fault, Gate
from tests.core.responses.helpers import ask, request
from tests.support.accounts import expire_tokens, sign_in
from tests.support.routing import provider_for, use_proxy
from tests.support.waiting import until


@pytest.fixture
async def cold(far_provider, far_service, proxy, home):
    """A new process on a signed-in account."""
    await use_proxy(far_provider, proxy)
    await sign_in(far_provider)
    await far_provider.catalog()
    await far_provider.aclose()
    await until(lambda: not proxy.open_connections)
    far_service.clear_requests()
    proxy.tunnels.clear()
    provider = provider_for(home, far_service)
    yield provider
    await provider.aclose()


@pytest.mark.parametrize("mode", TransportMode)
async def test_the_first_request_finds_a_ready_connection(cold, far_service, proxy, mode):
    await cold.set_transport(mode)
    await cold.warm_up()
    assert (len(proxy.tunnels), far_service.requests(), "vault" in vars(cold)) == (1, [], False)
    for _ in range(2):
        await ask(cold, request(sessionId="s"))
        await until(lambda: not cold.inference.attempts)
    assert len(proxy.tunnels) == 1


async def test_requests_that_come_while_it_connects(cold, proxy):
    warming = asyncio.create_task(cold.warm_up())
    await until(lambda: proxy.open_connections)
    await asyncio.gather(warming, ask(cold), ask(cold))
    assert len(proxy.tunnels) <= 2


async def test_a_connection_that_was_closed_is_not_used(cold, proxy):
    await cold.warm_up()
    proxy.stop()
    proxy.start()
    [kept] = cold.network._current.values()
    await until(kept._spare._task.done)
    assert await ask(cold)


async def test_an_unused_connection_is_closed(cold, proxy, far_service, monkeypatch):
    monkeypatch.setattr(transport, "IDLE_SECONDS", 0.01)
    await cold.warm_up()
    await until(lambda: not proxy.open_connections)
    assert (len(proxy.tunnels), far_service.requests()) == (1, [])


async def test_cancelling_the_first_request_closes_it(cold, proxy, far_service):
    await cold.warm_up()
    far_service.fail("responses", Fault(hold=(gate := Gate())))
    task = asyncio.create_task(ask(cold))
    await until(gate.reached.is_set)
    task.cancel()
    await until(lambda: not proxy.open_connections)


async def test_a_failure_is_left_to_the_first_request(cold, proxy):
    proxy.stop()
    await cold.warm_up()
    proxy.start()
    assert await ask(cold)


async def test_nothing_happens_when_signed_out(far_provider, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await far_provider.warm_up()
    assert http_proxy.connections == 0


async def test_an_idle_process_makes_no_request_though_its_token_runs_out(cold, far_service, monkeypatch):
    polls = []
    monkeypatch.setattr(watch, "_INTERVAL_SECONDS", 0.005)
    monkeypatch.setattr(cold.watch, "_sources", (*cold.watch._sources, lambda: polls.append(None)))
    cold.subscribe(lambda: None)
    await cold.warm_up()
    await ask(cold)
    far_service.clear_requests()
    await expire_tokens(cold)
    goal = len(polls) + 20
    await until(lambda: len(polls) >= goal)
    assert far_service.requests() == []
    await ask(cold)
    assert len(far_service.requests("refresh")) == 1
