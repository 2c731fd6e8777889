"""From DSH's JSON to the wire: how the cost grows with the history, and how soon a limit refuses."""

import random
import time
from functools import partial

import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.request.body import build_body
from siwc_desktop.core.responses.request.conversation import (
    ReasoningBlock,
    TextBlock,
    ToolCallBlock,
    decode_request,
)
from siwc_desktop.core.responses.request.replay import ReplayBlock, ReplayState, digest_of, origin_of
from tests.benchmarks.canned import MODEL, Stream, rig
from tests.benchmarks.measure import Row, allocated_mib, interleaved

ENGLISH = ["def", "return", "the", "value", "of", "self.items[0]", '"name"', "\n   ", "for", "each", "in"]
TOOLS = [
    {
        "name": f"tool_{number}",
        "description": "Does one thing to a file. " * 20,
        "parameters": {"type": "object", "properties": {name: {"type": "string"} for name in "abcde"}},
    }
    for number in range(20)
]


def history(origin, items, item_bytes):
    """DSH's JSON for an agent's session: each step is a prompt, reasoning, a remark, a call and a result."""
    chance = random.Random(items)

    def prose(share):
        text = " ".join(chance.choices(ENGLISH, k=int(item_bytes * share) // 4 + 1))
        return text.encode()[: int(item_bytes * share)].decode(errors="ignore")

    def message(role, content, source, **fields):
        return {
            "role": role,
            "id": chance.randbytes(18).hex(),
            "content": content,
            "source": source,
            **fields,
        }

    messages = []
    for step in range(items // 5):
        call = ToolCallBlock(f"call_{step:024}", "tool_1", msgspec.json.encode({"a": prose(0.2)}).decode())
        thought, remark = ReasoningBlock(prose(0.2)), TextBlock(prose(0.4))
        entries = [
            ReplayBlock(digest_of(thought), f"rs_{step:048}", chance.randbytes(item_bytes * 6 // 10).hex()),
            ReplayBlock(digest_of(remark), phase="commentary"),
            ReplayBlock(digest_of(call)),
        ]
        source = {"kind": "model", "model": MODEL, "replayState": ReplayState(origin, entries)}
        messages += [
            message("user", [TextBlock(prose(0.3))], {"kind": "user"}),
            message("assistant", [thought, remark, call], source),
            message("tool", [TextBlock(prose(2.2))], {"kind": "tool"}, toolCallId=call.id, isError=False),
        ]
    return msgspec.json.encode({"model": MODEL, "messages": messages, "tools": TOOLS, "sessionId": "bench"})


async def ours(ready, data):
    async for _ in ready.provider.stream(decode_request(data)):
        pass


async def processor_time(ready, data):
    start = time.process_time()
    await ours(ready, data)
    return (time.process_time() - start) * 1000


async def refusal(ready, data, code):
    start = time.perf_counter()
    try:
        await ours(ready, data)
    except SiwcError as error:
        if error.code == code:
            return (time.perf_counter() - start) * 1000
        raise
    raise AssertionError("the limit was not enforced")


def run():
    with rig({"reply": Stream().text(["Done."]).complete()}) as ready:
        ready.choose("reply")
        origin = origin_of(ready.provider.read_accounts().active_id, MODEL)
        model = ready.run(ready.provider._parts.catalogs.model(MODEL))

        def timed(measure, *arguments):
            return ready.run(measure(ready, *arguments))

        large, tenth = history(origin, 20_000, 1200), history(origin, 2000, 1200)
        built = build_body(decode_request(tenth), model, None, origin)
        assert len(built.input) == 2000, "the reasoning was not replayed"
        medians = interleaved(
            partial(timed, processor_time, large), partial(timed, processor_time, tenth), runs=5
        )
        memory = allocated_mib(partial(timed, ours, large))
        yield Row(
            "Request, CPU: ten times the history", *medians, "a tenth of it", within=15, allocated=memory
        )

        image = {"type": "image", "attachment": {"attachmentId": "a"}, "mediaType": "image/png"}
        for code, content in [
            ("REQUEST_TOO_LARGE", [TextBlock("x" * (1 << 20))] * 65),
            ("IMAGE_OFFLOAD_REQUIRED", [image | {"data": "A" * (1 << 20)}] * 21),
        ]:
            data = msgspec.json.encode({"model": MODEL, "messages": [{"role": "user", "content": content}]})
            [spent] = interleaved(partial(timed, refusal, data, code), runs=3)
            yield Row(f"Request: refusing with {code} at the default limit", spent, under=1000)
