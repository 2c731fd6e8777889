"""CPU time to read a reply through `Provider.stream`: how it grows with size, and at the limits."""

import random
import time
from functools import partial

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.reply.chunks import BlockEnd, Finish
from siwc_desktop.core.responses.request.conversation import Message, Request, TextBlock, Tool
from tests.benchmarks.canned import MODEL, Stream, in_bulk, rig
from tests.benchmarks.measure import MIB, Row, allocated_mib, interleaved

REQUEST = Request(MODEL, [Message("user", [TextBlock("Hi")])], tools=[Tool("read")], session_id="bench")
ENGLISH = [" the", " stream", " of", " tokens", ",", ".\n", " is", " decoded", " `once`", ' "here"']


def words(count):
    return random.Random(count).choices(ENGLISH, k=count)


def small_items(count):
    stream = Stream()
    for _ in range(count // 2):
        stream.text(["Reading", " it"]).call(['{"path":', '"a.txt"}'])
    return stream.complete()


async def ours(provider):
    start, blocks = time.process_time(), []
    async for chunks in provider.stream(REQUEST):
        blocks += [chunk.block for chunk in chunks if type(chunk) is BlockEnd]
    spent = time.process_time() - start
    assert blocks
    assert isinstance(chunks[-1], Finish)
    return spent * 1000


async def refusal(provider, code):
    start = time.process_time()
    try:
        await ours(provider)
    except SiwcError as error:
        if error.code == code:
            return (time.process_time() - start) * 1000
        raise
    raise AssertionError("the limit was not enforced")


def run():
    shapes = {
        "one event": lambda scale: Stream().text(["x" * MIB * scale]).complete(),
        "events": lambda scale: Stream().text(words(10_000 * scale)).complete(),
        "items": lambda scale: small_items(1000 * scale),
    }
    replies = {
        f"{number}x{scale}": in_bulk(make(scale))
        for number, make in enumerate(shapes.values())
        for scale in (1, 10)
    }
    replies["EVENT_TOO_LARGE"] = in_bulk([b"data: " + b"x" * 32 * MIB])
    replies["OUTPUT_TOO_LARGE"] = Stream().text(["x" * MIB] * 65).frames[:-3]
    with rig(replies) as ready:

        def time_of(name, measure=ours):
            ready.choose(name)
            return ready.run(measure(ready.provider))

        for number, shape in enumerate(shapes):
            medians = interleaved(partial(time_of, f"{number}x10"), partial(time_of, f"{number}x1"), runs=5)
            memory = allocated_mib(partial(time_of, f"{number}x10"))
            work = f"Stream, CPU: ten times the size, as {shape}"
            yield Row(work, *medians, "a tenth of it", within=15, allocated=memory)
        for code in ("EVENT_TOO_LARGE", "OUTPUT_TOO_LARGE"):
            [spent] = interleaved(partial(time_of, code, partial(refusal, code=code)), runs=3)
            yield Row(f"Stream, CPU: reaching {code} at the default limit", spent, under=1000)
