import asyncio

import pytest

from siwc_desktop.base import watch
from siwc_desktop.core.responses.reply.chunks import Finish, TextDelta
from siwc_desktop.core.responses.request.body import AFFINITY_HEADERS, affinity
from siwc_desktop.simulator import (
    Completed,
    Drop,
    Eof,
    Fault,
    Gate,
    Incomplete,
    Pause,
    Raw,
    Reasoning,
    Refusal,
    Reply,
    Text,
    ToolCall,
)
from tests.core.responses.helpers import (
    READ,
    ask,
    blocks,
    call,
    completed,
    failure,
    image,
    message,
    request,
    result,
    set_policy,
    stored,
    text_item,
    user,
)
from tests.support.accounts import expire_tokens
from tests.support.waiting import until


async def test_a_tool_loop_with_images_stays_on_one_cache_and_one_connection(signed_in, simulator):
    simulator.script(
        Reply(Reasoning("Plan", "Act"), ToolCall("read", {"path": "甲"}), ToolCall("read")),
        Reply(Text("Buffered", deltas=False), Refusal("No."), Completed(filled_output=True)),
    )
    history = [message("system", "Be brief."), user("Look", image())]
    answer = stored(await ask(signed_in, request(*history, tools=[READ], sessionId="会话")))
    thought, first, second = answer["content"]
    assert (thought["text"], first["arguments"]) == ("Plan\n\nAct", '{"path":"甲"}')

    await until(lambda: simulator.requests("responses")[0].finished)
    await until(lambda: not signed_in._parts.inference.attempts)
    simulator.expire_access_tokens()
    history += [answer, result(first["id"], "One"), result(second["id"], image())]
    chunks = await ask(signed_in, request(*history, tools=[READ], sessionId="会话"))
    assert [chunk.text for chunk in chunks if isinstance(chunk, TextDelta)] == ["Buffered", "No."]
    assert chunks[-2].usage.cache_read_tokens > 0

    records = simulator.requests("responses")
    assert [record.status for record in records] == [200, 401, 200]
    assert len({record.peer_port for record in records}) == 1
    expected = affinity(signed_in.read_accounts().active_id, "会话")
    for record in records:
        assert {record.body["prompt_cache_key"], *(record.headers[name] for name in AFFINITY_HEADERS)} == {
            expected
        }


async def test_there_is_no_affinity_without_a_session(signed_in, simulator):
    await ask(signed_in)
    assert "prompt_cache_key" not in simulator.requests("responses")[0].body
    assert not any(name in record.headers for record in simulator.requests() for name in AFFINITY_HEADERS)


async def test_a_foreign_or_broken_history_and_odd_tool_names_are_accepted(signed_in, simulator):
    odd = "mcp.文件." + "x" * 70
    simulator.respond_with(lambda record: Reply(ToolCall(record.body["tools"][0]["tools"][0]["name"])))
    history = [
        result("compacted away", "Orphan"),
        message("assistant", call("functions.read:0", odd), call("same"), call("same"), call("unanswered")),
        result("functions.read:0"),
        result("same", "First"),
        result("same", "Second"),
        user("Go on"),
    ]
    assert blocks(await ask(signed_in, request(*history, tools=[{"name": odd}])))[0]["name"] == odd
    assert "Orphan" in str(simulator.requests("responses")[0].body["input"][0])


async def test_line_separators_large_events_and_an_empty_aggregate(signed_in, simulator):
    pieces = ["a\u2028b\u2029c\x85", "好" * 700_000]
    simulator.script(Reply(Text(pieces)), Reply(Text(pieces)))
    assert blocks(await ask(signed_in)) == [{"type": "text", "text": "".join(pieces)}]
    simulator.fail("responses", Fault(gzip=True, headers={"Content-Type": "text/plain"}))
    assert blocks(await ask(signed_in)) == [{"type": "text", "text": "".join(pieces)}]


async def test_a_delta_is_delivered_before_the_next_is_sent(signed_in, simulator):
    simulator.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo"])))
    texts = []
    async for chunks in signed_in.stream(request()):
        texts += [chunk.text for chunk in chunks if isinstance(chunk, TextDelta)]
        if texts == ["Hel"]:
            gate.release()
    assert texts == ["Hel", "lo"]


