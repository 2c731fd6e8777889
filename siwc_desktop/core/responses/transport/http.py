"""Sends a request as one POST, compressed if it is large."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import cast

import httpx

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.sessions import Access
from siwc_desktop.core.api_errors import ApiErrorBody, read_refusal, refusal_error
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import request_id
from siwc_desktop.core.responses.transport.compression import Encoding, compress
from siwc_desktop.core.responses.transport.exchange import Doubt, Incoming, Outgoing, Receiver

#: How long the end of the body may follow `response.completed` before the connection is given up.
_DRAIN_SECONDS = 2
#: The service is reported to refuse a larger plain body, with a 503.
_LARGE_PLAIN_BYTES = 1 << 20
_HEADERS = {"content-type": "application/json", "accept": "text/event-stream"}
_ABOUT_ENCODING = re.compile(
    rb'\A\s*\{\s*"detail"\s*:\s*"Bad Request"\s*\}\s*\Z|(?i:content.encoding|\bzstd\b|decompress)'
)


class LargePlainBodyError(SiwcError):
    """A refusal that may only be about the size of a body that went uncompressed."""


class OverHttp:
    def __init__(self, network: Network, url: str) -> None:
        self._network = network
        self._url = url
        #: What a request starts with. It is plain once that has worked where compression was refused.
        self.encoding = Encoding.ZSTD
        self._takes_large_plain = False

    async def exchange(
        self, outgoing: Outgoing, access: Access, receiver: Receiver, encoding: Encoding
    ) -> Doubt | None:
        """None after a completed reply."""
        compressed = await compress(outgoing.content, encoding)
        is_large_plain = not compressed and len(outgoing.content) > _LARGE_PLAIN_BYTES
        async with self._network.request(
            "POST",
            self._url,
            headers=outgoing.headers(access)
            | _HEADERS
            | ({"content-encoding": "zstd"} if compressed else {}),
            content=compressed or outgoing.content,
            on_send=receiver.uploading,
            on_sent=receiver.uploaded,
        ) as response:
            receiver.answered()
            if not response.is_success:
                body = await read_refusal(response, outgoing.policy)
                if compressed and _refuses_compression(response, body or b""):
                    return Doubt.ENCODING
                if is_large_plain and self._may_be_about_size(response, body or b""):
                    self.encoding = Encoding.ZSTD
                    raise LargePlainBodyError(Code.REQUEST_TOO_LARGE, status=response.status_code)
                raise refusal_error(response, body, outgoing.tools)
            self._takes_large_plain |= is_large_plain
            if encoding is Encoding.PLAIN:
                self.encoding = encoding
            # The stream is already decompressed, so httpx's iterators would only add a cost to each read.
            stream = aiter(cast(httpx.AsyncByteStream, response.stream))
            await receiver.read(Incoming(stream, False, request_id(response)))
            await _drain(stream)
            return None

    def _may_be_about_size(self, response: httpx.Response, body: bytes) -> bool:
        if response.status_code != 503:
            return response.status_code == 413
        return not (
            self._takes_large_plain or "retry-after" in response.headers or ApiErrorBody.read(body).code
        )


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
