import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.replay import origin_of
from siwc_desktop.dsh.bridge.host_types import host_failure
from siwc_desktop.simulator import Reasoning, Reply, Text, ToolCall, approve, faults
from tests.core.responses.helpers import (
    MODEL,
    READ,
    ask,
    body_of,
    completed,
    failure,
    read,
    reasoning_item,
    request,
    result,
    stored,
    text_item,
    user,
)
from tests.support.accounts import sign_in

REASONING = reasoning_item("One\n\nparagraph 😀", "Two")
PARTS = [{"type": "output_text", "text": "Well, ", "annotations": []}, {"type": "refusal", "refusal": "no."}]
ANSWER = {"type": "message", "role": "assistant", "content": PARTS, "phase": "final_answer"}
VISIBLE = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "output_text", "text": "Well, no.", "annotations": []}],
}


@pytest.fixture
def answer():
    return stored(read(completed(REASONING, text_item(*PARTS, phase="final_answer")))[0])


def sent(answer, **options):
    return body_of(request(user("Hi"), answer), **options)["input"][1:]


def test_an_unedited_message_goes_back_as_it_came(answer):
    assert sent(answer) == [REASONING, ANSWER]


@pytest.mark.parametrize("origin", [origin_of("other", MODEL), origin_of("account", "other")])
def test_another_account_or_model_gets_the_visible_history(answer, origin):
    assert sent(answer, origin=origin) == [VISIBLE]


@pytest.mark.parametrize(
    "change",
    [
        lambda answer: answer["content"][0].update(text="Edited"),
        lambda answer: answer["content"].reverse(),
        lambda answer: answer["content"].pop(0),
        lambda answer: answer["source"]["replayState"]["response"].update(version=2),
        lambda answer: answer["source"]["replayState"]["blocks"][0].update(encrypted=5),
        lambda answer: answer["source"].update(replayState={"response": {}, "blocks": [{}, {}]}),
        lambda answer: answer["source"].update(replayState=None),
        lambda answer: answer.pop("source"),
    ],
    ids=["edited", "reordered", "misaligned", "newer", "damaged", "foreign", "null", "absent"],
)
def test_state_that_does_not_fit_gives_the_visible_history(answer, change):
    change(answer)
    assert sent(answer) == [VISIBLE]


@pytest.mark.parametrize(("pruned", "left"), [(0, [ANSWER]), (1, [])])
def test_replay_follows_pruning(answer, pruned, left):
    del answer["content"][pruned], answer["source"]["replayState"]["blocks"][pruned]
    assert sent(answer) == left


async def tool_turn(provider, simulator, history, session="one"):
    simulator.script(Reply(Reasoning(), Text("Reading", "commentary"), ToolCall("read", {"path": "a"})))
    answer = stored(await ask(provider, request(*history, tools=[READ], sessionId=session)))
    return [*history, answer, result(answer["content"][-1]["id"], "Contents")]


def replayed(simulator):
    items = simulator.requests("responses")[-1].body["input"]
    return [item.get("phase") or item["type"] for item in items if "phase" in item or "summary" in item]


async def test_state_outlives_the_process_but_not_an_edit_or_a_change_of_account(signed_in, simulator):
    history = await tool_turn(signed_in, simulator, [user("Hi")])
    restarted = Provider(signed_in.home)
    await ask(restarted, request(*history, tools=[READ]))
    await restarted.aclose()
    assert replayed(simulator) == ["reasoning", "commentary"]

    edited = {**history[1], "content": [*history[1]["content"]]}
    edited["content"][2] = {**edited["content"][2], "arguments": '{"path":"b"}'}
    await ask(signed_in, request(history[0], edited, history[2], tools=[READ]))
    assert replayed(simulator) == []

    other = await sign_in(signed_in, lambda url: approve(url, "pro"), new=True)
    await signed_in.select_account(other.id)
    await ask(signed_in, request(*history, tools=[READ]))
    assert replayed(simulator) == []


async def test_such_a_refusal_is_not_retried_when_nothing_was_replayed(signed_in, simulator):
    simulator.fail("responses", faults.api_error(400, "invalid_encrypted_content"))
    assert host_failure(await failure(signed_in)).code == "REPLAY_REFUSED"
    assert len(simulator.requests("responses")) == 1
