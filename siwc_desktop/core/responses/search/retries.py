"""One web search for DSH's search tool. DSH never retries a tool, so a search is retried here."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.costs import everyday_model
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.core.responses.reply.chunks import SearchResult, Stream
from siwc_desktop.core.responses.request.conversation import Request
from siwc_desktop.core.responses.search.query import Query, search_request
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.tracker import Tracker

#: No attempt starts later. DSH ends a search after 60 s, and the agent would then not learn the cause.
RETRY_WINDOW_SECONDS = 30
FIRST_PAUSE_SECONDS = 0.5


async def search(
    query: Query,
    send: Callable[[Request], Stream],
    catalog: Callable[[], Awaitable[Catalog]],
    tracker: Tracker,
    max_retries: int,
) -> SearchResult:
    """`catalog` gives that of the account which `send` uses. To cancel, cancel the task."""

    async def attempt() -> SearchResult:
        try:
            model = _model(await catalog(), query.model)  # Chosen each time, as the session may have moved.
        except SiwcError as error:
            tracker.note_failure(query.model or "", Purpose.SEARCH, error.code)
            raise
        async with aclosing(send(search_request(query, model, search_id))) as batches:
            [result] = [each async for batch in batches for each in batch if isinstance(each, SearchResult)]
        return result

    search_id, retries = os.urandom(8).hex(), 0
    last_start = time.monotonic() + RETRY_WINDOW_SECONDS
    try:
        while True:
            try:
                return await attempt()
            except SiwcError as error:
                pause = (error.retry_after_ms or 0) / 1000 or FIRST_PAUSE_SECONDS * 2**retries
                retries += 1
                may_retry = error.code.reaction.retries and retries <= max_retries
                if not may_retry or time.monotonic() + pause > last_start:
                    raise
            tracker.retry_in(search_id, Purpose.SEARCH, pause)
            await asyncio.sleep(pause)
    finally:
        tracker.retry_in(search_id, Purpose.SEARCH, None)


def _model(catalog: Catalog, preferred: str | None) -> Model:
    """The calling agent's, or else the everyday one."""
    if model := (catalog.find(preferred) if preferred else None) or everyday_model(catalog.models):
        return model
    raise SiwcError(
        Code.MODEL_UNKNOWN,
        tr("ChatGPT lists no models for this account."),
        tr(Code.SERVICE_UNAVAILABLE.next_step),
    )
