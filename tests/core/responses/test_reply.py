import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.core.responses.reply.chunks import Finish, ReasoningDelta, TextDelta, ToolCallDelta
from siwc_desktop.core.responses.reply.reader import ITEM_BYTES
from tests.core.responses.helpers import (
    added,
    blocks,
    call_item,
    completed,
    cut,
    delta,
    done,
    frame,
    read,
    reasoning_item,
    text_item,
)

HELLO = text_item("Hello")
ARGUMENTS = "function_call_arguments"
SUMMARY = "reasoning_summary_text"
FULL_TURN = b"".join(
    [
        frame("created", response={"status": "in_progress"}),
        added(0, reasoning_item()),
        delta(0, "想一想", SUMMARY, summary_index=0),
        delta(0, "Then", SUMMARY, summary_index=1),
        done(0, reasoning_item("想一想", "Then")),
        b": ping\n\n",
        added(1, text_item()),
        delta(1, "a\u2028b "),
        delta(1, "😀"),
        done(1, text_item("a\u2028b 😀")),
        added(2, call_item(arguments="")),
        delta(2, '{"a"', ARGUMENTS),
        done(2, call_item(arguments='{"a":1}')),
        completed(usage={"input_tokens": 5, "output_tokens": 2}),
    ]
)


def shown(chunks, index):
    deltas = [each for each in chunks if isinstance(each, TextDelta | ReasoningDelta | ToolCallDelta)]
    return [msgspec.structs.astuple(each)[-1] for each in deltas if each.index == index]


def test_a_turn_becomes_chunks_in_the_hosts_spelling():
    chunks, code = read(FULL_TURN)
    *body, finish = msgspec.to_builtins(chunks)
    call = {"id": "call_1", "name": "read"}
    assert code is None
    assert body == [
        {"type": "block-start", "index": 0, "blockType": "reasoning"},
        {"type": "reasoning-delta", "index": 0, "text": "想一想"},
        {"type": "reasoning-delta", "index": 0, "text": "\n\nThen"},
        {"type": "block-end", "index": 0, "block": {"type": "reasoning", "text": "想一想\n\nThen"}},
        {"type": "block-start", "index": 1, "blockType": "text"},
        {"type": "text-delta", "index": 1, "text": "a\u2028b "},
        {"type": "text-delta", "index": 1, "text": "😀"},
        {"type": "block-end", "index": 1, "block": {"type": "text", "text": "a\u2028b 😀"}},
        {"type": "block-start", "index": 2, "blockType": "tool-call"},
        {"type": "tool-call-delta", "index": 2, **call, "argumentsDelta": '{"a"'},
        {"type": "tool-call-delta", "index": 2, **call, "argumentsDelta": ":1}"},
        {"type": "block-end", "index": 2, "block": {"type": "tool-call", **call, "arguments": '{"a":1}'}},
        {"type": "usage", "usage": {"inputTokens": 5, "outputTokens": 2, "totalTokens": 7}},
    ]
    assert finish["reason"] == {"kind": "tool-calls"}
    assert len(finish["replayState"]["blocks"]) == 3
    assert b"null" not in msgspec.json.encode(chunks)