async def test_requests_run_side_by_side(signed_in, simulator):
    gate = Gate()
    simulator.respond_with(
        lambda record: Reply(Pause(until=gate), record.body["input"][0]["content"][0]["text"])
    )
    asking = asyncio.gather(*(ask(signed_in, request(user(str(number)))) for number in range(8)))
    await until(lambda: len(simulator.requests("responses")) == 8)
    gate.release()
    assert [blocks(chunks)[0]["text"] for chunks in await asking] == list("01234567")


async def test_the_result_does_not_wait_for_the_body_to_end_and_the_connection_is_kept(signed_in, simulator):
    simulator.script(Reply(Raw(completed(text_item("Hi"))), Pause(until=(gate := Gate())), Eof()))
    stream = signed_in.stream(request())
    while not isinstance((await anext(stream))[-1], Finish):
        pass
    await stream.aclose()
    gate.release()
    await until(lambda: not signed_in._parts.inference.attempts)
    await ask(signed_in)
    assert len({record.peer_port for record in simulator.requests("responses")}) == 1


async def test_nothing_after_completion_can_fail_a_reply(signed_in, simulator):
    simulator.script(Reply(Raw(completed(text_item("Hi")), b"data: \xff\n\n"), Drop()))
    assert blocks(await ask(signed_in)) == [{"type": "text", "text": "Hi"}]


async def test_what_is_refused_locally_is_never_sent(signed_in, simulator):
    await set_policy(signed_in, maxRequestBytes=4096)
    refused = {
        "UNSUPPORTED_MAX_TOKENS": request(maxTokens=1, purpose="compaction"),
        "UNSUPPORTED_REASONING_EFFORT": request(reasoningEffort="ultra"),
        "UNSUPPORTED_IMAGE_INPUT": request(user(image()), model="sample-1-text"),
        "MODEL_UNKNOWN": request(model="sample-auto-review"),
        "REQUEST_TOO_LARGE": request(user("好" * 1400)),
    }
    assert [(await failure(signed_in, each)).code for each in refused.values()] == list(refused)
    assert simulator.requests("responses") == []


async def test_nobody_signed_in(provider):
    assert (await failure(provider)).code == "SIGN_IN_REQUIRED"


async def test_a_rejected_reply_is_sent_once_and_its_connection_closed(signed_in, simulator):
    await set_policy(signed_in, maxEventBytes=4096, maxOutputBytes=8192)
    rejected = {
        "TOOL_UNDECLARED": ToolCall("write"),
        "TOOL_NAMESPACE_WRONG": ToolCall("read", namespace="other"),
        "TOOL_ARGUMENTS_MALFORMED": ToolCall("read", "{"),
        "REASONING_STATE_MISSING": Reasoning(encrypted=False),
        "STREAM_MALFORMED": Raw(b"data: {\n\n"),
        "EVENT_TOO_LARGE": Raw(b"x" * 4097),
        "OUTPUT_TOO_LARGE": Text(["x" * 1000] * 9),
    }
    for code, step in rejected.items():
        simulator.script(Reply(step, Pause()))
        error = await failure(signed_in, request(tools=[READ], sessionId=code))
        assert error.code == code
        assert error.request_id
    assert len(simulator.requests("responses")) == len(rejected)
    await until(lambda: all(record.disconnected for record in simulator.requests("responses")))


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        (Eof(), "STREAM_INTERRUPTED"),
        (Drop(), "CONNECTION_LOST"),
        (Incomplete("content_filter"), "RESPONSE_INCOMPLETE"),
    ],
)
async def test_partial_text_is_shown_and_then_fails(signed_in, simulator, ending, code):
    simulator.script(Reply(Text(["Part", ending])))
    stream, chunks = signed_in.stream(request()), []
    while TextDelta(0, "Part") not in chunks:
        chunks += await anext(stream)
    with pytest.raises(Exception, match=code):
        await anext(stream)


async def test_an_idle_process_makes_no_request_though_its_token_runs_out(signed_in, simulator, monkeypatch):
    polls = []
    monkeypatch.setattr(watch, "_INTERVAL_SECONDS", 0.005)
    monkeypatch.setattr(
        signed_in._parts.watch, "_sources", (*signed_in._parts.watch._sources, lambda: polls.append(None))
    )
    signed_in.subscribe(lambda: None)
    await ask(signed_in)
    simulator.clear_requests()
    await expire_tokens(signed_in)
    goal = len(polls) + 20
    await until(lambda: len(polls) >= goal)
    assert simulator.requests() == []
    await ask(signed_in)
    assert len(simulator.requests("refresh")) == 1
