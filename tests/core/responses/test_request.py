import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.responses.request.body import affinity, refuse_controls
from siwc_desktop.core.responses.request.conversation import decode_request
from siwc_desktop.core.responses.request.images import MAX_IMAGE_BYTES
from siwc_desktop.dsh.bridge.host_types import host_failure
from tests.core.responses.helpers import (
    MODEL,
    READ,
    VEGA,
    body_of,
    call,
    code_of,
    image,
    message,
    request,
    result,
    user,
)

PNG = {"type": "input_image", "image_url": "data:image/png;base64,aGVsbG8=", "detail": "auto"}


def said(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def test_a_whole_request():
    body = body_of(
        request(
            message("system", "Be brief."),
            user("Look", image()),
            message("assistant", {"type": "reasoning", "text": "Foreign"}, "On it", call("a"), call("b")),
            result("b", "one", "two"),
            result("a", "A picture", image()),
            message("developer", "A note"),
            message("system", "A late rule"),
            system="First.",
            tools=[READ],
            toolHistory={"tools": [READ]},
            provider="chatgpt-subscription",
        )
    )
    calling = {"type": "function_call", "namespace": "dsh", "name": "read", "arguments": "{}"}
    namespace = body.pop("tools")[0]
    assert (namespace["type"], namespace["name"]) == ("namespace", "dsh")
    assert namespace["tools"] == [{"type": "function", **READ, "strict": False}]
    assert body == {
        "model": MODEL,
        "store": False,
        "stream": True,
        "include": ["reasoning.encrypted_content"],
        "instructions": "First.\n\nBe brief.",
        "reasoning": {"effort": "medium", "summary": "auto"},
        "input": [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Look"}, PNG]},
            {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "On it", "annotations": []}],
            },
            {**calling, "call_id": "a"},
            {**calling, "call_id": "b"},
            {"type": "function_call_output", "call_id": "b", "output": "one\ntwo"},
            {
                "type": "function_call_output",
                "call_id": "a",
                "output": [{"type": "input_text", "text": "A picture"}, PNG],
            },
            said("developer", "A note"),
            said("developer", "A late rule"),
        ],
    }


def test_only_what_the_catalog_lists_is_asked_for():
    assert body_of(request(reasoningEffort="low"), replace(VEGA, summaries=False))["reasoning"] == {
        "effort": "low"
    }
    assert body_of(request(tools=[]), Model(MODEL, "Bare")).keys() == {
        "model",
        "store",
        "stream",
        "include",
        "input",
    }


@pytest.mark.parametrize("purpose", [None, "compaction", "session-title"])
@pytest.mark.parametrize(
    ("control", "code"),
    [
        ({"maxTokens": 65536}, "UNSUPPORTED_MAX_TOKENS"),
        ({"maxTokens": 0}, "UNSUPPORTED_MAX_TOKENS"),
        ({"temperature": 0}, "UNSUPPORTED_TEMPERATURE"),
        ({"stop": ["END"]}, "UNSUPPORTED_STOP"),
    ],
)
def test_generation_controls_are_refused_for_every_purpose(control, code, purpose):
    assert code_of(refuse_controls, request(purpose=purpose, **control)) == code


@pytest.mark.parametrize(
    ("refused", "code"),
    [
        (request(reasoningEffort="ultra"), "UNSUPPORTED_REASONING_EFFORT"),
        (request(reasoningEffort="high"), "UNSUPPORTED_REASONING_EFFORT"),
        (request(tools=[READ, READ]), "TOOL_DUPLICATED"),
        (request(message("system", "Only this"), user("")), "REQUEST_EMPTY"),
        (request(user(call())), "UNSUPPORTED_CONTENT"),
        (request(message("assistant", image())), "UNSUPPORTED_CONTENT"),
        (request(user(image(None, url="https://example.com/a.png"))), "IMAGE_UNAVAILABLE"),
        (request(user(image(mediaType="image/svg+xml"))), "IMAGE_UNAVAILABLE"),
    ],
)
def test_rejections(refused, code):
    assert code_of(body_of, refused) == code


def test_a_text_model_refuses_an_image_but_takes_an_offloaded_one():
    text_only = replace(VEGA, inputs=("text",))
    assert code_of(body_of, request(user(image())), text_only) == "UNSUPPORTED_IMAGE_INPUT"
    [part] = body_of(request(user(image(None, offloaded=True))), text_only)["input"][0]["content"]
    assert part["type"] == "input_text"
    assert "sha256:ab" in part["text"]


def test_the_host_is_told_to_offload_the_oldest_images_down_to_half_the_limit():
    half = request(user(image("A" * (MAX_IMAGE_BYTES // 2)))).messages
    small = request(user(image(), image(offloaded=True), image())).messages
    assert len(body_of(replace(request(), messages=half * 2))["input"]) == 2
    with pytest.raises(SiwcError) as raised:
        body_of(replace(request(), messages=small + half * 2))
    reaction = host_failure(raised.value)
    assert (reaction.code, reaction.offload_images) == ("IMAGE_OFFLOAD_REQUIRED", 3)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"[]",
        b'{"model":"\xff","messages":[]}',
        b'{"x":' + b"[" * 100_000,
        b'{"model":"m","messages":[{"role":"user","content":[{"type":"CANARY"}]}]}',
    ],
    ids=["empty", "array", "not UTF-8", "deep", "unknown block"],
)
def test_an_unreadable_request_is_refused_without_being_quoted(data):
    with pytest.raises(SiwcError, match="REQUEST_INVALID") as raised:
        decode_request(data)
    assert "CANARY" not in str(raised.value)


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud83d", "好", '"']), min_size=1).map("".join))
def test_only_lone_surrogates_are_mended(text):
    well_formed = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert body_of(request(user(text)))["input"] == [said("user", well_formed)]


SESSIONS = [
    "plain",
    "会话/一",
    "😀",
    'a"b\\c',
    "\0\b\t\n\f\r\x1f\x7f",
    "\u2028\ufffd",
    "cut\ud83d",
    "\ude00\ud83d",
]
DERIVATION = r"""
const fs = require("node:fs"), { createHash } = require("node:crypto");
for (const id of JSON.parse(fs.readFileSync(0, "utf8")))
  console.log("dsh_" + createHash("sha256").update(JSON.stringify(["\u8d26\u6237", id])).digest("base64url"));
"""


def test_affinity_equals_the_javascript_derivation():
    node = [shutil.which("node"), "--eval", DERIVATION]
    derived = subprocess.run(node, input=json.dumps(SESSIONS), capture_output=True, text=True, check=True)
    assert [
        affinity("账户", request(sessionId=each).session_id) for each in SESSIONS
    ] == derived.stdout.split()


def test_a_huge_number_in_a_skipped_field_does_not_spoil_an_odd_session_id():
    data = rb'{"model":"m","messages":[],"sessionId":"\ud83d","x":%s}' % (b"9" * 5000)
    assert decode_request(data).session_id == "\ud83d"
