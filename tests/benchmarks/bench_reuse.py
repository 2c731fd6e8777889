"""A request made 30 s after the last: over TLS, through a proxy with a password, with a real keyring."""

import asyncio
import tempfile
import time
from contextlib import aclosing
from pathlib import Path
from unittest import mock

from siwc_desktop.core.accounts.keyring import Keyring
from siwc_desktop.core.home import Home
from siwc_desktop.simulator import Simulator
from tests.benchmarks.measure import Row
from tests.support.accounts import sign_in
from tests.support.keyrings import running_secret_service
from tests.support.proxies import HOST, Authority, HttpProxy
from tests.support.routing import draft_for, provider_for

PAUSE_SECONDS = 30


async def timed_turn(provider):
    start = time.perf_counter()
    await provider.probe(None)
    return (time.perf_counter() - start) * 1000


async def measure(home, service, proxy, authority):
    async with aclosing(provider_for(home, service)) as window:
        await window.save_route(test=False, draft=draft_for(proxy, authority, user="me", password="password"))
        await sign_in(window)
        await window.probe(None)

    with mock.patch.object(Keyring, "load", autospec=True, side_effect=Keyring.load) as key_reads:
        async with aclosing(provider_for(home, service)) as provider:
            first = await timed_turn(provider)
            assert key_reads.called, "the first request should have read the keyring"
            key_reads.reset_mock()
            service.clear_requests()
            connections = proxy.connections
            await asyncio.sleep(PAUSE_SECONDS)
            later = await timed_turn(provider)

    extras = {
        "new connections": proxy.connections - connections,
        "keyring reads": key_reads.call_count,
        "discovery, catalog or token requests": len(service.requests()) - len(service.requests("responses")),
    }
    return [
        Row(f"A request {PAUSE_SECONDS} s after the last", later, first, "the first one"),
        *(Row(f"… its {name}", count, unit="", under=1) for name, count in extras.items()),
    ]


def run():
    with tempfile.TemporaryDirectory() as folder, running_secret_service() as keyring:
        authority = Authority(Path(folder))
        with (
            mock.patch.dict("os.environ", keyring.env),
            Simulator(tls=authority.server_context(), host=HOST) as service,
            HttpProxy(("me", "password")) as proxy,
        ):
            yield from asyncio.run(measure(Home(Path(folder) / "home"), service, proxy, authority))
