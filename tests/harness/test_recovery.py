"""Faults that may pass, on the real DSH, through TLS and a real proxy. The task finishes by itself."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from siwc_desktop.core.responses.request.omissions import Reason
from siwc_desktop.simulator import (
    ACCOUNTS,
    Completed,
    Eof,
    Failed,
    Fault,
    Gate,
    Incomplete,
    Pause,
    Reasoning,
    Reply,
    Text,
    ToolCall,
    faults,
)
from tests.support import mcp_shop
from tests.support.far_world import far_world
from tests.support.hosts import SdkHost, set_policy
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-recovery")

RECORD = ToolCall("mcp__shop__record", {"task": "a", "step": 1})


@pytest.fixture(scope="module")
def world():
    with far_world() as world:
        yield world


@pytest.fixture(scope="module")
def log(world):
    return world.dsh.project / "calls.jsonl"


@pytest.fixture(scope="module")
def host(world, log):
    with SdkHost(world.dsh, [*world.rows, *mcp_shop.rows(log, odd_schemas=True)]) as host:
        assert host.session().run("Warm up.").text
        yield host


@pytest.fixture
def service(world, host, log):
    set_policy(world.home)
    log.unlink(missing_ok=True)
    world.simulator.limits.refused_tools = ()
    world.simulator.clear_faults()
    world.simulator.clear_requests()
    return world.simulator


def retried(turn):
    return [each["failure"]["message"].partition(":")[0] for each in turn.data("llm/retry")]


def test_an_mcp_servers_odd_schemas_are_mended(host, service, log):
    service.script(Reply(ToolCall("mcp__shop__rename_shelf", {"title": "书"})), "Renamed.")
    assert host.session().run("Rename it.").text == "Renamed."
    assert [call["title"] for call in mcp_shop.calls(log)] == ["书"]
    sent = {tool["name"] for tool in service.requests("responses")[0].body["tools"][0]["tools"]}
    assert {f"mcp__shop__{name}" for name in mcp_shop.ODD_SCHEMAS} <= sent


def test_a_tool_that_is_still_refused_is_left_out_and_named(host, service):
    service.limits.refused_tools = {"mcp__shop__invite"}
    session = host.session()
    turn = session.run("Hi.")
    assert (turn.outcome, session.run("Go on.").notices) == ("completed", [])
    assert turn.notices == ["Tools left out: mcp__shop__invite. " + Reason.REFUSED.words]
    assert [each.status for each in service.requests("responses")] == [400, 200, 200]


def test_an_invalid_call_is_never_run_and_is_retried_twice(host, service, log):
    slips = [ToolCall("parallel"), ToolCall(RECORD.name, namespace="other"), ToolCall(RECORD.name, "{")]
    service.script(*(Reply(RECORD, slip) for slip in slips))
    session = host.session()
    turn = session.run("Record it.")
    assert (turn.outcome, retried(turn)) == (
        "TOOL_CALLS_INVALID",
        ["TOOL_UNDECLARED", "TOOL_NAMESPACE_WRONG"],
    )
    assert mcp_shop.calls(log) == []
    service.script(Reply(slips[2]), Reply(RECORD), "Done.")
    assert session.run("Try again.").text == "Done."
    assert len(mcp_shop.calls(log)) == 1


def test_a_progress_note_gets_another_step_three_times_at_most(host, service):
    note = Reply(Text("Working on it."), Completed(end_turn=False))
    service.script(note, "Done.")
    assert host.session().run("Work.").text == "Done."
    service.script(*[note] * 4)
    assert host.session().run("Work.").text == "Working on it."
    assert len(service.requests("responses")) == 2 + 4


def test_text_that_is_cut_at_the_output_limit_is_kept(host, service):
    service.script(Reply(Text(["Half an answer", Incomplete()])))
    session = host.session()
    turn = session.run("Write.")
    assert (turn.outcome, turn.text) == ("max-tokens", "Half an answer")
    assert session.run("Go on.").text
    assert "Half an answer" in json.dumps(service.requests("responses")[-1].body["input"])


def test_an_empty_final_answer_completes_the_turn(host, service):
    service.script(Reply(RECORD), Reply(Reasoning("Nothing to add."), Text("")), "Next.")
    session = host.session()
    assert session.run("Record it.").outcome == "completed"
    assert len(service.requests("responses")) == 2
    assert session.run("And now?").text == "Next."


@pytest.mark.parametrize("kept", [slice(1), slice(1, None)])
def test_a_partial_final_array_keeps_the_answer(host, service, kept):
    service.script(Reply(Reasoning("Hm."), "The answer.", Completed(kept)))
    assert host.session().run("Hi.").text == "The answer."
    assert len(service.requests("responses")) == 1


@pytest.mark.parametrize("in_stream", [False, True])
def test_a_usage_limit_given_as_a_type_is_sent_once(host, service, in_stream):
    if in_stream:
        service.script(Reply(Failed(None, kind="usage_limit_reached")))
    else:
        service.fail("responses", faults.usage_limit_as_type())
    assert host.session().run("Hi.").outcome == "USAGE_LIMIT_REACHED"
    assert len(service.requests("responses")) == 1


def test_unknown_codes_an_early_end_and_silence_are_retried(world, host, service):
    set_policy(world.home, streamIdleTimeoutMs=1000)
    cases = {
        "RESPONSE_FAILED": Failed("never_seen_before"),
        "STREAM_INTERRUPTED": Text(["Half", Eof()]),
        "STREAM_IDLE_TIMEOUT": Text(["Half", Pause()]),
    }
    for code, step in cases.items():
        service.script(Reply(step), "Whole.")
        turn = host.session().run("Hi.")
        assert (turn.text, retried(turn)) == ("Whole.", [code])


def test_a_timeout_keeps_its_token_and_says_what_to_do(world, host, service):
    set_policy(world.home, responseHeadersTimeoutMs=500)
    service.fail("responses", Fault(hang=True))
    failure = host.session().run("Hi.").data("llm/retry")[0]["failure"]
    assert failure["code"] == "TIMEOUT"
    assert failure["message"].startswith("SIWC_RESPONSE_HEADERS_TIMEOUT: ChatGPT did not begin to answer")
    assert "responseHeadersTimeoutMs" in failure["message"]


def test_an_outage_outlasts_the_retries(world, host, service):
    # Not 0: DSH learns the count up to half a second late, and the next test needs one retry.
    set_policy(world.home, maxRetries=1)
    service.script("Back.")
    world.proxy.hangs_up = True
    world.proxy.stop()
    world.proxy.start()
    tries = world.proxy.connections
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(host.session().run, "Hi.")
        until_blocking(lambda: turn.done() or world.proxy.connections > tries + 2)
        world.proxy.hangs_up = False
    assert turn.result().text == "Back."


def test_one_timeout_discards_every_silently_dropped_connection(world, host, service):
    service.script(*[Reply(Pause(until=(gate := Gate())), "Kept.")] * 6)
    with ThreadPoolExecutor(6) as pool:
        turns = pool.map(lambda _: host.session().run("Hi.").text, range(6))
        service.wait_for(lambda: len(service.requests("responses")) == 6)
        gate.release()
        assert list(turns) == ["Kept."] * 6
    # A turn ends before its connection is back in the pool. During one more, the six get there.
    assert host.session().run("Hi.").text
    set_policy(world.home, responseHeadersTimeoutMs=2000)
    assert world.proxy.open_connections >= 2
    world.proxy.drop_silently()
    turn = host.session().run("Hi.")
    # On a busy machine a sound connection can time out too, so the dead ones are counted.
    assert (turn.outcome, set(retried(turn))) == ("completed", {"SIWC_RESPONSE_HEADERS_TIMEOUT"})
    assert len(world.proxy.used_after_the_drop) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="stops a process by a signal")
def test_a_stream_that_finished_during_a_pause_is_an_answer(world, host, service):
    set_policy(world.home, streamIdleTimeoutMs=1000)
    service.script(Reply(Text(["Half", Pause(until=(gate := Gate()), keepalive=0.05), " and half."])))
    bridge = host.bridge()
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(host.session().run, "Hi.")
        assert gate.reached.wait(30)
        bridge.suspend()
        gate.release()
        time.sleep(1.5)  # The pause itself, which is longer than the idle timeout.
        bridge.resume()
    assert (turn.result().text, retried(turn.result())) == ("Half and half.", [])


def test_a_reply_stopped_by_a_move_is_sent_again_on_the_new_account(world, host, service):
    world.sign_in("--new", account=list(ACCOUNTS)[1])
    first, second = (each["id"] for each in json.loads(world.siwc("accounts", "--json")))
    service.script(Reply(Text(["Half", Pause(until=(gate := Gate()))])), "Whole.")
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(host.session().run, "Hi.")
        assert gate.reached.wait(30)
        world.siwc("accounts", "use", second, "--all")
    assert (turn.result().text, retried(turn.result())) == ("Whole.", ["ACCOUNT_CHANGED"])
    assert len({record.account for record in service.requests("responses")}) == 2
    world.siwc("accounts", "use", first)
