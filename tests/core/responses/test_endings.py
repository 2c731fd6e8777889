"""Deadlines, cancellation, account changes and disposal, and what timing records of each."""

import asyncio
import gc
import json
import weakref
from contextlib import suppress

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.reply.chunks import Finish
from siwc_desktop.dsh.bridge.host_types import HostFailure, host_failure
from siwc_desktop.simulator import (
    Completed,
    Drop,
    Failed,
    Fault,
    Gate,
    Pause,
    Raw,
    Reply,
    Text,
    Usage,
    approve,
)
from tests.core.responses.helpers import added, ask, delta, failure, request, set_policy, text_item
from tests.support.accounts import sign_in
from tests.support.waiting import until

SOON = 150

SESSION = "session-00000000-0000-0000-0000-000000000000"


async def timing_of(provider):
    await provider._parts.timing.aclose()
    files = provider._parts.timing.folder.glob("*.jsonl")
    return [json.loads(line) for path in files for line in path.read_bytes().splitlines()]


async def assert_ended(provider, simulator, code):
    await until(lambda: simulator.requests("responses")[-1].disconnected)
    assert len(simulator.requests("responses")) == 1
    assert [record["code"] for record in await timing_of(provider)] == [code]


@pytest.fixture(params=["before headers", "mid-stream"])
def stalled(request, simulator):
    """Starts a request, and returns its task once the service has stalled."""
    gate = Gate()
    if request.param == "before headers":
        simulator.fail("responses", Fault(hold=gate))
    else:
        simulator.script(Reply(Text(["Hel", Pause(until=gate)])))

    async def start(provider, asked=None):
        await set_policy(provider, timing=True)
        task = asyncio.create_task(failure(provider, asked))
        await until(gate.reached.is_set)
        return task

    return start


async def test_cancelling(signed_in, simulator, stalled):
    task = await stalled(signed_in)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await assert_ended(signed_in, simulator, "CANCELLED")
    assert isinstance((await ask(signed_in))[-1], Finish)


async def test_cancelling_at_any_moment_leaves_nothing_running(signed_in, simulator):
    await signed_in._parts.catalogs.get()
    simulator.respond_with(lambda _: Reply(Text(["Hel", Pause()])))
    for turns in range(60):
        task = asyncio.create_task(ask(signed_in))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        await until(lambda: not signed_in._parts.inference.attempts)
    await until(lambda: all(record.disconnected for record in simulator.requests("responses")))


async def test_disposal(signed_in, simulator, stalled):
    task = await stalled(signed_in)
    await signed_in._parts.inference.aclose()
    assert (await task).code == "PLUGIN_DISPOSED"
    await assert_ended(signed_in, simulator, "PLUGIN_DISPOSED")
    assert (await failure(signed_in)).code == "PLUGIN_DISPOSED"


@pytest.mark.parametrize("how", [("tasks", "move", SESSION), ("accounts", "use", "--all")])
async def test_moving_the_session_in_another_process(signed_in, simulator, stalled, siwc, how):
    task = await stalled(signed_in, request(root={"id": SESSION}))
    other = await sign_in(signed_in, lambda url: approve(url, "pro"), new=True)
    await signed_in.label_account(signed_in.read_accounts().active_id, "Renamed")
    await signed_in.select_account(other.id)
    await signed_in.move_session("another session", other.id)
    signed_in._parts.watch.check()
    assert not task.done()
    assert not simulator.requests("responses")[0].disconnected
    await asyncio.to_thread(siwc, *how, other.id, "--yes")
    assert (await task).code == "ACCOUNT_CHANGED"
    await assert_ended(signed_in, simulator, "ACCOUNT_CHANGED")


async def test_signing_out_in_another_process(signed_in, simulator, stalled, siwc):
    task = await stalled(signed_in)
    await asyncio.to_thread(siwc, "logout")
    assert (await task).code == "SIGNED_OUT"
    await assert_ended(signed_in, simulator, "SIGNED_OUT")


async def test_only_a_move_or_a_sign_out_ends_a_stream(signed_in, simulator):
    simulator.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo"])))
    task = asyncio.create_task(ask(signed_in))
    await until(gate.reached.is_set)
    await signed_in._parts.sessions.access(rejected=await signed_in._parts.sessions.access())
    other = await sign_in(signed_in, lambda url: approve(url, "pro"), new=True)
    await signed_in.sign_out(other.id)
    signed_in._parts.watch.check()
    gate.release()
    assert isinstance((await task)[-1], Finish)


async def test_a_sign_out_closes_the_connection_of_a_caller_that_is_not_reading(signed_in, simulator):
    simulator.script(Reply(Text(["Hel", Pause()])))
    stream = signed_in.stream(request())
    await anext(stream)
    await signed_in.sign_out(signed_in.read_accounts().active_id)
    signed_in._parts.watch.check()
    await until(lambda: simulator.requests("responses")[0].disconnected)
    with pytest.raises(SiwcError, match="SIGNED_OUT"):
        await anext(stream)


@pytest.mark.parametrize(
    ("setting", "stall", "message"),
    [
        ("catalogTimeoutMs", Fault(503, "Slowly", hang_mid_body=True), "SIWC_ERROR_BODY_TIMEOUT"),
        ("streamTotalTimeoutMs", Reply(Pause(keepalive=0.01)), "SIWC_STREAM_TOTAL_TIMEOUT_FROM_HEADERS"),
    ],
)
async def test_timeouts(signed_in, simulator, setting, stall, message):
    await ask(signed_in)
    simulator.clear_requests()
    await set_policy(signed_in, timing=True, **{setting: SOON})
    simulator.script(stall) if isinstance(stall, Reply) else simulator.fail("responses", stall)
    error = await failure(signed_in)
    reaction = host_failure(error)
    assert (error.code, error.deadline) == ("TIMEOUT", message)
    assert (reaction.code, reaction.message) == ("TIMEOUT", f"{message}: {error.in_full}")
    assert error.next_step
    assert error.status == getattr(stall, "status", None)
    await assert_ended(signed_in, simulator, message)


