from contextlib import suppress

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.observer import Stage
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.simulator import Event, Reply, Usage, faults
from tests.core.responses.helpers import request

SENT = [Stage.PREPARING, Stage.UPLOADING, Stage.WAITING_FOR_REPLY]


@pytest.fixture(autouse=True, params=TransportMode)
async def _transport(request, signed_in):
    await signed_in.set_transport(request.param)


class Seen:
    def __init__(self):
        self.stages, self.accounts, self.usages = [], [], []
        self.stage, self.account, self.usage = self.stages.append, self.accounts.append, self.usages.append


async def observe(provider, seen=None):
    seen = seen or Seen()
    with suppress(SiwcError):
        async for _ in provider.inference.stream(request(sessionId="s"), seen):
            pass
    return seen


async def test_a_reply_passes_through_each_stage(signed_in, simulator):
    simulator.script(Reply("Hi", usage=Usage(30, 7, 10)))
    seen = await observe(signed_in)
    assert seen.stages == [*SENT, Stage.STREAMING]
    assert seen.accounts == [signed_in.accounts.read().active_id]
    assert [(each.all_input_tokens, each.output_tokens) for each in seen.usages] == [(30, 7)]


async def test_a_request_that_is_sent_again_goes_back_to_preparing(signed_in, simulator):
    simulator.fail("responses", faults.api_error(401, "token_expired"))
    assert (await observe(signed_in)).stages == [*SENT, *SENT, Stage.STREAMING]


async def test_a_refusal_never_streams(signed_in, simulator):
    simulator.fail("responses", faults.usage_limit())
    seen = await observe(signed_in)
    assert (seen.stages, seen.usages) == (SENT, [])


async def test_a_failed_reply_reports_its_usage(signed_in, simulator):
    response = {"status": "failed", "usage": {"input_tokens": 5, "output_tokens": 2}}
    simulator.script(Reply(Event({"type": "response.failed", "response": response})))
    assert [each.total_tokens for each in (await observe(signed_in)).usages] == [7]
