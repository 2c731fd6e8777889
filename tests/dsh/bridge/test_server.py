import asyncio
import json
import signal
import subprocess
import sys

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.bridge.handshake import bridge_environment
from siwc_desktop.dsh.contract import CONTRACT
from siwc_desktop.dsh.plugin.launcher import bridge_command
from siwc_desktop.simulator import Fault, Gate, Pause, Reply, Text, faults
from tests.support.accounts import sign_in_blocking
from tests.support.bridge import WINDOW, BridgeClient, last_prompt, prompt
from tests.support.hosts import MODEL, set_policy, timing_codes
from tests.support.soak import Footprint, echo_turns
from tests.support.waiting import until_blocking


def held_reply():
    gate = Gate()
    return gate, Reply(Text(["First", Pause(until=gate), " and second"]))


def test_models_are_described_without_nulls_or_guesses(bridge):
    models = {model["id"]: model for model in bridge.call("models").items}
    assert "null" not in json.dumps(models)
    assert models[MODEL]["context"] == {"contextWindow": 272_000}
    assert models[MODEL]["inputModalities"] == ["text", "image"]
    assert models[MODEL]["reasoning"]["defaultEffort"] == "medium"
    assert models["sample-bare"]["inputModalities"] == ["text"]
    assert not models["sample-bare"].keys() & {"context", "reasoning", "defaultMaxTokens"}
    assert bridge.call("model", slug=MODEL).items == [models[MODEL]]
    assert bridge.call("model", slug="absent").failure["code"] == "MODEL_UNKNOWN"


def test_a_delta_is_passed_on_while_other_calls_come_and_go(bridge, simulator):
    gate, reply = held_reply()
    simulator.script(reply, "Quick")
    slow = bridge.start("stream", prompt("Slow"))
    bridge.until(lambda: slow.text == "First")
    assert bridge.call("stream", prompt("Quick")).text == "Quick"
    gate.release()
    assert bridge.finish(slow).text == "First and second"
    assert slow.items[-1]["reason"] == {"kind": "stop"}


def test_a_slow_reader_slows_its_own_stream_and_no_other(bridge, simulator):
    # Far more than the sockets between the simulator and the bridge can hold.
    paragraph = Text(["x" * 32_768] * 100)
    simulator.script(Reply(*[paragraph] * 5))
    slow = bridge.start("stream", prompt("Long"), credit=2, reading=False)
    bridge.until(lambda: len(slow.batches) == 2)
    for _ in range(20):
        assert bridge.call("stream", prompt("Short")).failure is None
    assert len(slow.batches) == 2
    assert not simulator.requests("responses")[0].finished

    slow.reading = True
    bridge.send(type="more", id=slow.id, credit=WINDOW)
    assert len(bridge.finish(slow).text) == 500 * 32_768


def test_cancelling_closes_the_connection(bridge, simulator):
    simulator.script(held_reply()[1])
    call = bridge.start("stream", prompt("Hello"))
    bridge.until(lambda: call.text)
    bridge.send(type="cancel", id=call.id)
    simulator.wait_for(lambda: simulator.requests("responses")[0].disconnected)
    # Both can cross with the end of their call.
    bridge.send(type="cancel", id=call.id)
    bridge.send(type="more", id=call.id, credit=1)
    assert bridge.call("stream", prompt("Again")).failure is None


def test_a_failure_ends_only_its_call_and_has_no_null(bridge, simulator):
    failure = bridge.call("stream", {"model": MODEL, "messages": "none"}).failure
    assert (failure["code"], failure.keys()) == ("REQUEST_INVALID", {"code", "message"})
    simulator.fail("responses", faults.api_error(503, None, headers={"Retry-After": "2"}))
    failure = bridge.call("stream", prompt("Hello")).failure
    assert (failure["code"], failure["status"], failure["providerRetryAfterMs"]) == ("SERVER", 503, 2000)


def test_half_an_emoji_and_line_separators_get_through(bridge, simulator):
    simulator.respond_with(last_prompt)
    assert (
        bridge.call("stream", prompt("a\ud83d\tb\r\n\u2028\x1a中😀")).text == "a\ufffd\tb\r\n\u2028\x1a中😀"
    )


def test_policy_sign_in_and_context_size_are_pushed(home):
    with BridgeClient(home) as bridge:
        limits = {"summaryTimeoutMs": 300_000, "maxSummaryBytes": 262_144}
        state = bridge.greet()["state"]
        retried = set(state.pop("retryableCodes"))
        assert retried >= {"SERVER", "TRANSPORT", "RATE_LIMIT", "TIMEOUT", "STREAM_IDLE_TIMEOUT"}
        assert not retried & {"USAGE_LIMIT_REACHED", "CONTEXT_WINDOW_EXCEEDED", "IMAGE_OFFLOAD_REQUIRED"}
        assert state == {
            "type": "state",
            "maxRetries": 5,
            "models": [],
            "summaryLimits": limits,
            "outageWaitMs": 1_800_000,
        }
        assert bridge.call("models").failure["code"] == "SIGN_IN_REQUIRED"
        set_policy(home, maxRetries=1)
        assert bridge.next_state()["maxRetries"] == 1

        sign_in_blocking(home)
        bridge.next_state()
        bridge.call("models")
        asyncio.run(Provider(home).set_model("sample-bare", {"context": "90k"}))
        while not any(
            model.get("context") == {"contextWindow": 90_000} for model in bridge.next_state()["models"]
        ):
            pass


