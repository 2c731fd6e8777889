"""Sends a request as one POST, compressed if it is large."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import cast

import httpx

from siwc_desktop.core.accounts.sessions import Access
from siwc_desktop.core.api_errors import read_refusal, refusal_error
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import request_id
from siwc_desktop.core.responses.transport.compression import COMPRESS_FROM_BYTES, compress
from siwc_desktop.core.responses.transport.exchange import Incoming, Outgoing, Receiver

#: How long the end of the body may follow `response.completed` before the connection is given up.
_DRAIN_SECONDS = 2
#: The service is reported to refuse a larger plain body, with a 503.
_LARGE_PLAIN_BYTES = 1 << 20
_HEADERS = {"content-type": "application/json", "accept": "text/event-stream"}
_ABOUT_ENCODING = re.compile(
    rb'\A\s*\{\s*"detail"\s*:\s*"Bad Request"\s*\}\s*\Z|(?i:content.encoding|\bzstd\b|decompress)'
)


class OverHttp:
    def __init__(self, network: Network, url: str) -> None:
        self._network = network
        self._url = url
        self._compression_refused = False

    async def exchange(self, outgoing: Outgoing, access: Access, receiver: Receiver) -> None:
        content = outgoing.content
        tries_zstd = len(content) >= COMPRESS_FROM_BYTES and not self._compression_refused
        if tries_zstd:
            if await self._post(outgoing, access, receiver, await compress(content)):
                return
            receiver.preparing()
        await self._post(outgoing, access, receiver, None, after_refusal=tries_zstd)

    async def _post(
        self,
        outgoing: Outgoing,
        access: Access,
        receiver: Receiver,
        compressed: bytes | None,
        *,
        after_refusal: bool = False,
    ) -> bool:
        """False if the compression was refused. Any other refusal is raised."""
        encoding = {"content-encoding": "zstd"} if compressed else {}
        async with self._network.request(
            "POST",
            self._url,
            headers=outgoing.headers(access) | _HEADERS | encoding,
            content=compressed or outgoing.content,
            on_send=receiver.uploading,
            on_sent=receiver.uploaded,
        ) as response:
            receiver.answered()
            if not response.is_success:
                body = await read_refusal(response, outgoing.policy)
                if compressed and _refuses_compression(response, body or b""):
                    return False
                if response.status_code in (413, 503) and len(outgoing.content) > _LARGE_PLAIN_BYTES:
                    self._compression_refused = False
                raise refusal_error(response, body, outgoing.tools)
            if after_refusal:  # Only a plain request that works proves that compression was the cause.
                self._compression_refused = True
            # The stream is already decompressed, so httpx's iterators would only add a cost to each read.
            stream = aiter(cast(httpx.AsyncByteStream, response.stream))
            await receiver.read(Incoming(stream, False, request_id(response)))
            await _drain(stream)
            return True


def _refuses_compression(response: httpx.Response, body: bytes) -> bool:
    asked = response.headers.get("x-openai-retry-uncompressed", "").lower() == "true"
    return response.status_code == 415 or (
        response.status_code == 400 and (asked or _ABOUT_ENCODING.search(body) is not None)
    )


async def _drain(stream: AsyncIterator[bytes]) -> None:
    """Only a connection whose body was read to its end can be used again."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in stream:
                pass
