"""One small request on the plan, to see a model answer. It is never retried."""

from collections.abc import Callable
from contextlib import aclosing
from typing import NamedTuple

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.i18n import tr
from siwc_desktop.core.models import Model
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.chunks import BlockEnd, TextDelta, Usage, UsageChunk
from siwc_desktop.core.responses.conversation import Message, Request, TextBlock

_PROMPT = "This is a connection test. Reply with one short, friendly sentence."


class ProbeResult(NamedTuple):
    text: str
    usage: Usage | None


async def chosen_model(provider: Provider, slug: str | None) -> Model:
    """The model with this slug, or the catalog's first."""
    if slug is not None:
        return await provider.catalogs.model(slug)
    if models := (await provider.catalogs.get()).models:
        return models[0]
    raise SiwcError(
        "MODEL_UNKNOWN",
        tr("This account's catalog lists no models."),
        tr("Refresh it, or choose another account."),
    )


def probe_request(model_slug: str) -> Request:
    return Request(model_slug, [Message("user", [TextBlock(_PROMPT)])])


async def probe(
    provider: Provider, slug: str | None, on_text: Callable[[str], object] = lambda text: None
) -> ProbeResult:
    texts, usage = [], None
    async with aclosing(provider.stream(probe_request((await chosen_model(provider, slug)).slug))) as stream:
        async for chunks in stream:
            if delta := "".join(chunk.text for chunk in chunks if isinstance(chunk, TextDelta)):
                on_text(delta)
            for chunk in chunks:
                if isinstance(chunk, BlockEnd) and isinstance(chunk.block, TextBlock):
                    texts.append(chunk.block.text)
                elif isinstance(chunk, UsageChunk):
                    usage = chunk.usage
    return ProbeResult("\n\n".join(texts), usage)