def test_unreadable_settings_mean_no_retries_and_a_clear_failure(home):
    sign_in_blocking(home)
    (home.root / "settings.json").write_text("{")
    with BridgeClient(home) as bridge:
        assert bridge.greet()["state"]["maxRetries"] == 0
        assert bridge.call("stream", prompt("Hello")).failure["code"] == "SETTINGS_INVALID"


@pytest.mark.parametrize("line", [b"nonsense\n", b'{"type":"hello","protocol":1}\n'])
def test_a_line_that_belongs_to_no_call_ends_the_bridge(home, line):
    with BridgeClient(home) as bridge:
        bridge.greet()
        bridge.write(line)
        assert bridge.process.wait(60) == 1
        assert bridge.close().startswith("BRIDGE_PROTOCOL_ERROR")


def test_an_endless_line_is_refused_at_the_limit(home):
    with BridgeClient(home) as bridge:
        bridge.greet()
        bridge.write(b'{"type":"stream","id":1,"credit":1}\t')
        for _ in range(CONTRACT.max_line_bytes >> 20):
            bridge.write(bytes(1 << 20))
        assert bridge.process.wait(60) == 1
        assert bridge.close().startswith("BRIDGE_PROTOCOL_ERROR")


def test_closing_the_input_ends_streams_as_disposed(bridge, home, simulator):
    set_policy(home, timing=True)
    simulator.script(held_reply()[1])
    call = bridge.start("stream", prompt("Hello"))
    bridge.until(lambda: call.text)
    bridge.close()
    simulator.wait_for(lambda: simulator.requests("responses")[0].disconnected)
    assert timing_codes(home) == ["PLUGIN_DISPOSED"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
def test_a_rotation_is_saved_despite_repeated_signals(home, simulator):
    sign_in_blocking(home)
    simulator.expire_access_tokens()
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    with BridgeClient(home) as bridge:
        bridge.greet()
        bridge.start("stream", prompt("Hello"))
        gate.wait_reached()
        bridge.process.send_signal(signal.SIGTERM)
        bridge.process.stdout.read()
        bridge.process.send_signal(signal.SIGINT)
        bridge.process.send_signal(signal.SIGINT)
        gate.release()
    with BridgeClient(home) as bridge:
        bridge.greet()
        assert bridge.call("stream", prompt("Hello")).failure is None
    assert len(simulator.requests("refresh")) == 1


def test_concurrent_streams_do_not_cross_or_leak(bridge, simulator):
    echo_turns(bridge, simulator, turns=128, at_once=64)
    warm = Footprint.of(bridge.usage)
    echo_turns(bridge, simulator, turns=256, at_once=64)
    # At most one connection for each stream may wait in the pool.
    until_blocking(lambda: Footprint.of(bridge.usage).descriptors <= warm.descriptors + 64)
    assert Footprint.of(bridge.usage).mib < warm.mib + 8


@pytest.mark.parametrize("refused", [False, True])
def test_a_finished_request_is_not_kept_in_memory(bridge, simulator, refused):
    def footprint_after(turns):
        for _ in range(turns):
            assert bool(bridge.call("stream", prompt("x" * 500_000)).failure) == refused
        return Footprint.of(bridge.usage).mib

    simulator.set_recording(False)
    if refused:
        simulator.fail("responses", faults.api_error(503, None), times=None)
    warm = footprint_after(5)
    assert footprint_after(50) < warm + 6


def test_a_plugin_that_reads_nothing_does_not_stall_the_bridge(bridge, simulator):
    simulator.script(Reply(Text(["x" * 32_768] * 40)), "Short")
    long = bridge.start("stream", prompt("Long"), credit=1024)
    until_blocking(lambda: any(record.finished for record in simulator.requests("responses")))
    short = bridge.start("stream", prompt("Short"))
    until_blocking(lambda: len(simulator.requests("responses")) == 2)
    assert (len(bridge.finish(long).text), bridge.finish(short).text) == (40 * 32_768, "Short")


def test_output_that_asyncio_cannot_watch_is_written_too(home, tmp_path):
    with (path := tmp_path / "output").open("wb") as file:
        hello, variables = b'{"type":"hello","protocol":1}\n', bridge_environment(home.root, home.sandbox_url)
        subprocess.run(bridge_command(), input=hello, stdout=file, env=variables, check=True)
    assert json.loads(path.read_bytes())["type"] == "ready"
