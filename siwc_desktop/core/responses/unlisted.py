"""Adds a model that the catalog omits, once a test request has shown that it answers, and what it takes.

The test request uses everything that a listed model may take. While it is refused as invalid, it is sent
again with less. A refused request uses none of the plan, so at most one counts.
"""

from collections.abc import Callable
from contextlib import aclosing
from itertools import product

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.catalogs import Catalogs
from siwc_desktop.core.catalog.choices import ADDED_EFFORTS, added_model, checked_slug, with_added
from siwc_desktop.core.catalog.context_size import parse_size
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.responses.reply.chunks import Stream
from siwc_desktop.core.responses.request.conversation import (
    Attachment,
    Block,
    ImageBlock,
    Message,
    Request,
    TextBlock,
)
from siwc_desktop.core.settings import AddedModel, SettingsFile

_PROMPT = TextBlock("This is a connection test. Reply with the word OK.")
#: A white PNG of 32 by 32 pixels.
_PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAJklEQVR42u3NMQ0AAAwDoP"
    "o33arYsQQMkB6LQCAQCAQCgUAg+BIMi1X0ptsIcT0AAAAASUVORK5CYII="
)
_IMAGE = ImageBlock(Attachment("test"), data=_PNG, media_type="image/png")
_INVALID = (Code.REQUEST_REFUSED, Code.CAPABILITY_UNSUPPORTED, Code.IMAGE_REFUSED)
#: The fullest first.
_CANDIDATES = [
    AddedModel(images=images, reasoning=reasoning, verbosity=verbosity)
    for reasoning, verbosity, images in sorted(product((True, False), repeat=3), key=sum, reverse=True)
]


async def add_model(
    text: str, context: str, catalogs: Catalogs, settings: SettingsFile, send: Callable[[Request], Stream]
) -> Model:
    """`text` is the slug and `context` the size, as the user typed them."""
    tokens = parse_size(context)
    settings.read()  # A file that cannot be saved must not cost a request.
    slug = checked_slug(text, await catalogs.get())
    added = replace(await _confirm(slug, catalogs, send), context_window=tokens)
    await settings.update(lambda stored: with_added(stored, slug, added))
    return await catalogs.model(slug)


async def _confirm(slug: str, catalogs: Catalogs, send: Callable[[Request], Stream]) -> AddedModel:
    for candidate in _CANDIDATES:
        model = replace(
            added_model(slug, candidate),
            own_effort=ADDED_EFFORTS[0] if candidate.reasoning else None,
            own_verbosity="low" if candidate.verbosity else None,
        )
        content: list[Block] = [_PROMPT, _IMAGE] if candidate.images else [_PROMPT]
        try:
            with catalogs.trying(model):
                async with aclosing(send(Request(slug, [Message("user", content)]))) as stream:
                    async for _ in stream:
                        pass
        except SiwcError as error:
            if error.code is Code.MODEL_NOT_AVAILABLE:
                raise error.replace(
                    message=tr("ChatGPT does not offer “{slug}” to this account.", slug=slug),
                    next_step=tr("Nothing was saved. Check the spelling, or choose another account."),
                ) from None
            if error.code not in _INVALID or candidate is _CANDIDATES[-1]:
                raise
        else:
            break
    return candidate
