import asyncio
import time
from contextlib import aclosing

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks import orders
from siwc_desktop.core.tasks.orders import CONTINUE, Order
from siwc_desktop.core.usage.live import Host
from tests.support.waiting import until

WEB = Host("web", dsh_home="/dsh", orders=(CONTINUE,))


@pytest.fixture
async def bridges(home):
    async with aclosing(Provider(home)) as first, aclosing(Provider(home)) as second:
        for each in (first, second):
            each.announce_host(WEB)
        yield first, second


def order(**fields):
    return Order(CONTINUE, {"task": "a"}, "/dsh", "web", **fields)


async def takers(bridges):
    return [
        len(taken) for taken in await asyncio.gather(*(each.orders.take(each.process) for each in bridges))
    ]


async def test_one_bridge_takes_an_order_once_and_not_before_its_time(provider, bridges):
    await provider.orders.add([order(at=time.time() + 3600), order(at=time.time() - 1, owner="gone")])
    assert sorted(await takers(bridges)) == [0, 1]
    assert await takers(bridges) == [0, 0]


async def test_the_dsh_that_holds_the_session_gets_the_order_and_answers_it(provider, bridges):
    sending = asyncio.create_task(provider.orders.send([sent := order(owner=bridges[1].process.id)]))
    await until(provider.orders.read)
    assert await takers(bridges) == [0, 1]
    await bridges[1].orders.answer(sent, "session/not-found")
    assert (await sending, provider.orders.read()) == (["session/not-found"], ())


async def test_an_order_that_nobody_took_in_time_is_never_carried_out(provider, bridges, monkeypatch):
    monkeypatch.setattr(orders, "_ANSWER_SECONDS", 0.05)
    with pytest.raises(SiwcError, match="did not answer"):
        await provider.orders.send([order()])
    await provider.orders.add([order(until=time.time() - 1)])  # Its sender was killed.
    assert await takers(bridges) == [0, 0]
