"""Sends a conversation's step on its WebSocket.

Whatever goes wrong before the first event is only a doubt about the socket. A refusal that HTTP would give
too, such as a usage limit, is raised. A socket is used again only after a completed reply.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import NamedTuple

import httpx

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.core.accounts.sessions import Access
from siwc_desktop.core.api_errors import failure_from, socket_refusal
from siwc_desktop.core.network import websocket
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.websocket import Ending, WebSocket
from siwc_desktop.core.responses.reply.events import event_type
from siwc_desktop.core.responses.transport.continuation import Create, as_input
from siwc_desktop.core.responses.transport.exchange import Doubt, Incoming, Outgoing, Receiver
from siwc_desktop.core.responses.transport.sockets import Kept, Sockets

MAX_MESSAGE_BYTES = 16 << 20
#: After this many new sockets have failed in a row, none is opened for a while.
FAILURES_BEFORE_PAUSE = 2
PAUSE_SECONDS = 5 * 60
#: After this many of its requests in a row did not complete, a conversation uses HTTP for that long.
#: DSH has six attempts, so the turn survives a network that opens sockets and then breaks them.
UNFINISHED_BEFORE_PAUSE = 3
#: How long a kept socket may take to answer a ping, beyond the time that the upload before it may need.
PONG_SECONDS = 5

#: After this many refused continuations in a row, every request is sent in full.
_MOST_REFUSED_LINKS = 3
_REMEMBERED_CONVERSATIONS = 256
_SLOWEST_UPLOAD_BYTES_A_SECOND = 16 << 10
_ON_A_THREAD_BYTES = 1 << 20
_ABOUT_THE_TOKEN = (Code.TOKEN_EXPIRED, Code.SIGN_IN_REQUIRED)
#: These refusals of a handshake are about the account. Any other may be about sockets alone.
_ABOUT_THE_ACCOUNT = (Code.USAGE_LIMIT_REACHED, *_ABOUT_THE_TOKEN)
#: These refusals of a message may be about the socket or the continuation, and not about the request.
_DOUBTFUL = (
    Code.REQUEST_REFUSED,
    Code.RESPONSE_FAILED,
    Code.UNEXPECTED_STATUS,
    Code.REQUEST_TOO_LARGE,
    Code.CAPABILITY_UNSUPPORTED,
    Code.ROUTE_NOT_SUPPORTED,
    Code.ACCESS_DENIED,
    Code.ACCOUNT_NOT_ACCEPTED,
    Code.GRANT_NOT_AUTHORIZED,
)


class _Failures(NamedTuple):
    in_a_row: int = 0
    last_at: float = 0.0

    def and_another(self) -> "_Failures":
        return _Failures(self.in_a_row + 1, asyncio.get_running_loop().time())

    def need_a_pause(self, limit: int) -> bool:
        return self.in_a_row >= limit and asyncio.get_running_loop().time() - self.last_at < PAUSE_SECONDS


class OverWebSocket:
    def __init__(self, network: Network, url: str, sockets: Sockets) -> None:
        self._sockets = sockets
        self._network = network
        self._url = url
        self._max_message_bytes = MAX_MESSAGE_BYTES
        self._refused_links = 0
        self._failures = _Failures()
        #: By conversation, the oldest first.
        self._unfinished: dict[str, _Failures] = {}

    async def exchange(
        self, outgoing: Outgoing, access: Access, receiver: Receiver, *, insist: bool = False
    ) -> Doubt | None:
        """None after a completed reply. `insist` opens a socket even during a pause."""
        if not (conversation := outgoing.conversation):
            return Doubt.SOCKET
        unfinished = self._unfinished.get(conversation, _Failures())
        if unfinished.need_a_pause(UNFINISHED_BEFORE_PAUSE) or not self._sockets.reserve(conversation):
            return Doubt.SOCKET
        kept = self._sockets.take(conversation)
        try:
            if kept and not await self._still_works(kept):
                kept.socket.close()
                kept = None
            is_new = kept is None
            is_paused = not insist and self._failures.need_a_pause(FAILURES_BEFORE_PAUSE)
            if is_new and (is_paused or len(outgoing.content) > self._max_message_bytes):
                return Doubt.SOCKET
            build = partial(Create, outgoing.body, kept.held if kept else None)
            large = len(outgoing.content) >= _ON_A_THREAD_BYTES
            create = await asyncio.to_thread(build) if large else build()
            kept = kept or await self._open(outgoing, access)
            if not (kept and await self._send(kept, create, outgoing, access, receiver)):
                if not is_new:
                    return Doubt.KEPT_SOCKET
                self.note_failure()
                return Doubt.SOCKET
            self._sockets.keep(conversation, kept)
            self._unfinished.pop(conversation, None)
            kept = None
            return None
        except UnsentError:
            raise  # An outage says nothing about sockets.
        except BaseException:  # A deadline arrives as a cancellation.
            self._note_unfinished(conversation)
            raise
        finally:
            self._sockets.release(conversation)
            if kept:
                kept.socket.close()  # The service has no other way to cancel a reply.

    def note_failure(self) -> None:
        self._failures = self._failures.and_another()

    def _note_unfinished(self, conversation: str) -> None:
        self._unfinished[conversation] = self._unfinished.pop(conversation, _Failures()).and_another()
        if len(self._unfinished) > _REMEMBERED_CONVERSATIONS:
            del self._unfinished[next(iter(self._unfinished))]

    async def _still_works(self, kept: Kept) -> bool:
        link = await self._network.link(self._url)
        if (link.proxy, link.context) != (kept.link.proxy, kept.link.context):
            return False
        # A new socket costs a whole upload and the prompt cache, so a doubtful one is tested first.
        if link.discards != kept.link.discards and not await kept.socket.answers(PONG_SECONDS):
            return False
        kept.link = link
        return kept.socket.is_open and "error" not in map(event_type, kept.socket.take_waiting())

    async def _open(self, outgoing: Outgoing, access: Access) -> Kept | None:
        link = await self._network.link(self._url)
        refusal = partial(failure_from, policy=outgoing.policy)
        seconds = min(websocket.HANDSHAKE_SECONDS, outgoing.policy.response_headers_timeout_ms / 1000)
        try:
            socket = await websocket.connect(
                self._network, self._url, outgoing.headers(access), refusal, seconds
            )
        except UnsentError:
            raise  # HTTP needs the same connection, so it would fail too.
        except SiwcError as error:
            if error.code in _ABOUT_THE_ACCOUNT or error.status == 429:
                raise
            return None
        return self._sockets.add(socket, access, link)

    async def _send(
        self, kept: Kept, create: Create, outgoing: Outgoing, access: Access, receiver: Receiver
    ) -> bool:
        """Read the reply to its end. False on any doubt before its first event."""
        socket, reused = kept.socket, kept.held is not None
        previous = create.continues if reused and self._refused_links < _MOST_REFUSED_LINKS else None
        message = create.message(previous)
        if len(message) > self._max_message_bytes:
            return False
        with socket.in_use(outgoing.policy.max_event_bytes):
            receiver.uploading()
            await socket.send(message)
            receiver.uploaded()
            size = len(message)
            del message
            if reused and not await socket.answers(PONG_SECONDS + size / _SLOWEST_UPLOAD_BYTES_A_SECOND):
                self._network.discard_idle()
                return False
            while (first := await socket.receive()) is not None and not _is_about_a_request(first):
                pass
            if first is None:
                if socket.ending is Ending.SENT_TOO_MUCH:
                    self._max_message_bytes = size - 1
                elif socket.ending is Ending.RECEIVED_TOO_MUCH:
                    raise SiwcError(Code.EVENT_TOO_LARGE, limit=outgoing.policy.max_event_bytes)
                return False
            if event_type(first) == "error":
                error = socket_refusal(first, outgoing.tools).replace(request_id=socket.request_id)
                about_an_old_token = error.status in (401, 403) and kept.access != access
                # Only a 401 leads to a renewal. A handshake or HTTP will give one.
                lacks_its_401 = error.code in _ABOUT_THE_TOKEN and error.status != 401
                about_the_link = previous is not None and error.code is Code.REPLAY_REFUSED
                if error.code is not Code.USAGE_LIMIT_REACHED and (
                    error.code in _DOUBTFUL or about_an_old_token or lacks_its_401 or about_the_link
                ):
                    self._refused_links += previous is not None and error.status == 400
                    return False
                receiver.answered()
                try:
                    raise error
                finally:
                    del error  # Its traceback holds this frame, and so the whole history.
            self._failures = _Failures()
            if previous:
                self._refused_links = 0
            receiver.answered()
            async with aclosing(self._events(socket, first, outgoing)) as events:
                try:
                    await receiver.read(Incoming(events, True, socket.request_id, kept.opened_at))
                except SiwcError as failure:
                    if reused and failure.code in _ABOUT_THE_TOKEN:
                        # The socket outlived its token. The next handshake shows whether the sign-in lives.
                        raise NetworkError(Code.CONNECTION_LOST, host=httpx.URL(self._url).host) from None
                    raise
        reader = receiver.reader
        kept.held = create.held_after(reader.response_id, list(map(as_input, reader.output)))
        if not reader.response_id:
            socket.close()
        return True

    async def _events(
        self, socket: WebSocket, first: bytes, outgoing: Outgoing
    ) -> AsyncGenerator[bytes, None]:
        yield first
        while (event := await socket.receive()) is not None:
            yield event
        if socket.ending is Ending.RECEIVED_TOO_MUCH:
            raise SiwcError(Code.EVENT_TOO_LARGE, limit=outgoing.policy.max_event_bytes)
        if socket.ending is Ending.MALFORMED:
            raise SiwcError(Code.STREAM_MALFORMED)
        if socket.ending is not Ending.CLOSED:
            raise NetworkError(Code.CONNECTION_LOST, host=httpx.URL(self._url).host)


def _is_about_a_request(event: bytes) -> bool:
    """The service also sends timings and notices, which can follow a reply's end."""
    kind = event_type(event)
    return kind == "error" or (kind.startswith("response.") and kind != "response.metadata")
