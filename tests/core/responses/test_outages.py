import asyncio
import os
import socket
from contextlib import aclosing

import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.core.home import Endpoints
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.provider import Provider
from tests.core.responses.helpers import ask, failure, request, set_policy, user
from tests.support.accounts import expire_tokens, sign_in
from tests.support.routing import use_proxy
from tests.support.waiting import until


@pytest.fixture
async def provider(far_provider, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await sign_in(far_provider)
    await ask(far_provider)
    return far_provider


async def waiting(provider, proxy):
    """A request that has found the proxy down more than once."""
    proxy.hangs_up = True
    proxy.stop()
    proxy.start()
    tries, task = proxy.connections, asyncio.create_task(ask(provider))
    await until(lambda: task.done() or proxy.connections > tries + 1)
    assert not task.done(), task.exception()
    return task


async def test_a_due_token_waits_for_the_outage_too(provider, http_proxy, far_service):
    await expire_tokens(provider)
    task = await waiting(provider, http_proxy)
    http_proxy.hangs_up = False
    assert await task
    assert len(far_service.requests("refresh")) == 1


async def test_a_refused_upload_is_not_repeated_while_the_refresh_waits(provider, far_service, monkeypatch):
    refresh, outage = provider._parts.issuer.refresh, [UnsentError(Code.CONNECTION_FAILED, host="auth")] * 2

    async def refresh_after_an_outage(*arguments):
        if outage:
            raise outage.pop().replace(way=(await provider.route()).way, origin=far_service.url)
        return await refresh(*arguments)

    monkeypatch.setattr(provider._parts.issuer, "refresh", refresh_after_an_outage)
    far_service.expire_access_tokens()
    far_service.clear_requests()
    assert await ask(provider)
    assert [record.status for record in far_service.requests("responses")] == [401, 200]


async def test_cancelling_ends_the_wait(provider, http_proxy):
    task = await waiting(provider, http_proxy)
    task.cancel()
    await until(lambda: not provider._parts.inference.attempts)


async def test_the_wait_is_bounded(provider, http_proxy):
    await set_policy(provider, outageWaitMs=50)
    http_proxy.stop()
    assert (await failure(provider)).code == "PROXY_UNREACHABLE"


async def test_a_timeout_says_that_the_upload_had_not_finished(home, simulator):
    async with aclosing(Provider(home)) as provider:
        await sign_in(provider)
        await provider.catalog()
        await set_policy(provider, responseHeadersTimeoutMs=200)
    with socket.create_server(("127.0.0.1", 0)) as never_reads:
        api = f"http://127.0.0.1:{never_reads.getsockname()[1]}/v1"
        async with aclosing(Provider(home, endpoints=Endpoints(simulator.url, api))) as provider:
            error = await failure(provider, request(user(os.urandom(16 << 20).hex())))
    assert (error.deadline, "still being uploaded" in error.message) == (
        "SIWC_RESPONSE_HEADERS_TIMEOUT",
        True,
    )
