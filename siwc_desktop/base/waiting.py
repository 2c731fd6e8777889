"""Waiting for work that must end before its caller does."""

import asyncio
from contextlib import suppress
from typing import Any


async def until_done(future: asyncio.Future[Any]) -> None:
    """Wait through any further cancellation, and drop the outcome."""
    while not future.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([future])
    if not future.cancelled():
        future.exception()
