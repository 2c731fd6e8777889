"""Writes conversations as DSH does, and streams as the service does."""

import json
from itertools import pairwise

import msgspec
import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.models import Effort, Model
from siwc_desktop.core.responses.reply.chunks import BlockEnd, Finish
from siwc_desktop.core.responses.reply.reader import ReplyReader
from siwc_desktop.core.responses.request.body import build_body
from siwc_desktop.core.responses.request.conversation import decode_request
from siwc_desktop.core.responses.request.replay import origin_of

MODEL = "sample-1.5-vega"
READ = {"name": "read", "description": "Reads a file.", "parameters": {"type": "object", "properties": {}}}
VEGA = Model(
    MODEL,
    "Vega",
    inputs=("text", "image"),
    efforts=(Effort("low"), Effort("medium")),
    default_effort="medium",
    summaries=True,
)
ORIGIN = origin_of("account", MODEL)


def message(role, *content, **fields):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    return {"role": role, "content": blocks, **fields}


def user(*content):
    return message("user", *content, source={"kind": "user"})


def call(call_id="call_1", name="read"):
    return {"type": "tool-call", "id": call_id, "name": name, "arguments": "{}"}


def result(call_id, *content):
    return message("tool", *content, toolCallId=call_id, isError=False)


def image(data="aGVsbG8=", **fields):
    attachment = {"attachmentId": "sha256:ab", "mediaType": "image/png", "width": 8, "height": 8, "bytes": 5}
    return {"type": "image", "attachment": attachment, "data": data, "mediaType": "image/png", **fields}


def request(*messages, **options):
    options = {"model": MODEL, "messages": messages or [user("Hi")], **options}
    return decode_request(json.dumps(options).encode())


def body_of(built_from, model=VEGA, origin=ORIGIN):
    return json.loads(msgspec.json.encode(build_body(built_from, model, None, origin)))


def blocks(chunks):
    ends = sorted((chunk for chunk in chunks if isinstance(chunk, BlockEnd)), key=lambda end: end.index)
    return [msgspec.to_builtins(end.block) for end in ends]


def stored(chunks):
    """The assistant message that DSH keeps of a reply."""
    assert isinstance(chunks[-1], Finish)
    source = {"kind": "model", "replayState": msgspec.to_builtins(chunks[-1].replay_state)}
    return message("assistant", *blocks(chunks), source=source)


async def ask(provider, asked=None):
    return [chunk async for chunks in provider.stream(asked or request()) for chunk in chunks]


async def failure(provider, asked=None):
    with pytest.raises(SiwcError) as raised:
        await ask(provider, asked)
    return raised.value


def code_of(function, *arguments, **options):
    with pytest.raises(SiwcError) as raised:
        function(*arguments, **options)
    return raised.value.code


async def set_policy(provider, **values):
    await provider._parts.settings.update(lambda settings: settings.with_policy(values))


def frame(name, **fields):
    kind = name if name in ("error", "keepalive") else f"response.{name}"
    data = json.dumps({"type": kind, **fields}, ensure_ascii=False, separators=(",", ":"))
    return f"event: {kind}\ndata: {data}\n\n".encode()


def text_item(*texts, **fields):
    parts = [{"type": "output_text", "text": text} if isinstance(text, str) else text for text in texts]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": parts, **fields}


def call_item(**fields):
    item = {"type": "function_call", "call_id": "call_1", "name": "read", "namespace": "dsh"}
    return item | {"arguments": "{}"} | fields


def reasoning_item(*texts, **fields):
    summary = [{"type": "summary_text", "text": text} for text in texts]
    return {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed", **fields}


def added(index, item):
    return frame("output_item.added", output_index=index, item=item)


def done(index, item):
    return frame("output_item.done", output_index=index, item=item)


def delta(index, text, kind="output_text", **fields):
    return frame(f"{kind}.delta", output_index=index, delta=text, **fields)


def completed(*output, **fields):
    return frame("completed", response={"status": "completed", "output": output, **fields})


def read(*pieces, max_event_bytes=1 << 24, max_output_bytes=1 << 26):
    """The chunks of a stream that arrives in these pieces, and its error code, if any."""
    limits = {"max_event_bytes": max_event_bytes, "max_output_bytes": max_output_bytes}
    reader = ReplyReader({"read": "read"}, ORIGIN, **limits)
    try:
        for piece in pieces:
            reader.feed(piece)
            if reader.completed:
                return reader.chunks, None
        raise reader.early_end()
    except SiwcError as error:
        return reader.chunks, error.code


def cut(data, points):
    edges = [0, *sorted(point % (len(data) + 1) for point in points), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]
