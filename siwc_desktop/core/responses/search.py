"""One web search for DSH's search tool. DSH never retries a tool, so a search is retried here."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from itertools import count

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.catalogs import Catalogs
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.responses.chunks import SearchResult, Stream
from siwc_desktop.core.responses.conversation import Request
from siwc_desktop.core.responses.search_request import Query, search_request

#: No attempt starts later. DSH ends a search after 60 s, and the agent would then not learn the cause.
RETRY_WINDOW_SECONDS = 30
FIRST_DELAY_SECONDS = 0.5


async def search(
    query: Query, send: Callable[[Request], Stream], catalogs: Catalogs, max_retries: int
) -> SearchResult:
    """To cancel, cancel the task."""
    last_start, attempts = time.monotonic() + RETRY_WINDOW_SECONDS, count()
    while True:
        try:
            # Chosen for each attempt, as the account may have changed.
            request = search_request(query, await _model(catalogs, query.model))
            async with aclosing(send(request)) as batches:
                [result] = [
                    each async for batch in batches for each in batch if isinstance(each, SearchResult)
                ]
            return result
        except SiwcError as error:
            retries = next(attempts)
            delay = (error.retry_after_ms or 0) / 1000 or FIRST_DELAY_SECONDS * 2**retries
            may_pass = error.code.reaction.retries
            if not may_pass or retries >= max_retries or time.monotonic() + delay > last_start:
                raise
        await asyncio.sleep(delay)


async def _model(catalogs: Catalogs, preferred: str | None) -> Model:
    """The calling agent's, or else the first that the account lists."""
    catalog = await catalogs.get()
    if model := (catalog.find(preferred) if preferred else None) or next(iter(catalog.models), None):
        return model
    raise SiwcError(
        Code.MODEL_UNKNOWN, tr("ChatGPT lists no models for this account."), tr("Try again in a moment.")
    )
