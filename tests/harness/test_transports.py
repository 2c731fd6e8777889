"""Both transports on the real DSH, through TLS and a real proxy."""

import pytest

from siwc_desktop.simulator import Drop, Reasoning, Reply, Text, ToolCall, faults
from tests.support import mcp_shop
from tests.support.far_world import far_world
from tests.support.hosts import SdkHost, has_left
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-transports")


def test_a_session_moves_between_the_transports_and_dsh_exits():
    with far_world() as world:
        service, log = world.simulator, world.dsh.project / "calls.jsonl"
        world.siwc("network", "set", "--transport", "websocket")

        def sent():
            steps = [record for record in service.requests("responses") if record.body.get("tools")]
            service.clear_requests()
            return [record.message and "previous_response_id" in record.message for record in steps], steps

        with SdkHost(world.dsh, [*world.rows, *mcp_shop.rows(log)]) as host:
            session = host.session()
            calls = [ToolCall("mcp__shop__record", {"task": "a", "step": step}) for step in (1, 2)]
            service.script(Reply(Reasoning("Plan", "Act"), Text("On it.", "commentary"), *calls), "Recorded.")
            assert session.run("Record it. " + "Some detail. " * 3000).text == "Recorded."
            assert session.run("Thanks.").text
            assert sent()[0] == [False, True, True]
            assert len(mcp_shop.calls(log)) == 2

            service.fail("responses", faults.api_error(400, "previous_response_not_found"))
            turn = session.run("Again.")
            assert (turn.outcome, turn.data("llm/retry"), sent()[0]) == ("completed", [], [True, False])

            service.fail("responses", faults.usage_limit())
            assert (session.run("More.").outcome, sent()[0]) == ("USAGE_LIMIT_REACHED", [True])

            service.script(*[Reply("Cut", Drop())] * 3, "Whole.")
            assert (host.session().run("Break.").text, sent()[0]) == ("Whole.", [False, False, False, None])

            world.siwc("network", "set", "--transport", "http")
            assert session.run("Over HTTP.").text
            kinds, [record] = sent()
            assert (kinds, record.headers["Content-Encoding"]) == ([None], "zstd")

            world.siwc("network", "set", "--transport", "websocket")
            assert session.run("And back.").text
            [handshake], bridge = service.requests("socket"), host.bridge()
            assert not handshake.finished
            world.proxy.drop_silently()
        until_blocking(lambda: has_left(bridge))
