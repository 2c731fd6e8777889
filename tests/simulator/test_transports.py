"""Compressed bodies, and the WebSocket as the `openai` SDK's own client sees it."""

import gzip
import json
import random
import socket

import openai
import pydantic
import pytest
from openai.types.responses import ResponsesServerEvent
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from siwc_desktop.simulator import Reasoning, Reply, ToolCall, faults
from siwc_desktop.simulator.limits import zstd
from tests.simulator.client import MODEL, TOOLS, USER

CREATE = {"type": "response.create", "model": MODEL, "store": False, "input": [USER]}


def post(user, content, encoding):
    headers = user.bearer | {"Content-Type": "application/json", "Content-Encoding": encoding}
    return user.http.post("/v1/responses", content=content, headers=headers)


def test_compressed_bodies(user, simulator):
    text = random.Random(0).randbytes(300_000).hex()
    body = json.dumps({"model": MODEL, "store": False, "stream": True, "input": [USER], "instructions": text})
    body = body.encode()
    narrow, wide = (zstd.compress(body, options={zstd.CompressionParameter.window_log: n}) for n in (19, 20))
    assert post(user, narrow, "zstd").status_code == 200
    for refused in (wide, narrow[:-1], narrow + narrow, body):
        assert post(user, refused, "zstd").json() == {"detail": "Bad Request"}
    assert post(user, gzip.compress(body), "gzip").status_code == 400
    simulator.limits.plain_body_bytes = len(body) - 1
    assert (post(user, body, "").status_code, post(user, narrow, "zstd").status_code) == (503, 200)
    simulator.limits.zstd = False
    assert post(user, narrow, "zstd").status_code == 400


def test_the_sdk_continues_a_conversation(user, simulator):
    schema = pydantic.TypeAdapter(ResponsesServerEvent)

    def respond(connection, **fields):
        connection.response.create(model=MODEL, store=False, tools=TOOLS, **fields)
        while True:
            event = json.loads(connection.recv_bytes())
            if event["type"] in ("error", "response.completed", "response.output_item.done"):
                parsed = schema.validate_python(event)
                if parsed.type != "response.output_item.done":
                    return parsed

    simulator.script(Reply(Reasoning("Hm"), ToolCall("read", call_id="c1")), "Done")
    output = [{"type": "function_call_output", "call_id": "c1", "output": "text"}]
    with (
        openai.OpenAI(api_key=user.tokens["access_token"], base_url=f"{simulator.url}/v1") as sdk,
        sdk.responses.connect() as connection,
    ):
        first = respond(connection, input=[USER], include=["reasoning.encrypted_content"]).response
        second = respond(connection, input=output, previous_response_id=first.id).response
        assert second.usage.input_tokens_details.cached_tokens == first.usage.input_tokens
        refusal = respond(connection, input=output, previous_response_id=first.id)
    assert (refusal.status, refusal.error.code) == (400, "previous_response_not_found")


def open_socket(user, simulator, headers=None):
    url = f"ws://127.0.0.1:{simulator.port}/v1/responses"
    return connect(url, additional_headers=user.bearer if headers is None else headers, proxy=None)


def until_closed(connection):
    events = []
    with pytest.raises(ConnectionClosed) as closed:  # noqa: PT012
        while True:
            events.append(json.loads(connection.recv(30)))
    return events, closed.value.rcvd and closed.value.rcvd.code


def test_a_handshake_needs_a_token(user, simulator):
    with pytest.raises(InvalidStatus, match="401"), open_socket(user, simulator, {}):
        pass


@pytest.mark.parametrize(
    "change",
    [{"stream": True}, {"type": "other"}, {"store": True}, {"temperature": 1}, {"previous_response_id": "r"}],
)
def test_a_refusal_is_an_event_and_ends_the_socket(user, simulator, change):
    with open_socket(user, simulator) as connection:
        connection.send(json.dumps(CREATE | change))
        [event], _ = until_closed(connection)
    assert (event["type"], event["status"]) == ("error", 400)


def test_faults_apply_to_messages(user, simulator):
    simulator.fail("responses", faults.rate_limit(3))
    with open_socket(user, simulator) as connection:
        connection.send(json.dumps(CREATE))
        [event], _ = until_closed(connection)
    assert (event["status"], event["error"]["headers"]) == (429, {"Retry-After": "3"})


def test_the_size_and_age_limits(user, simulator):
    with open_socket(user, simulator) as connection:
        connection.send("x" * ((16 << 20) + 2))
        assert until_closed(connection) == ([], 1009)
    simulator.limits.socket_seconds = 0.01
    with open_socket(user, simulator) as connection:
        [event], _ = until_closed(connection)
    assert event["error"]["code"] == "websocket_connection_limit_reached"


def test_a_missed_pong_ends_the_socket(user, simulator):
    simulator.limits.ping_seconds = 0.01
    headers = user.bearer | {
        "Host": "127.0.0.1",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    lines = ["GET /v1/responses HTTP/1.1", *map(": ".join, headers.items()), "", ""]
    with socket.create_connection(("127.0.0.1", simulator.port), 30) as raw, raw.makefile("rb") as received:
        raw.sendall("\r\n".join(lines).encode())
        assert received.read().endswith(b"\x89\x00\x88\x02" + (1011).to_bytes(2))
