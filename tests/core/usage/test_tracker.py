from contextlib import suppress

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.core.usage.live import Host, Stage
from siwc_desktop.core.usage.periods import Period
from siwc_desktop.core.usage.reports import Totals
from siwc_desktop.core.usage.tracker import Tracked
from siwc_desktop.simulator import Event, Reply, Usage, faults
from tests.core.responses.helpers import ask, request

SENT = [Stage.PREPARING, Stage.UPLOADING, Stage.WAITING_FOR_REPLY]
STEP = request(sessionId="s")


@pytest.fixture
async def bridge(signed_in):
    signed_in.tracker.serve(Host("web"))
    return signed_in


async def overview(provider):
    await provider.tracker.writer.flush()
    return await provider.usage_overview()


async def total(provider):
    return (await overview(provider)).periods[Period.FIVE_HOURS].total


def shown(provider):
    return [each for process in provider.running() for each in process.requests]


def overloaded(simulator, times=1, **options):
    simulator.fail("responses", faults.api_error(503, None, **options), times=times)


@pytest.mark.parametrize("transport", TransportMode)
async def test_each_stage_shows_and_each_send_counts(bridge, simulator, monkeypatch, transport):
    async def stages():
        seen[:] = [Stage.PREPARING]
        with suppress(SiwcError):
            await ask(bridge, STEP)
        return seen

    def enter(tracked, stage, enter=Tracked.enter):
        enter(tracked, stage)
        seen.extend(each.stage for each in shown(bridge) if each.stage is not seen[-1])

    seen = []
    monkeypatch.setattr(Tracked, "enter", enter)
    await bridge.set_transport(transport)
    simulator.script(Reply("Hi", usage=Usage(30, 7, 10)), Reply("Hi", usage=Usage(4, 1, 0)))
    assert await stages() == [*SENT, Stage.STREAMING]
    simulator.fail("responses", faults.api_error(401, "token_expired"))
    assert await stages() == [*SENT, *SENT, Stage.STREAMING]
    response = {"status": "failed", "usage": {"input_tokens": 5, "output_tokens": 2}}
    simulator.script(Reply(Event({"type": "response.failed", "response": response})))
    await stages()
    simulator.fail("responses", faults.usage_limit())
    assert await stages() == SENT
    assert shown(bridge) == []
    assert await total(bridge) == Totals(5, 2, 0, 39, 10, 10)
