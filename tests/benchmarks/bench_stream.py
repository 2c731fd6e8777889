"""CPU time from a request to its finished blocks, through `Provider.stream`, beside the openai SDK."""

import random
import time
from functools import partial

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.chunks import BlockEnd, Finish
from siwc_desktop.core.responses.conversation import Message, Request, TextBlock, Tool
from tests.benchmarks.canned import MODEL, Stream, in_bulk, rig
from tests.benchmarks.measure import MIB, Row, allocated_mib, interleaved

REQUEST = Request(MODEL, [Message("user", [TextBlock("Hi")])], tools=[Tool("read")], session_id="bench")
ENGLISH = [" the", " stream", " of", " tokens", ",", ".\n", " is", " decoded", " `once`", ' "here"']
CHINESE = ["这个", "函数", "的", "返回值", "，", "。\n", "是", "一个", "列表", "😀"]


def words(count, vocabulary=ENGLISH):
    return random.Random(count).choices(vocabulary, k=count)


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


async def theirs(sdk):
    start, items = time.process_time(), []
    async for event in await sdk.responses.create(model=MODEL, input="Hi", store=False, stream=True):
        if event.type == "response.output_item.done":
            items.append(event.item)
    spent = time.process_time() - start
    assert items
    assert event.type == "response.completed"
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


def beside_the_sdk():
    english = Stream().text(words(50_000)).complete()
    arguments = ['{"content":"', *words(50_000, ["def", " name", "(x", "):", "\\n", " return"]), '"}']
    cases = {
        "50,000 events in 64 KiB chunks": (in_bulk(english), 5),
        "50,000 events, one a chunk": (english, 2),
        "50,000 Chinese events in 64 KiB chunks": (
            in_bulk(Stream().text(words(50_000, CHINESE)).complete()),
            5,
        ),
        "50,000 tool argument events in 64 KiB chunks": (in_bulk(Stream().call(arguments).complete()), 5),
        "4,000 small items in 64 KiB chunks": (in_bulk(small_items(4000)), 5),
        "20 events, one a chunk": (Stream().text(words(20)).complete(), 2),
    }
    with rig({str(number): chunks for number, (chunks, _) in enumerate(cases.values())}) as ready:

        def with_ours():
            return ready.run(ours(ready.provider))

        for number, (work, (chunks, target)) in enumerate(cases.items()):
            ready.choose(number)
            runs = 101 if sum(map(len, chunks)) < MIB else 5
            medians = interleaved(with_ours, lambda: ready.run(theirs(ready.sdk)), runs=runs)
            memory = allocated_mib(with_ours)
            yield Row(f"Stream, CPU: {work}", *medians, "openai", faster=target, allocated=memory)


def growth():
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
            yield Row(f"Stream, CPU: ten times the size, as {shape}", *medians, "a tenth of it", within=15)
        for code in ("EVENT_TOO_LARGE", "OUTPUT_TOO_LARGE"):
            [spent] = interleaved(partial(time_of, code, partial(refusal, code=code)), runs=3)
            yield Row(f"Stream, CPU: reaching {code} at the default limit", spent, under=1000)


def run():
    yield from beside_the_sdk()
    yield from growth()