@given(st.lists(st.integers(0, 5000), max_size=30), st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_any_split_and_any_line_ending_give_the_same_chunks(points, ending):
    stream = FULL_TURN.replace(b"\n", ending) + b"\xff whatever follows the end\n\n"
    assert read(*cut(stream, points)) == read(FULL_TURN)


@given(st.integers(0, len(FULL_TURN) - 1), st.binary(max_size=3), st.lists(st.integers(0, 5000), max_size=8))
def test_a_damaged_stream_has_one_outcome_however_it_is_split(at, noise, points):
    stream = FULL_TURN[:at] + noise + FULL_TURN[at + 1 :]
    assert read(*cut(stream, points)) == read(stream)


def test_no_truncation_succeeds():
    clean_and_empty = (0, FULL_TURN.index(b"\n\n") + 2)
    for length in range(len(FULL_TURN)):
        chunks, code = read(FULL_TURN[:length])
        assert code == ("EMPTY_RESPONSE" if length in clean_and_empty else "STREAM_INTERRUPTED")
        assert not any(isinstance(chunk, Finish) for chunk in chunks)


@pytest.mark.parametrize(
    "stream",
    [
        pytest.param([done(0, HELLO), completed()], id="no added event and no deltas"),
        pytest.param([added(0, text_item()), delta(0, "He"), done(0, HELLO), completed()], id="some deltas"),
        pytest.param([done(0, HELLO), completed(HELLO)], id="repeated in the aggregate"),
        pytest.param([completed(HELLO)], id="only in the aggregate"),
        pytest.param(
            [added(0, text_item()), delta(0, "H"), completed(HELLO)], id="finished by the aggregate"
        ),
        pytest.param([done(0, text_item("Hel", "lo")), completed()], id="two parts"),
        pytest.param(
            [done(0, text_item({"type": "refusal", "refusal": "Hello"})), completed()], id="refusal"
        ),
        pytest.param(
            [
                frame("keepalive"),
                frame("new_thing.delta", delta={"a": 1}, output_index="x"),
                b"data: [DONE]\n\ndata:\n\n",
                done(0, HELLO),
                frame("metadata", metadata={}),
                completed(),
            ],
            id="unknown events",
        ),
    ],
)
def test_text_arrives_exactly_once(stream):
    chunks, code = read(*stream)
    assert (code, blocks(chunks)) == (None, [{"type": "text", "text": "Hello"}])
    assert "".join(shown(chunks, 0)) == "Hello"
    assert chunks[-1].reason.kind == "stop"


def test_the_finished_item_outranks_its_deltas():
    halves = b"".join(delta(0, "@").replace(b"@", half) for half in (rb"\ud83d", rb"\ude00"))
    chunks, code = read(added(0, text_item()), halves, done(0, text_item("😀")), completed())
    assert (code, blocks(chunks)) == (None, [{"type": "text", "text": "😀"}])


THOUGHT = reasoning_item("Hm")


@pytest.mark.parametrize(
    "output",
    [[THOUGHT], [HELLO], [HELLO, THOUGHT], [text_item("Other")], [HELLO | {"id": "msg_renamed"}]],
    ids=["reasoning only", "message only", "reordered", "other text", "other ID"],
)
def test_the_final_array_never_changes_finished_items(output):
    stream = done(0, THOUGHT), done(1, HELLO)
    assert read(*stream, completed(*output)) == read(*stream, completed())
    assert read(*stream, completed(*output))[1] is None


def test_a_partial_final_array_finishes_the_right_item():
    call = call_item(arguments='{"a":1}')
    chunks, code = read(done(0, THOUGHT), added(1, text_item()), completed(HELLO, call))
    assert (code, blocks(chunks)) == (None, blocks(read(completed(THOUGHT, HELLO, call))[0]))


def test_an_empty_message_is_an_answer():
    chunks, code = read(done(0, THOUGHT), done(1, text_item("", phase="final_answer")), completed())
    assert (code, chunks[-1].reason.kind) == (None, "stop")


def test_interleaved_calls_keep_their_own_arguments_and_order():
    first, second = call_item(arguments='{"a":1}'), call_item(call_id="call_2", arguments='{"b":2}')
    chunks, _ = read(
        added(0, first) + added(1, second),
        delta(1, '{"b"', ARGUMENTS) + delta(0, '{"a"', ARGUMENTS),
        done(1, second) + done(0, first) + completed(),
    )
    assert (shown(chunks, 0), shown(chunks, 1)) == (['{"a"', ":1}"], ['{"b"', ":2}"])
    assert chunks[-1] == read(completed(first, second))[0][-1]


@pytest.mark.parametrize("usage", [{}, [], {"input_tokens": -1, "output_tokens": 1}, {"input_tokens": None}])
def test_odd_usage_is_dropped_and_the_reply_kept(usage):
    assert read(completed(HELLO, usage=usage))[0] == read(completed(HELLO, usage=None))[0]


def test_usage_counts_cached_tokens_apart():
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
        "output_tokens": 20,
        "output_tokens_details": {"reasoning_tokens": 15},
    }
    assert msgspec.to_builtins(read(completed(HELLO, usage=usage))[0][-2].usage) == {
        "inputTokens": 30,
        "cacheReadTokens": 60,
        "cacheWriteTokens": 10,
        "outputTokens": 20,
        "reasoningTokens": 15,
        "totalTokens": 120,
    }


