"""A WebSocket on a connection that httpx has made, so it has the same proxy, trust and errors as a request.

A task of its own reads all the time, because the service closes a socket that misses its pings.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager, suppress
from enum import Enum, auto

import anyio
import httpcore
import httpx
from websockets.client import ClientProtocol
from websockets.datastructures import Headers
from websockets.exceptions import InvalidHandshake, PayloadTooBig
from websockets.extensions.permessage_deflate import ClientPerMessageDeflateFactory
from websockets.frames import DATA_OPCODES, CloseCode, Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import parse_uri

from siwc_desktop.base import deadlines
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import is_utf8, request_id

HANDSHAKE_SECONDS = 10
#: Proxies drop a connection that is silent for a few minutes.
PING_SECONDS = 30
#: Reading stops, and pings go unanswered, only once this much is waiting for the caller.
READ_AHEAD_BYTES = 4 << 20

#: A pong can pass between two fragments of a slow upload.
_FRAGMENT_BYTES = 64 << 10
#: One read inflates a thousandfold at worst.
_READ_BYTES = 16 << 10
_GOODBYE_SECONDS = 0.1
_BROKEN = (httpcore.NetworkError, anyio.BusyResourceError, OSError)
_HANDSHAKE_HEADERS = ("connection", "upgrade", "sec-websocket-accept", "sec-websocket-extensions")

# At debug level the library logs every message. No logging set-up can reach this logger.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class Ending(Enum):
    #: By either side, in the normal way.
    CLOSED = auto()
    LOST = auto()
    MALFORMED = auto()
    SENT_TOO_MUCH = auto()
    RECEIVED_TOO_MUCH = auto()


_BY_CLOSE_CODE: dict[int, Ending] = {
    CloseCode.NORMAL_CLOSURE: Ending.CLOSED,
    CloseCode.MESSAGE_TOO_BIG: Ending.SENT_TOO_MUCH,
}


class WebSocket:
    def __init__(
        self, response: httpx.Response, protocol: ClientProtocol, connection: AsyncExitStack
    ) -> None:
        self.request_id = request_id(response)
        self.ending: Ending | None = None
        self._stream: httpcore.AsyncNetworkStream = response.extensions["network_stream"]
        self._protocol = protocol
        self._in_use = False
        self._fragments = bytearray()
        self._messages: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._unsent: list[bytes] = []
        self._writing = asyncio.Lock()
        self._heard, self._taken, self._ended = asyncio.Event(), asyncio.Event(), asyncio.Event()
        #: It ends once the connection is closed.
        self.task = asyncio.create_task(self._run(connection))

    @property
    def is_open(self) -> bool:
        return self.ending is None

    @contextmanager
    def in_use(self, max_message_bytes: int) -> Iterator[None]:
        """Meanwhile the caller's deadlines decide what silence means."""
        self._protocol.max_message_size = max_message_bytes
        self._in_use = True
        try:
            yield
        finally:
            self._in_use = False

    async def send(self, text: bytes) -> None:
        """A failure shows in `receive`, after whatever the service said about it."""
        view = memoryview(text)
        for start in range(0, len(view), _FRAGMENT_BYTES):
            if not self.is_open:
                return
            send = self._protocol.send_continuation if start else self._protocol.send_text
            send(view[start : start + _FRAGMENT_BYTES], fin=start + _FRAGMENT_BYTES >= len(view))
            if not await self._flush():
                return

    async def receive(self) -> bytes | None:
        """The next message, or None after the last. An empty one stands for a ping or a part of a message."""
        while not self._messages:
            if not self.is_open:
                return None
            self._heard.clear()
            await self._heard.wait()
        message = self._messages.popleft()
        self._waiting_bytes -= len(message)
        self._taken.set()
        return message

    def take_waiting(self) -> list[bytes]:
        messages = list(self._messages)
        self._messages.clear()
        self._waiting_bytes = 0
        self._taken.set()
        return messages

    async def answers(self, seconds: float) -> bool:
        """Send a ping. False if nothing at all happens in this time."""
        if not self.is_open or (self._in_use and self._messages):
            return True
        self._heard.clear()
        self._protocol.send_ping(b"")
        with suppress(TimeoutError):
            async with deadlines.timeout(seconds):
                await self._flush()
                return await self._heard.wait()
        return False

    def close(self) -> None:
        self._end(Ending.CLOSED)

    def _end(self, ending: Ending) -> None:
        self.ending = self.ending or ending
        self._ended.set()
        self._heard.set()

    async def _run(self, connection: AsyncExitStack) -> None:
        async with connection:
            async with asyncio.TaskGroup() as group:
                tasks = group.create_task(self._read()), group.create_task(self._keep_alive())
                await self._ended.wait()
                for task in tasks:
                    task.cancel()
            if self._protocol.state is State.OPEN:
                self._protocol.send_close(CloseCode.NORMAL_CLOSURE)
            # The service's own close frame is not waited for, so that a dead network cannot delay an exit.
            with suppress(TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await self._flush()

    async def _read(self) -> None:
        try:
            while self.is_open and (data := await self._stream.read(_READ_BYTES)):
                self._parse(data)
                self._unsent += self._protocol.data_to_send()
                if self._unsent and self.is_open:
                    await self._flush()
                while self._waiting_bytes > READ_AHEAD_BYTES:
                    self._taken.clear()
                    await self._taken.wait()
        except _BROKEN:
            pass
        finally:
            self._end(Ending.LOST)

    def _parse(self, data: bytes) -> None:
        protocol = self._protocol
        protocol.receive_data(data)
        frames = protocol.events_received()
        only_pongs = bool(frames)
        for frame in frames:
            assert isinstance(frame, Frame)
            only_pongs = only_pongs and frame.opcode is Opcode.PONG
            if frame.opcode in DATA_OPCODES and self.is_open:
                self._fragments += frame.data
                if frame.fin:
                    self._add_message()
        # A pong shows only that the connection works, and not that the reply goes on.
        if self._in_use and not self._messages and not only_pongs:
            self._messages.append(b"")
        if protocol.close_rcvd:
            self._end(_BY_CLOSE_CODE.get(protocol.close_rcvd.code, Ending.LOST))
        elif error := protocol.parser_exc:
            self._end(Ending.RECEIVED_TOO_MUCH if isinstance(error, PayloadTooBig) else Ending.MALFORMED)
        self._heard.set()

    def _add_message(self) -> None:
        message = bytes(self._fragments)
        self._fragments.clear()
        if not is_utf8(message):
            self._end(Ending.MALFORMED)
        elif message:
            self._messages.append(message)
            self._waiting_bytes += len(message)

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(PING_SECONDS)
            if self._in_use:
                if self.is_open:
                    self._protocol.send_ping(b"")
                    await self._flush()
            elif not await self.answers(PING_SECONDS) and not self._in_use:
                self._end(Ending.LOST)

    async def _flush(self) -> bool:
        self._unsent += self._protocol.data_to_send()
        async with self._writing:
            data, self._unsent = b"".join(self._unsent), []
            with suppress(*_BROKEN):
                await self._stream.write(data)
                return True
        return False


async def connect(
    network: Network,
    url: str,
    headers: Mapping[str, str],
    refusal: Callable[[httpx.Response], Awaitable[SiwcError]],
    seconds: float,
) -> WebSocket:
    """`url` starts with http or https. `seconds` runs from the handshake's first byte to its answer."""
    # Without `client_max_window_bits` the service cannot shrink the window that repeats our tools for free.
    deflate = ClientPerMessageDeflateFactory(client_max_window_bits=None)
    uri = parse_uri("ws" + url.removeprefix("http"))
    protocol = ClientProtocol(uri, extensions=[deflate], state=State.OPEN, logger=_SILENT)
    offer = {name.lower(): value for name, value in protocol.connect().headers.raw_items()}
    timers: list[deadlines.Timer] = []
    async with AsyncExitStack() as connection:
        try:
            async with asyncio.timeout(None) as scope:
                handshake = network.request(
                    "GET",
                    url,
                    headers={**headers, **offer},
                    on_send=lambda: timers.append(deadlines.Timer(seconds, scope.reschedule, 0)),
                )
                response = await connection.enter_async_context(handshake)
        except TimeoutError:
            raise NetworkError(Code.CONNECTION_LOST, host=uri.host) from None
        finally:
            for timer in timers:
                timer.cancel()
        if response.status_code != 101:
            raise await refusal(response)
        try:
            answer = [pair for pair in response.headers.multi_items() if pair[0] in _HANDSHAKE_HEADERS]
            protocol.process_response(Response(101, "", Headers(answer)))
        except InvalidHandshake:
            raise NetworkError(Code.CONNECTION_LOST, host=uri.host) from None
        return WebSocket(response, protocol, connection.pop_all())
