"""One small request that shows whether an account and a model work."""

from collections.abc import Callable
from contextlib import aclosing
from typing import NamedTuple

from siwc_desktop.core.responses.reply.chunks import BlockEnd, Stream, TextDelta, Usage, UsageChunk
from siwc_desktop.core.responses.request.conversation import Message, Request, TextBlock

PROMPT = "This is a connection test. Reply with one short, friendly sentence."


class ProbeResult(NamedTuple):
    text: str
    usage: Usage | None


def probe_request(model_slug: str) -> Request:
    return Request(model_slug, [Message("user", [TextBlock(PROMPT)])])


async def read_probe(reply: Stream, on_text: Callable[[str], object]) -> ProbeResult:
    texts, usage = [], None
    async with aclosing(reply):
        async for chunks in reply:
            if delta := "".join(chunk.text for chunk in chunks if isinstance(chunk, TextDelta)):
                on_text(delta)
            for chunk in chunks:
                if isinstance(chunk, BlockEnd) and isinstance(chunk.block, TextBlock):
                    texts.append(chunk.block.text)
                elif isinstance(chunk, UsageChunk):
                    usage = chunk.usage
    return ProbeResult("\n\n".join(texts), usage)
