import asyncio
import gc
import logging
import weakref
from contextlib import aclosing, suppress
from functools import partial

import msgspec
import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.network import websocket
from siwc_desktop.core.responses.reply.chunks import Finish
from siwc_desktop.core.responses.request import wire
from siwc_desktop.core.responses.transport import sockets
from siwc_desktop.core.responses.transport import websocket as over_websocket
from siwc_desktop.core.responses.transport.continuation import Create
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.simulator import (
    Completed,
    Drop,
    Eof,
    Failed,
    Fault,
    Gate,
    Pause,
    Raw,
    Reasoning,
    Refusal,
    Reply,
    Text,
    ToolCall,
    approve,
    faults,
)
from tests.core.responses.helpers import (
    READ,
    added,
    ask,
    blocks,
    delta,
    failure,
    request,
    result,
    set_policy,
    stored,
    text_item,
    user,
)
from tests.core.responses.test_compression import noise
from tests.support.accounts import expire_tokens, sign_in
from tests.support.routing import change_network, use_proxy
from tests.support.waiting import until


class Chat:
    def __init__(self, provider, session="s"):
        self.provider, self.messages = provider, []
        self.options = {"sessionId": session, "tools": [READ]}

    def request(self, *new):
        return request(*self.messages, *(new or [user("Go on")]), **self.options)

    async def say(self, *new):
        chunks = await ask(self.provider, self.request(*new))
        self.messages += [*(new or [user("Go on")]), stored(chunks)]
        return chunks

    async def fail(self, *new):
        return await failure(self.provider, self.request(*new))


@pytest.fixture
async def chat(signed_in):
    await signed_in.set_transport(TransportMode.WEBSOCKET)
    return Chat(signed_in)


@pytest.fixture
async def far_chat(far_provider, proxy):
    await use_proxy(far_provider, proxy)
    await sign_in(far_provider)
    await far_provider.set_transport(TransportMode.WEBSOCKET)
    return Chat(far_provider)


def sends(simulator):
    def kind(message):
        return "http" if message is None else "continued" if "previous_response_id" in message else "full"

    return [kind(record.message) for record in simulator.requests("responses")]


def open_sockets(simulator):
    return sum(not record.finished for record in simulator.requests("socket"))


@pytest.mark.parametrize("deflate", [True, False])
async def test_steps_continue_on_one_socket(chat, simulator, deflate):
    simulator.limits.deflate = deflate
    call = ToolCall("read", {"path": "书"}, call_id="call_1")
    simulator.script(
        Reply(Reasoning("A", "B"), Text("Wait", "commentary"), call), Reply(Refusal("No")), "Yes"
    )
    await chat.say(user(noise(300_000)))
    await chat.say(result("call_1", "text"))
    assert blocks(await chat.say()) == [{"type": "text", "text": "Yes"}]
    assert sends(simulator) == ["full", "continued", "continued"]
    records, [handshake] = simulator.requests("responses"), simulator.requests("socket")
    assert [len(record.message["input"]) for record in records] == [1, 1, 1]
    assert len(records[-1].body["input"]) == 7
    assert records[-1].message["tools"] == records[0].message["tools"]
    assert handshake.headers["session_id"] == records[0].body["prompt_cache_key"]


async def test_repeated_tools_cost_almost_no_upload(chat, simulator, monkeypatch):
    chat.options["tools"] = [READ | {"description": noise(24_000)}]
    await chat.say(user(noise(100_000, 1)))
    [socket] = chat.provider._parts.inference.sockets._open
    write, sizes = socket._stream.write, []
    monkeypatch.setattr(socket._stream, "write", lambda data: sizes.append(len(data)) or write(data))
    await chat.say()
    assert 0 < sum(sizes) < 1000


