import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.diagnostics.transports import Comparison, Result, compare, plan_comparison
from siwc_desktop.simulator import Fault, faults
from tests.support.waiting import until


@pytest.mark.parametrize("saved", TransportMode)
async def test_it_sends_what_it_states_on_each_transport(signed_in, simulator, saved):
    await signed_in.set_transport(saved)
    plan = await plan_comparison(signed_in, None)
    assert ("10 small requests" in plan.describe(), simulator.requests("responses")) == (True, [])
    comparison = await compare(signed_in, plan)
    records = simulator.requests("responses")
    assert "".join("w" if record.message else "h" for record in records) == "whhwwhhwwh"
    assert sum("previous_response_id" in (record.message or ()) for record in records) == 4
    assert min(record.usage["input_tokens"] for record in records) > 1024
    assert [(each.replies, each.cache_hits) for each in comparison.results.values()] == [(4, 4)] * 2
    assert signed_in.read_settings().network.transport is saved
    await until(lambda: simulator.requests("socket")[0].finished)


@pytest.mark.parametrize(
    ("endpoint", "fault", "code", "requests"),
    [
        ("socket", Fault(426), "CONNECTION_FAILED", 0),
        ("responses", faults.usage_limit(), "USAGE_LIMIT_REACHED", 1),
    ],
)
async def test_a_failure_ends_it_with_no_fallback(signed_in, simulator, endpoint, fault, code, requests):
    simulator.fail(endpoint, fault)
    with pytest.raises(SiwcError, match=code):
        await compare(signed_in, await plan_comparison(signed_in, None))
    assert len(simulator.requests("responses")) == requests


@pytest.mark.parametrize(
    ("http", "websocket", "best"),
    [
        ((2300, 90), (1500, 90), "websocket"),
        ((1500, 90), (2300, 95), "http"),
        ((2300, 90), (1500, 10), "http"),
        ((2300, 90), (2200, 90), None),
        ((9, 90), (3, 90), None),
    ],
)
def test_the_recommendation(http, websocket, best):
    results = [Result(milliseconds, 4, 4, 100, cached) for milliseconds, cached in (http, websocket)]
    assert Comparison(dict(zip(TransportMode, results, strict=True)), 0).recommended == best