CUT_CALL = call_item(arguments='{"a', status="incomplete")
REJECTED = {
    "TOOL_UNDECLARED": [[added(0, call_item(name="write"))], [completed(call_item(name="dsh.read"))]],
    "TOOL_NAMESPACE_WRONG": [[done(0, call_item(namespace=name))] for name in ("other", "functions")],
    "TOOL_ARGUMENTS_MALFORMED": [
        [done(0, call_item(arguments=bad))] for bad in ("", "{", "[]", "null", "{} {}", '{"a":NaN}', {}, None)
    ],
    "REASONING_STATE_MISSING": [[done(0, reasoning_item(encrypted_content=each))] for each in (None, "")],
    "UNSUPPORTED_OUTPUT": [
        [added(0, {"type": "web_search_call"})],
        [added(0, {"type": "tool_search_call", "arguments": {}})],
        [done(0, text_item({"type": "output_audio"}))],
        [done(0, text_item("x", role="user"))],
    ],
    "OUTPUT_ITEM_MISSING": [
        [added(0, text_item()), delta(0, "Hello"), completed()],
        [done(1, HELLO)],
        [done(0, CUT_CALL), completed()],
    ],
    "RESPONSE_INCOMPLETE": [
        [done(0, CUT_CALL), frame("incomplete", response={"incomplete_details": {"reason": "x"}})],
        [completed(HELLO, status="incomplete")],
    ],
    "RESPONSE_FAILED": [
        [done(0, HELLO), frame("failed", response={})],
        [frame("error")],
        [completed(HELLO, error={"code": "odd"})],
    ],
    "EMPTY_RESPONSE": [[completed()], [completed(reasoning_item("Hm"))]],
    "STREAM_INTERRUPTED": [[done(0, HELLO), b"data: [DONE]\n\n"], [b"<html>A portal</html>"]],
    "STREAM_MALFORMED": [
        [b"data: {\n\n"],
        [b"data: []\n\n"],
        [b'data: {"no":"type"}\n\n'],
        [b'data: {"type":"unknown","a":' + b"[" * 100_000 + b"\n\n"],
        [b'data: {"type":"unknown",}\n\n'],
        [delta(0, "never added")],
        [added(0, text_item()), delta(0, 5)],
        [added(0, text_item()), delta(0, "{", ARGUMENTS)],
        [done(0, HELLO), delta(0, "late")],
        [done(0, HELLO), done(0, HELLO)],
        [done(-1, HELLO)],
        [added(0, text_item()), done(0, reasoning_item())],
        [added(0, call_item()), done(0, call_item(call_id="call_2"))],
        [done(0, call_item()), done(1, call_item())],
        [done(0, call_item(call_id=""))],
        [done(0, text_item({"type": "output_text"}))],
    ],
}


@pytest.mark.parametrize(("code", "stream"), [(code, each) for code in REJECTED for each in REJECTED[code]])
def test_rejections(code, stream):
    chunks, found = read(*stream)
    assert found == code
    assert not any(isinstance(chunk, Finish) for chunk in chunks)


def test_the_output_limit_counts_utf8_once_and_exactly():
    stream = [added(0, text_item()), delta(0, "你"), done(0, text_item("你好")), completed(text_item("你好"))]
    assert read(*stream, max_output_bytes=ITEM_BYTES + 6)[1] is None
    assert read(*stream, max_output_bytes=ITEM_BYTES + 5)[1] == "OUTPUT_TOO_LARGE"


@pytest.mark.parametrize(
    "stream",
    [
        [added(0, text_item()), *[delta(0, "x" * 100)] * 20],
        [added(0, text_item()), delta(0, "y"), done(0, text_item("x" * 2000))],
        [added(index, text_item()) for index in range(20)],
        [done(0, reasoning_item(encrypted_content="x" * 2000))],
    ],
    ids=["deltas", "finished text", "empty items", "encrypted state"],
)
def test_nothing_grows_past_the_output_limit(stream):
    assert read(*stream, max_output_bytes=1000)[1] == "OUTPUT_TOO_LARGE"
