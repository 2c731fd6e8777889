import pytest

from siwc_desktop.simulator import (
    Completed,
    Eof,
    Failed,
    Incomplete,
    Reasoning,
    Refusal,
    Reply,
    Text,
    ToolCall,
    Usage,
)
from tests.simulator.client import TOOLS, USER, events, items

FORBIDDEN = """background conversation max_output_tokens max_tool_calls metadata moderation
multi_agent previous_response_id prompt prompt_cache_retention safety_identifier temperature
top_logprobs top_p truncation user prompt_cache_options"""
CALL = {
    "type": "function_call",
    "namespace": "dsh",
    "call_id": "c1",
    "name": "read",
    "arguments": "{}",
}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "done"}
IMAGE = {
    "role": "user",
    "content": [{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}],
}
STATE = ["reasoning.encrypted_content"]


def types(response):
    return [each["type"].removeprefix("response.") for each in events(response)]


def test_newer_models_need_a_client_version(user):
    def slugs(**query):
        return {model["slug"] for model in user.models(**query).json()["models"]}

    assert slugs(client_version="999.0.0") - slugs() == {"sample-2-lyra"}


def test_forbidden_fields(user):
    for name in FORBIDDEN.split():
        assert user.respond(**{name: 1}).json() == {"detail": f"Unsupported parameter: {name}"}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"store": None}, "Store must be set to false"),
        ({"stream": False}, "Stream must be set to true"),
        ({"model": "unknown"}, "is not supported when using Codex"),
        ({"input": "Hello"}, "Input must be"),
        ({"reasoning": {"effort": "ultra"}}, "invalid_value"),
        ({"reasoning": {"effort": "minimal"}}, "unsupported_value"),
        ({"input": [{"type": "message", "role": "system", "content": "x"}]}, "System messages"),
        ({"input": [USER | {"role": "assistant"}]}, "input_text"),
        ({"tools": [{"type": "file_search"}]}, "unsupported_capability"),
        ({"tools": [{"type": "function", "name": "a.b"}]}, "must match"),
        ({"input": [CALL]}, "No tool output found"),
        ({"input": [OUTPUT]}, "No tool call found"),
        ({"input": [CALL | {"call_id": "a|b"}]}, "must match"),
        ({"tools": TOOLS, "input": [CALL | {"namespace": None}, OUTPUT]}, "Missing namespace"),
        ({"model": "sample-1-text", "input": [IMAGE]}, "does not take images"),
    ],
)
def test_a_broken_rule_is_refused_and_spares_the_script(user, change, said):
    user.sim.script("Kept")
    response = user.respond(**change)
    assert response.status_code == 400
    assert said in response.text
    assert user.sim.requests("responses")[0].refusal == response.json()
    accepted = user.respond(tools=TOOLS, input=[IMAGE, CALL, OUTPUT])
    assert items(accepted)[0]["content"][0]["text"] == "Kept"


def test_the_stream_is_as_odd_as_the_real_one(user):
    user.sim.script(Reply(Text(["Hel", "lo"])))
    response = user.respond(tools=TOOLS, prompt_cache_key="mine")
    assert not {"content-type", "x-request-id"} & set(response.headers)
    assert {"x-oai-request-id", "date"} <= set(response.headers)
    assert " ".join(types(response)) == (
        "created in_progress output_item.added content_part.added output_text.delta "
        "output_text.delta output_text.done content_part.done output_item.done metadata completed"
    )
    stream = events(response)
    assert [each["sequence_number"] for each in stream] == list(range(len(stream)))
    assert stream[4]["obfuscation"]
    final = stream[-1]["response"]
    assert (final["output"], final["tools"]) == ([], TOOLS)
    assert final["prompt_cache_key"] != "mine"


def test_every_kind_of_item(user):
    calls = ToolCall("read", {"path": "文件"}), ToolCall("read", ["{", "}"])
    text = Text("Looking", phase="commentary", deltas=False)
    user.sim.script(Reply(Reasoning("One", "Two"), text, Refusal("No"), *calls))
    response = user.respond(tools=TOOLS, reasoning={"summary": "auto"})
    thought, message, refusal, first, second = items(response)
    assert [part["text"] for part in thought["summary"]] == ["One", "Two"]
    assert "encrypted_content" not in thought
    assert "output_text.delta" not in types(response)
    assert (message["phase"], message["content"][0]["text"]) == ("commentary", "Looking")
    assert refusal["content"] == [{"type": "refusal", "refusal": "No"}]
    assert (first["namespace"], first["arguments"]) == ("dsh", '{"path":"文件"}')
    assert first["call_id"] != second["call_id"]


def test_reasoning_replays_only_whole_and_for_its_account_and_model(user):
    response = user.respond(include=STATE)
    whole, partial = items(response)[0], events(response)[2]["item"]
    assert user.respond(input=[whole, USER]).status_code == 200
    assert user.respond(input=[whole | {"encrypted_content": None}]).status_code == 404
    refused = [user.respond(input=[partial]), user.respond(input=[whole], model="sample-2-lyra")]
    user.client_id = None
    user.sign_in("workspace")
    refused.append(user.respond(input=[whole]))
    assert {each.json()["error"]["code"] for each in refused} == {"invalid_encrypted_content"}


def test_only_an_affinity_header_earns_cached_tokens(user):
    def usage(history, **headers):
        stream = events(user.respond(headers, input=history, prompt_cache_key="same"))
        counts = stream[-1]["response"]["usage"]
        return counts["input_tokens"], counts["input_tokens_details"]["cached_tokens"]

    first, cold = usage([USER], session_id="a")
    assert (cold, usage([USER, USER], session_id="a")[1]) == (0, first)
    assert usage([IMAGE, USER], session_id="a")[1] == 0
    assert usage([USER], session_id="b")[1] == usage([USER])[1] == usage([USER])[1] == 0


@pytest.mark.parametrize(
    ("reply", "last"),
    [
        (Reply(Failed()), ["error", "failed"]),
        (Reply(Failed(error_event=None)), ["in_progress", "failed"]),
        (Reply("Hi", Incomplete()), ["output_item.done", "incomplete"]),
        (Reply(Text(["Hi", Eof(), "never"])), ["content_part.added", "output_text.delta"]),
        (Reply(Eof(), opening=False), []),
    ],
)
def test_endings(user, reply, last):
    user.sim.script(reply)
    assert types(user.respond())[-2:] == last


def test_a_responder_sees_the_request(user):
    user.sim.respond_with(
        lambda record: Reply(record.account, Completed(filled_output=True), usage=Usage(7, 3))
    )
    final = events(user.respond())[-1]["response"]
    assert (final["output"][0]["content"][0]["text"], final["usage"]["total_tokens"]) == ("plus", 10)


def test_input_past_the_context_window_fails_in_the_stream(user):
    user.sim.catalog = {"models": [{"slug": "tiny", "context_window": 5}]}
    assert events(user.respond(model="tiny"))[2]["error"]["code"] == "context_length_exceeded"


def test_the_default_reply_follows_simple_instructions(user):
    def answer(*history):
        return items(user.respond(tools=TOOLS, input=history))[-1]

    assert answer({"role": "user", "content": "Call the read tool."})["name"] == "read"
    assert answer(CALL, OUTPUT)["content"][0]["text"] == "The tool answered: done"
    told = {"role": "user", "content": "The code word is heron."}
    assert answer(told, USER)["content"][0]["text"] == "The code word is heron."
