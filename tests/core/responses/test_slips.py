"""What a model gets wrong, and what is made of it."""

import json
from itertools import chain, cycle

import pytest
from msgspec.structs import replace

from siwc_desktop.simulator import Completed, Incomplete, Reasoning, Reply, Text, ToolCall
from tests.core.responses.helpers import (
    READ,
    added,
    ask,
    blocks,
    delta,
    done,
    failure,
    frame,
    read,
    request,
    stored,
    text_item,
    user,
)

ASKED = request(tools=[READ])


@pytest.mark.parametrize(
    ("start", "units"),
    [
        ('{"path": "a"', [" " * 16]),
        ('{"path": "a', ["ha\\n" * 100]),
        ('{"path": "a', ["我需要再次检查这个文件以确保所有内容都是正确的。"]),
        ('{"path": "a"', [" \n", "\t\t", "\r\n   "]),
        ('{"path": "a', ["\\n", " \\t", "\\n  "]),
        ('{"path": "a', ["ha"]),
        ('{"path": "a"}', ['}]"', "的的"]),
        ('{"path": "', ["again\\n" * 1000]),
    ],
    ids=[
        "spaces",
        "short lines",
        "a Chinese sentence",
        "blanks",
        "escaped blanks",
        "a unit",
        "after the end",
        "lines",
    ],
)
async def test_arguments_that_never_end_are_an_invalid_call(signed_in, simulator, start, units):
    simulator.script(Reply(ToolCall("read", chain([start], cycle(units)))))
    error = await failure(signed_in, ASKED)
    assert (error.code, "without end" in error.message) == ("TOOL_ARGUMENTS_MALFORMED", True)
    simulator.wait_for(lambda: simulator.requests("responses")[0].disconnected)


@pytest.mark.parametrize(
    "content",
    [
        "0,0,0\n" * 15_000,
        json.dumps([0] * 4096),
        "=" * 4000,
        " " * 3000,
        "".join(f"{n:08x}" for n in range(20_000)),
    ],
    ids=["equal lines", "a map of zeros", "a rule", "padding", "one long line"],
)
async def test_long_real_arguments_pass(signed_in, simulator, content):
    text = json.dumps({"content": content})
    simulator.script(Reply(ToolCall("read", [text[at : at + 500] for at in range(0, len(text), 500)])))
    assert blocks(await ask(signed_in, ASKED))[0]["arguments"] == text


@pytest.mark.parametrize("namespace", ["", "read"])
async def test_a_declared_tool_runs_without_its_namespace(signed_in, simulator, namespace):
    simulator.script(Reply(ToolCall("read", namespace=namespace)))
    assert (await ask(signed_in, ASKED))[-1].reason.kind == "tool-calls"


@pytest.mark.parametrize(
    ("step", "end_turn", "unfinished"),
    [
        ("Looking.", False, True),
        ("Done.", True, False),
        ("Done.", None, False),
        (ToolCall("read"), False, False),
    ],
)
async def test_a_progress_note_is_marked(signed_in, simulator, step, end_turn, unfinished):
    simulator.script(Reply(step, Completed(end_turn=end_turn)))
    assert (await ask(signed_in, replace(ASKED, takes_notices=True)))[-1].unfinished is unfinished


async def test_text_that_is_cut_at_the_output_limit_is_kept_and_replayed(signed_in, simulator):
    simulator.script(Reply(Reasoning("Hm."), Text(["第一", " part", Incomplete()])))
    chunks = await ask(signed_in)
    assert (chunks[-1].reason.kind, blocks(chunks)[1]["text"]) == ("max-tokens", "第一 part")
    assert chunks[-2].usage.output_tokens > 32
    await ask(signed_in, request(user("Hi"), stored(chunks), user("Go on.")))
    kinds = [item["type"] for item in simulator.requests("responses")[1].body["input"]]
    assert kinds == ["message", "reasoning", "message", "message"]


@pytest.mark.parametrize(
    "steps",
    [
        [Text(["Half", Incomplete("content_filter")])],
        [Reasoning("Hm."), ToolCall("read", ["{", Incomplete()])],
    ],
)
async def test_with_no_text_or_another_cause_an_incomplete_reply_fails(signed_in, simulator, steps):
    simulator.script(Reply(*steps))
    assert (await failure(signed_in, ASKED)).code == "RESPONSE_INCOMPLETE"


@pytest.mark.parametrize("deltas", [[], ["A long"]])
def test_cut_text_that_was_held_back_is_kept(deltas):
    item = text_item("A long text", status="incomplete")
    ending = frame("incomplete", response={"incomplete_details": {"reason": "max_output_tokens"}})
    chunks, code = read(added(0, text_item()), *(delta(0, each) for each in deltas), done(0, item), ending)
    assert (code, blocks(chunks)) == (None, [{"type": "text", "text": "A long text"}])