async def test_silence_keeps_its_own_code(signed_in, simulator):
    await set_policy(signed_in, timing=True, streamIdleTimeoutMs=SOON)
    simulator.script(Reply(Text(["Hel", Pause()])))
    assert host_failure(await failure(signed_in)).code == "STREAM_IDLE_TIMEOUT"
    await assert_ended(signed_in, simulator, "STREAM_IDLE_TIMEOUT")


@pytest.fixture
async def advance(monkeypatch):
    """Moves the event loop's clock on, so that minutes pass at once and load cannot trip a deadline."""
    loop, offset = asyncio.get_running_loop(), [0.0]
    real = loop.time
    monkeypatch.setattr(loop, "time", lambda: real() + offset[0])

    async def move(seconds):
        offset[0] += seconds
        for _ in range(3):
            await asyncio.sleep(0)

    return move


async def test_headers_that_never_come(signed_in, simulator, advance):
    await set_policy(signed_in, timing=True)
    simulator.fail("responses", Fault(hold=(gate := Gate())))
    task = asyncio.create_task(failure(signed_in))
    await until(gate.reached.is_set)
    await advance(60)
    error = await task
    assert host_failure(error) == HostFailure(f"SIWC_RESPONSE_HEADERS_TIMEOUT: {error.in_full}", "TIMEOUT")
    await assert_ended(signed_in, simulator, "SIWC_RESPONSE_HEADERS_TIMEOUT")


async def test_each_clock_runs_only_in_its_own_stage(signed_in, simulator, advance):
    await signed_in._parts.catalogs.get()
    await set_policy(signed_in, streamIdleTimeoutMs=30_000, streamTotalTimeoutMs=100_000)
    headers, gates = Gate(), [Gate() for _ in range(5)]
    simulator.fail("responses", Fault(hold=headers))
    simulator.script(Reply(Text([step for gate in gates for step in ("x", Pause(until=gate))])))
    stream = signed_in.stream(request())
    first = asyncio.ensure_future(anext(stream))
    await until(headers.reached.is_set)
    await advance(45)  # past the idle limit, which has not begun
    headers.release()
    chunks = await first
    for count, gate in enumerate(gates, 1):
        while len(chunks) <= count:
            chunks += await anext(stream)
        await advance(16)  # in all past the headers and idle limits, and past the total if it counted the 45
        gate.release()
    assert isinstance([chunk async for batch in stream for chunk in batch][-1], Finish)


async def test_a_slow_reader_slows_the_service_and_is_not_taken_for_silence(signed_in, simulator, advance):
    flood = [delta(0, "x" * 30_000)] * 1500
    simulator.script(Reply(Raw(added(0, text_item()), *flood), Pause(until=(end := Gate()))))
    stream = signed_in.stream(request())
    await anext(stream)
    [attempt] = signed_in._parts.inference.attempts
    await until(lambda: attempt.paused)
    await advance(600)
    assert not end.reached.is_set()
    assert 0 < len(await anext(stream)) < 10
    assert await anext(stream)
    await stream.aclose()


async def test_reads_leave_no_timers(signed_in, simulator, monkeypatch):
    await signed_in._parts.catalogs.get()
    loop, delays = asyncio.get_running_loop(), []
    call_at = loop.call_at

    def counting(when, *rest, **options):
        delays.append(when - loop.time())
        return call_at(when, *rest, **options)

    monkeypatch.setattr(loop, "call_at", counting)
    simulator.script(Reply(Text(["x"] * 100), pace=0.001))
    await ask(signed_in)
    assert len(delays) < 20  # Each deadline has one timer, which wakes once a second.


async def test_timing_is_off_until_asked_for_and_then_has_every_stage(signed_in, simulator):
    await ask(signed_in)
    assert await timing_of(signed_in) == []
    await set_policy(signed_in, timing=True)
    simulator.script(Reply("Hi", usage=Usage(100, 20, 60, 5)))
    await ask(signed_in)
    [record] = await timing_of(signed_in)
    stages = [
        record["stagesMs"][name] for name in ("requestBuilt", "headers", "firstEvent", "firstContent", "end")
    ]
    assert stages == sorted(stages)
    assert (record["code"], record["requestBytes"]) == ("OK", simulator.requests("responses")[1].size)
    assert record["usage"] == {
        "inputTokens": 100,
        "cachedTokens": 60,
        "outputTokens": 20,
        "reasoningTokens": 5,
    }


@pytest.mark.parametrize("ending", [Completed(), Failed(), Drop(), None], ids=repr)
async def test_a_finished_attempt_frees_its_history_without_the_cycle_collector(signed_in, simulator, ending):
    simulator.script(Reply("Hi", Pause(until=(gate := Gate())), ending or Pause()))
    gc.disable()
    try:
        stream = signed_in.stream(request())
        await anext(stream)
        [attempt] = map(weakref.ref, signed_in._parts.inference.attempts)
        gate.release()
        with suppress(SiwcError):
            while ending and await anext(stream, None):
                pass
        await stream.aclose()
        await until(lambda: attempt() is None)
    finally:
        gc.enable()


async def test_a_request_does_not_hang_when_the_catalog_fetch_is_shut_down(signed_in, simulator):
    simulator.fail("models", Fault(hold=(gate := Gate())))
    task = asyncio.create_task(failure(signed_in))
    await until(gate.reached.is_set)
    await signed_in._parts.catalogs.aclose()
    assert (await task).code == "PLUGIN_DISPOSED"
