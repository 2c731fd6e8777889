"""Puts an answer on the socket, with whatever fault was planned for it."""

import asyncio
import copy
import gzip
import secrets
import uuid
from collections.abc import Awaitable, Callable
from typing import NoReturn

from aiohttp import web

from siwc_desktop.simulator.events import EventStream
from siwc_desktop.simulator.faults import Fault
from siwc_desktop.simulator.records import Record
from siwc_desktop.simulator.script import Drop, Pause
from siwc_desktop.simulator.wire import Answer, RefusedError

#: Takes the connection over, and returns when it has closed.
Upgrade = Callable[[], Awaitable[web.StreamResponse]]
Handler = Callable[[Record], Answer | EventStream | Upgrade]


class Delivery:
    def __init__(self, request: web.BaseRequest, record: Record, fault: Fault) -> None:
        self.response = web.StreamResponse(
            headers={"Server": "cloudflare", "cf-ray": f"{secrets.token_hex(8)}-SIM"}
        )
        self._request = request
        self._record = record
        self._fault = fault
        self._cut = False

    async def run(self, handler: Handler) -> None:
        try:
            await self._deliver(handler)
        except ConnectionError:
            self._record.disconnected = not self._cut
        except asyncio.CancelledError:
            self._record.disconnected = not self._cut
            raise

    async def _deliver(self, handler: Handler) -> None:
        fault = self._fault
        answer = self._answer(handler) if fault.processed else None
        if fault.delay:
            await asyncio.sleep(fault.delay)
        if fault.hold:
            await fault.hold.hold()
        if fault.hang:
            await _forever()
        if fault.drop:
            self._drop()
        if fault.status is not None:
            answer = Answer(fault.status, fault.body)
        answer = answer or self._answer(handler)
        if isinstance(answer, Answer):
            await self._send_whole(answer)
        elif isinstance(answer, EventStream):
            await self._send_stream(answer)
        else:
            self.response = await answer()

    def _answer(self, handler: Handler) -> Answer | EventStream | Upgrade:
        if answer := self._record.refused_with:
            self._record.refusal = answer.body
            return answer
        try:
            return handler(self._record)
        except RefusedError as refusal:
            self._record.refusal = refusal.answer.body
            return refusal.answer

    async def _send_whole(self, answer: Answer) -> None:
        if self._fault.edit and isinstance(answer.body, dict):
            answer.body = copy.deepcopy(answer.body)
            self._fault.edit(answer.body)
        body, headers = answer.encode()
        if self._fault.gzip:
            body = gzip.compress(body, compresslevel=1)
            headers["Content-Encoding"] = "gzip"
        self.response.content_length = len(body)
        await self._send_headers(answer.status, {"x-request-id": str(uuid.uuid4()), **headers})
        await self._break_off(body)
        await self.response.write_eof(body)

    async def _send_stream(self, stream: EventStream) -> None:
        await self._start_stream()
        for action in stream.actions():
            if isinstance(action, Pause):
                await self._pause(action, stream)
            elif isinstance(action, Drop):
                self._drop()
            else:
                await self._break_off(action)
                await self._write(action)
                if stream.pace and self._record.usage is None:
                    await asyncio.sleep(stream.pace)
        await self._end_stream()

    async def _start_stream(self) -> None:
        self.response.enable_chunked_encoding()
        if self._fault.gzip:
            self.response.enable_compression(web.ContentCoding.gzip)
        headers = {"x-oai-request-id": str(uuid.uuid4()), "x-codex-turn-state": uuid.uuid4().hex}
        await self._send_headers(200, headers)

    async def _write(self, data: bytes) -> None:
        await self.response.write(data)

    async def _end_stream(self) -> None:
        await self.response.write_eof()

    async def _send_headers(self, status: int, headers: dict[str, str]) -> None:
        self._record.status = status
        self.response.set_status(status)
        self.response.headers.update(headers)
        self.response.headers.update(self._fault.headers)
        await self.response.prepare(self._request)

    async def _break_off(self, data: bytes) -> None:
        if self._fault.hang_mid_body or self._fault.drop_mid_body:
            await self._write(data[: len(data) // 2])
            if self._fault.drop_mid_body:
                self._drop()
            await _forever()

    async def _pause(self, pause: Pause, stream: EventStream) -> None:
        if pause.until:
            over = asyncio.create_task(pause.until.hold())
        elif pause.seconds is None:
            over = asyncio.create_task(_forever())
        else:
            over = asyncio.create_task(asyncio.sleep(pause.seconds))
        try:
            while not (await asyncio.wait([over], timeout=pause.keepalive))[0]:
                await self._write(stream.keepalive())
        finally:
            over.cancel()

    def _drop(self) -> NoReturn:
        self._cut = True
        if self._request.transport:
            self._request.transport.close()
        raise ConnectionResetError


async def _forever() -> None:
    await asyncio.Event().wait()


async def remove_default_content_type(request: web.Request, response: web.StreamResponse) -> None:
    """The service's streams have no Content-Type, but aiohttp adds one to any reply without."""
    if response.headers.get("Content-Type") == "application/octet-stream":
        del response.headers["Content-Type"]