CHANGES = {
    "an edited prompt": lambda chat: chat.messages[0]["content"][0].update(text="Other"),
    "an edited reply": lambda chat: chat.messages[1]["content"][-1].update(text="Other"),
    "a dropped reply": lambda chat: chat.messages.pop(),
    "lost reasoning": lambda chat: chat.messages[1].pop("source"),
    "other instructions": lambda chat: chat.options.update(system="Be brief."),
    "other tools": lambda chat: chat.options.update(tools=[]),
    "another effort": lambda chat: chat.options.update(reasoningEffort="high"),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_any_change_is_sent_in_full_on_the_same_socket(chat, simulator, change):
    await chat.say()
    CHANGES[change](chat)
    await chat.say()
    await chat.say()
    assert (sends(simulator), len(simulator.requests("socket"))) == (["full", "full", "continued"], 1)


DOUBTS = [
    faults.api_error(400, "previous_response_not_found"),
    faults.detail_error(400, "Invalid `previous_response_id`"),
    faults.api_error(400, "websocket_connection_limit_reached"),
    Fault(drop=True),
]


@pytest.mark.parametrize("doubt", DOUBTS)
async def test_a_doubt_leads_to_a_full_send_and_then_to_http(chat, simulator, doubt):
    await chat.say()
    simulator.fail("responses", doubt)
    await chat.say()
    simulator.fail("responses", doubt, times=2)
    await chat.say()
    assert sends(simulator) == ["full", "continued", "full", "continued", "full", "http"]
    await until(lambda: not open_sockets(simulator))


async def test_a_service_that_never_continues_is_not_asked_for_ever(chat, simulator):
    simulator.fail_with(
        lambda record: DOUBTS[0] if "previous_response_id" in (record.message or ()) else None
    )
    for _ in range(6):
        await chat.say()
    assert (sends(simulator).count("continued"), len(simulator.requests("socket"))) == (3, 4)


@pytest.mark.parametrize("fault", [Fault(426), faults.cloudflare(403), Fault(drop=True), Fault(200)])
async def test_refused_handshakes_lead_to_http_and_a_pause(chat, simulator, fault, monkeypatch):
    simulator.fail("socket", fault, times=2)
    for _ in range(3):
        await chat.say()
    assert (sends(simulator), len(simulator.requests("socket"))) == (["http"] * 3, 2)
    monkeypatch.setattr(over_websocket, "PAUSE_SECONDS", 0)
    await chat.say()
    assert sends(simulator)[-1] == "full"


async def test_a_silent_handshake_leads_to_http(chat, simulator, monkeypatch):
    monkeypatch.setattr(websocket, "HANDSHAKE_SECONDS", 0.05)
    simulator.fail("socket", Fault(hang=True))
    await chat.say()
    assert sends(simulator) == ["http"]


@pytest.mark.parametrize("place", ["handshake", "message", "type", "stream"])
async def test_a_usage_limit_is_sent_once(chat, simulator, place):
    if place == "handshake":
        simulator.fail("socket", faults.usage_limit())
    else:
        await chat.say()
        simulator.clear_requests()
    if place == "stream":
        simulator.script(Reply(Failed(faults.USAGE_LIMIT_CODE), opening=False))
    elif place != "handshake":
        simulator.fail(
            "responses", faults.usage_limit() if place == "message" else faults.usage_limit_as_type()
        )
    assert (await chat.fail()).code == "USAGE_LIMIT_REACHED"
    assert len(simulator.requests("socket") + simulator.requests("responses")) == 1
    assert chat.provider.read_accounts().active.limit_reached_at


async def test_a_rate_limit_keeps_its_wait(chat, simulator):
    simulator.fail("responses", faults.rate_limit(7))
    error = await chat.fail()
    assert (error.code, error.status, error.retry_after_ms) == ("RATE_LIMIT", 429, 7000)
    assert sends(simulator) == ["full"]


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        (Drop(), "CONNECTION_LOST"),
        (Eof(), "STREAM_INTERRUPTED"),
        (Failed(), "SERVICE_UNAVAILABLE"),
        (Raw(b"data: {\n\n"), "STREAM_MALFORMED"),
        (Raw(b'data: {"type":"x","y":"\xff"}\n\n'), "STREAM_MALFORMED"),
        (Raw(delta(0, "x" * (2 << 20))), "EVENT_TOO_LARGE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_nothing_is_sent_again_after_the_first_event(chat, simulator, ending, code):
    await set_policy(chat.provider, maxEventBytes=1 << 20)
    simulator.script(Reply("Hi", ending))
    assert (await chat.fail()).code == code
    await until(lambda: not open_sockets(simulator))
    await chat.say()
    assert sends(simulator) == ["full", "full"]


@pytest.mark.parametrize("fault", ["cut", "ended", "503"])
async def test_a_conversation_whose_sockets_keep_failing_moves_to_http(chat, simulator, fault, monkeypatch):
    other = Chat(chat.provider, "other")
    for _ in range(3):
        if fault == "503":
            simulator.fail("responses", faults.api_error(503, "server_is_overloaded"))
        else:
            simulator.script(Reply("Hi", Drop() if fault == "cut" else Eof()))
        await chat.fail()
        await other.say()
    simulator.clear_requests()
    await chat.say()
    await other.say()
    monkeypatch.setattr(over_websocket, "PAUSE_SECONDS", 0)
    await chat.say()
    monkeypatch.undo()
    await chat.say()
    assert sends(simulator) == ["http", "continued", "full", "continued"]


async def test_the_deadlines_apply(chat, simulator):
    await chat.say()
    await set_policy(chat.provider, responseHeadersTimeoutMs=300)
    simulator.fail("responses", Fault(hang=True))
    assert (await chat.fail()).deadline == "SIWC_RESPONSE_HEADERS_TIMEOUT"
    await set_policy(chat.provider, streamIdleTimeoutMs=200)
    simulator.script(Reply(Text(["Hel", Pause()])))
    assert (await chat.fail()).code == "STREAM_IDLE_TIMEOUT"
    await until(lambda: not open_sockets(simulator))


async def test_cancelling_closes_the_socket(chat, simulator):
    simulator.script(Reply(Text(["Hel", Pause()])))
    async with aclosing(chat.provider.stream(chat.request())) as stream:
        await anext(stream)
    await until(lambda: simulator.requests("responses")[0].disconnected and not open_sockets(simulator))


async def test_overlapping_and_one_off_calls_use_http(chat, simulator):
    simulator.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo"])))
    running = asyncio.create_task(chat.say())
    await until(gate.reached.is_set)
    await ask(chat.provider, chat.request())
    gate.release()
    await running
    await ask(chat.provider)
    await ask(chat.provider, request(sessionId="s", purpose="session-title"))
    await chat.say()
    assert sends(simulator) == ["full", "http", "http", "http", "continued"]


async def test_sockets_are_bounded_and_closed_when_idle(chat, simulator, monkeypatch):
    monkeypatch.setattr(sockets, "MAX_SOCKETS", 2)
    for name in "abc":
        await Chat(chat.provider, name).say()
    await until(lambda: [each.finished for each in simulator.requests("socket")] == [True, False, False])
    monkeypatch.setattr(sockets, "IDLE_SECONDS", 0.01)
    await Chat(chat.provider, "c").say()
    await until(lambda: open_sockets(simulator) == 1)


async def test_the_age_limit(chat, simulator, monkeypatch):
    await chat.say()
    simulator.expire_sockets()
    await until(lambda: not chat.provider._parts.inference.sockets._open)
    await chat.say()
    monkeypatch.setattr(sockets, "MAX_AGE_SECONDS", 0)
    await chat.say()
    simulator.script(Reply(Text(["Hel", Pause(until=(gate := Gate()))])))
    running = asyncio.create_task(chat.fail())
    await until(gate.reached.is_set)
    simulator.expire_sockets()
    assert (await running).code == "RESPONSE_FAILED"
    assert (sends(simulator), len(simulator.requests("socket"))) == (["full"] * 4, 4)


async def test_a_message_over_the_limit_uses_http(chat, simulator):
    await chat.fail(user("x" * (16 << 20)))
    assert (sends(simulator), simulator.requests("socket")) == (["http"], [])


async def test_a_lower_limit_is_remembered(chat, simulator):
    simulator.limits.message_bytes = 20_000
    await chat.say(user("x" * 30_000))
    await chat.say()
    assert (sends(simulator), len(simulator.requests("socket"))) == (["http", "http"], 1)


async def test_a_socket_outlives_its_token_and_a_new_one_renews_it(chat, simulator):
    await chat.say()
    await expire_tokens(chat.provider)
    await chat.say()
    simulator.expire_access_tokens()
    await chat.say()
    await Chat(chat.provider, "other").say()
    assert sends(simulator) == ["full", "continued", "continued", "full"]
    assert [record.status for record in simulator.requests("socket")] == [101, 401, 101]


async def test_a_refusal_of_the_sockets_old_token_keeps_the_sign_in(chat, simulator):
    await chat.say()
    await expire_tokens(chat.provider)
    simulator.fail("responses", faults.api_error(401, "token_revoked"))
    await chat.say()
    simulator.revoke_grants()
    assert (await chat.fail()).code == "SIGN_IN_REQUIRED"


@pytest.mark.parametrize("code", ["token_expired", "token_revoked"])
async def test_a_kept_socket_never_asks_for_a_sign_in_without_a_401(chat, simulator, code):
    await chat.say()
    refusal = msgspec.json.encode({"type": "error", "error": {"code": code}})
    simulator.script(Reply(Raw(b"data: %b\n\n" % refusal), opening=False))
    await chat.say()
    simulator.script(Reply("Hi", Failed(code)))
    assert (await chat.fail()).code == "CONNECTION_LOST"
    await chat.say()
    assert sends(simulator) == ["full", "continued", "full", "continued", "full"]


@pytest.mark.parametrize("change", ["sign-out", "account", "transport", "route", "exit"])
async def test_an_idle_socket_is_closed_on_a_change(chat, simulator, change):
    provider, first = chat.provider, chat.provider.read_accounts().active_id
    other = await sign_in(provider, lambda url: approve(url, "pro"), new=True)
    await provider.select_account(first)
    await chat.say()
    await {
        "sign-out": lambda: provider.sign_out(first),
        "account": lambda: provider.move_session(None, other.id),
        "transport": lambda: provider.set_transport(TransportMode.HTTP),
        "route": lambda: change_network(provider, route="direct"),
        "exit": provider.aclose,
    }[change]()
    await until(lambda: not open_sockets(simulator))


async def test_pings_pass_both_ways_even_while_the_caller_does_not_read(chat, simulator, monkeypatch):
    monkeypatch.setattr(websocket, "PING_SECONDS", 0.05)
    simulator.limits.ping_seconds = 0.5
    simulator.script(Reply(Raw(added(0, text_item()), *[delta(0, "x" * 30_000)] * 20), Pause()))
    async with aclosing(chat.provider.stream(chat.request())) as stream:
        await anext(stream)
        [attempt], [handshake] = chat.provider._parts.inference.attempts, simulator.requests("socket")
        await until(lambda: attempt.paused and handshake.pongs and handshake.pings)


async def test_a_slow_reader_slows_the_service(chat, simulator):
    simulator.limits.deflate = False
    flood = [delta(0, "x" * 30_000)] * 1500
    simulator.script(Reply(Raw(added(0, text_item()), *flood), Pause(until=(end := Gate()))))
    async with aclosing(chat.provider.stream(chat.request())) as stream:
        await anext(stream)
        [socket] = chat.provider._parts.inference.sockets._open
        await until(lambda: socket._waiting_bytes > websocket.READ_AHEAD_BYTES)
        await ask(chat.provider)
        assert socket._waiting_bytes < websocket.READ_AHEAD_BYTES + 50_000
        assert not end.reached.is_set()


async def test_a_pong_can_pass_between_fragments(chat, simulator):
    await chat.say()
    [socket] = chat.provider._parts.inference.sockets._open
    flush = socket._flush

    async def flush_with_a_pong():
        if socket.is_open:
            socket._protocol.send_pong(b"")
        return await flush()

    socket._flush = flush_with_a_pong
    await chat.say(user(noise(200_000)))
    assert sends(simulator) == ["full", "continued"]
    assert simulator.requests("socket")[0].pongs >= 4


async def test_through_a_proxy_that_restarts_or_goes_silent(
    far_chat, far_service, proxy, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    await far_chat.say(user("A private prompt"))
    await far_chat.say()
    proxy.stop()
    await until(lambda: not far_chat.provider._parts.inference.sockets._open)
    proxy.hangs_up = True
    proxy.start()
    assert (await failure(far_chat.provider, far_chat.request())).is_outage
    proxy.hangs_up = False
    await far_chat.say()
    monkeypatch.setattr(over_websocket, "PONG_SECONDS", 0.05)
    proxy.drop_silently()
    await far_chat.say()
    assert sends(far_service) == ["full", "continued", "full", "full"]
    assert not [secret for secret in [*far_service.issued_tokens, "private prompt"] if secret in caplog.text]


async def test_a_socket_that_answers_survives_the_discarding_of_connections(chat, simulator):
    await chat.say()
    chat.provider._parts.network.discard_idle()
    await chat.say()
    assert sends(simulator) == ["full", "continued"]


async def test_insisting_on_a_socket_never_falls_back(chat, simulator):
    simulator.fail("socket", Fault(426))
    with pytest.raises(SiwcError, match="WebSocket"):
        await anext(chat.provider.stream(chat.request(), only=TransportMode.WEBSOCKET))
    assert sends(simulator) == []


@pytest.mark.parametrize("ending", [Completed(), Failed(), Drop(), faults.usage_limit()], ids=lambda _: "")
async def test_a_kept_socket_holds_no_history(chat, simulator, ending):
    gate = Gate()
    if isinstance(ending, Fault):
        simulator.fail("responses", Fault(ending.status, ending.body, hold=gate))
    else:
        simulator.script(Reply("Hi", Pause(until=gate), ending))

    async def run():
        with suppress(SiwcError):
            assert isinstance((await chat.say())[-1], Finish)

    gc.disable()
    try:
        running = asyncio.create_task(run())
        await until(gate.reached.is_set)
        [attempt] = map(weakref.ref, chat.provider._parts.inference.attempts)
        gate.release()
        await running
        await until(lambda: attempt() is None, 10)
    finally:
        gc.enable()


def test_items_that_are_already_encoded_continue_too():
    one, two, three = (wire.InputMessage("user", [wire.InputText(text)]) for text in "123")
    body = partial(wire.Body, model="m", store=False, stream=True, include=[])
    held = Create(body(input=[one]), None).held_after("resp_1", [msgspec.json.encode(two)])
    create = Create(body(input=[msgspec.Raw(msgspec.json.encode(item)) for item in (one, two, three)]), held)
    assert create.continues == held
    assert msgspec.json.decode(create.message(held))["input"] == [msgspec.to_builtins(three)]
    assert Create(body(input=[one, two]), held).continues is None
