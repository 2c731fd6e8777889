"""Serves Responses over a WebSocket. Each message is a request, with the same scripts and faults as HTTP."""

import asyncio
import re
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from siwc_desktop.simulator.accounts import Grant, GrantState
from siwc_desktop.simulator.api import Api
from siwc_desktop.simulator.delivery import Delivery, Handler
from siwc_desktop.simulator.events import EventStream
from siwc_desktop.simulator.faults import Fault
from siwc_desktop.simulator.limits import Limits
from siwc_desktop.simulator.records import Record
from siwc_desktop.simulator.wire import Answer, Json, RefusedError, error_body, parse_json

#: Records a request, and delivers its answer with the fault that is planned for it.
Serve = Callable[[Record, Callable[[Fault], Delivery], Handler], Awaitable[object]]

_LARGE_BYTES = 4096
_DATA_LINE = re.compile(rb"^data: ?([^\r\n]*)", re.MULTILINE)
_TOO_OLD = error_body("websocket_connection_limit_reached", "The connection has reached its time limit.")
_NOT_FOUND = error_body(
    "previous_response_not_found", "Invalid `previous_response_id`.", "previous_response_id"
)


class Socket:
    def __init__(
        self, request: web.Request, handshake: Record, grant: Grant, api: Api, limits: Limits
    ) -> None:
        self.response = web.WebSocketResponse(
            autoping=False, compress=limits.deflate, max_msg_size=limits.message_bytes + 1, timeout=1
        )
        self.response.headers["x-oai-request-id"] = str(uuid.uuid4())
        self._expired = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._request = request
        self._handshake = handshake
        self._grant = grant
        self._api = api
        self._seconds, self._ping_seconds = limits.socket_seconds, limits.ping_seconds
        self._messages: asyncio.Queue[str] = asyncio.Queue()
        self._stream: EventStream | None = None
        #: The ID of the latest completed response, with its input and output. No other can be continued.
        self._latest: tuple[str, list[Json]] | None = None

    def expire(self) -> None:
        """Usable from any thread."""
        self._loop.call_soon_threadsafe(self._expired.set)

    async def run(self, serve: Serve) -> None:
        await self.response.prepare(self._request)
        self._handshake.status = 101
        jobs = self._read(), self._answer(serve), self._ping(), self._age()
        tasks = reading, answering, pinging, aging = [asyncio.create_task(job) for job in jobs]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in (answering, pinging, aging):
                task.cancel()
            with suppress(ConnectionError):
                for task in done:
                    task.result()
                if aging in done:
                    await self.response.send_str(_error_event(Answer(400, _TOO_OLD), {}))
                reading.cancel()
                await asyncio.wait(tasks)
                await self.response.close(
                    code=WSCloseCode.INTERNAL_ERROR if pinging in done else WSCloseCode.OK
                )
        finally:
            for task in tasks:
                task.cancel()

    async def _read(self) -> None:
        async for message in self.response:
            if message.type is WSMsgType.TEXT:
                self._messages.put_nowait(message.data)
            elif message.type is WSMsgType.PING:
                self._handshake.pings += 1
                await self.response.pong(message.data)
            elif message.type is WSMsgType.PONG:
                self._handshake.pongs += 1
            else:
                await self.response.close(code=WSCloseCode.UNSUPPORTED_DATA)

    async def _ping(self) -> None:
        """Returns when a pong is missed."""
        await asyncio.sleep(self._ping_seconds)
        while True:
            before = self._handshake.pongs
            await self.response.ping()
            await asyncio.sleep(self._ping_seconds)
            if self._handshake.pongs == before:
                return

    async def _age(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._expired.wait(), self._seconds)

    async def _answer(self, serve: Serve) -> None:
        """Returns after the first request that does not complete, as the service closes the socket then."""
        while await self._answer_one(serve, (await self._messages.get()).encode()):
            pass

    async def _answer_one(self, serve: Serve, data: bytes) -> bool:
        first, message = self._handshake, parse_json(data)
        record = Record("responses", first.path, first.query, first.headers, None, len(data), first.peer_port)
        record.message, record.account = message, first.account
        try:
            record.body = self._whole_request(message)
        except RefusedError as refusal:
            record.refused_with = refusal.answer
        self._stream = None
        await serve(
            record, lambda fault: _OnSocket(self._request, record, fault, self.response), self._respond
        )
        return self._remember(record)

    def _remember(self, record: Record) -> bool:
        if self._stream is None or record.usage is None:
            return False
        self._latest = self._stream.id, [*record.body["input"], *self._stream.output]
        return True

    def _whole_request(self, message: object) -> Json:
        """The body that HTTP would have carried. Nothing but the input is inherited."""
        if not isinstance(message, dict) or message.get("type") != "response.create":
            raise RefusedError(400, error_body("invalid_value", "Expected a response.create event.", "type"))
        if "stream" in message:
            raise RefusedError(400, {"detail": "Unsupported parameter: stream"})
        body: Json = {**message, "stream": True}
        del body["type"]
        if (previous := body.pop("previous_response_id", None)) is not None:
            if self._latest is None or self._latest[0] != previous:
                raise RefusedError(400, _NOT_FOUND)
            if isinstance(body.get("input"), list):
                body["input"] = self._latest[1] + body["input"]
        return body

    def _respond(self, record: Record) -> EventStream:
        # The token's expiry is checked only at the handshake.
        if self._grant.state is GrantState.REVOKED:
            raise RefusedError(401, error_body("token_revoked", "The token has been revoked."))
        self._stream = self._api.respond(
            record, self._grant, f"socket {self.response.headers['x-oai-request-id']}"
        )
        return self._stream


class _OnSocket(Delivery):
    def __init__(
        self, request: web.Request, record: Record, fault: Fault, socket: web.WebSocketResponse
    ) -> None:
        super().__init__(request, record, fault)
        self._socket = socket
        self._unsent = b""

    async def _send_whole(self, answer: Answer) -> None:
        self._record.status = answer.status
        await self._break_off(b"")
        await self._socket.send_str(_error_event(answer, self._fault.headers))

    async def _start_stream(self) -> None:
        self._record.status = 200
        await self._socket.send_str('{"type":"codex.rate_limits"}')

    async def _write(self, data: bytes) -> None:
        """Scripts are written as event streams. Each event's data becomes one message."""
        *events, self._unsent = (self._unsent + data).split(b"\n\n")
        for event in events:
            if lines := _DATA_LINE.findall(event):
                await self._send(b"\n".join(lines))

    async def _send(self, message: bytes) -> None:
        sending = self._socket.send_frame(message, WSMsgType.TEXT)
        if len(message) < _LARGE_BYTES:
            await sending
        else:
            # aiohttp sends a large message in a task, and logs its failure if nobody waits for it any more.
            await asyncio.shield(asyncio.gather(sending, return_exceptions=True))

    async def _end_stream(self) -> None:
        if self._record.usage:
            await self._socket.send_str('{"type":"responsesapi.websocket_timing"}')


def _error_event(answer: Answer, headers: dict[str, str]) -> str:
    body = answer.body if isinstance(answer.body, dict) else {}
    said = body.get("error") or body.get("detail") or "The request failed."
    if not isinstance(said, dict):
        said = {"message": said}
    error = error_body(said.get("error_code"), "The request failed.")["error"] | said
    if headers:
        error["headers"] = headers
    return msgspec.json.encode({"type": "error", "status": answer.status, "error": error}).decode()
