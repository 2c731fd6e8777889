"""Opens a connection before there is a request for it.

httpx connects only to send. So a placeholder is started, and is held just before its first byte. The first
real request then takes its place. If none comes, the connection is closed with nothing sent.
"""

import asyncio
from contextlib import suppress
from typing import Any

import httpcore
import httpx

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.network.steps import Step, Trace

_FAILURES = (SiwcError, httpx.TransportError, OSError)


class Spare:
    def __init__(self, pool: httpx.AsyncHTTPTransport, url: httpx.URL, trace: Trace, seconds: float) -> None:
        self.pool = pool
        self._trace = trace
        self._seconds = seconds
        self._stream: httpcore.AsyncNetworkStream | None = None
        self._real: httpx.Request | None = None
        self._listening: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._task = asyncio.create_task(self._run(url))
        self._task.add_done_callback(lambda _: self._settled.set())

    async def ready(self) -> bool:
        """Waits while it connects. If True, call `send` before awaiting anything else."""
        await self._settled.wait()
        return self._listening is not None and not self._listening.done() and self._real is None

    async def send(self, request: httpx.Request) -> httpx.Response:
        assert self._listening
        self._real = request
        self._listening.cancel()
        response = await self._task
        assert response
        return response

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self, url: httpx.URL) -> httpx.Response | None:
        placeholder = httpx.Request("HEAD", url, extensions={"trace": self._follow})
        try:
            async with self._trace.deadline:
                return await self.pool.handle_async_request(placeholder)
        except BaseException as error:
            if self._trace.opened:
                await self._trace.opened.aclose()
            if self._real or not isinstance(error, _FAILURES):
                raise
            return None  # The first request connects by itself, and reports what is wrong.

    async def _follow(self, event: str, info: dict[str, Any]) -> None:
        await self._trace(event, info)
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._stream = info["return_value"]
        elif event.endswith("send_request_headers.started") and self._trace.step is Step.SENDING:
            real = await self._wait_for_request()
            held: httpcore.Request = info["request"]
            held.method, held.url.target = real.method.encode(), real.url.raw_path
            held.headers, held.stream = real.headers.raw, real.stream
            held.extensions = real.extensions
            await real.extensions["trace"](event, info)

    async def _wait_for_request(self) -> httpx.Request:
        listening = self._listening = asyncio.create_task(self._listen())
        self._settled.set()
        try:
            await asyncio.wait([listening])
        finally:
            listening.cancel()
        if self._real is None:
            raise ConnectionAbortedError
        return self._real

    async def _listen(self) -> None:
        """Returns when the connection is of no more use. Only a read tells a close from TLS's own records."""
        assert self._stream
        with suppress(httpcore.NetworkError, httpcore.TimeoutException, OSError):
            await self._stream.read(1, self._seconds)
