"""One request, from the first check to its end.

A task of its own holds the connection. So a deadline, an account change or disposal closes it even while
the caller is not reading, and the connection can finish and return to the pool after the caller has left.
"""

import asyncio
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.sessions import Access, Sessions
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import Accounts, Status
from siwc_desktop.core.api_errors import ApiErrorBody
from siwc_desktop.core.catalog.catalogs import Catalogs
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.responses.memory import SessionMemories
from siwc_desktop.core.responses.reply.chunks import Chunk, Usage
from siwc_desktop.core.responses.reply.reader import ReplyReader
from siwc_desktop.core.responses.request.body import (
    affinity,
    build_body,
    encode_body,
    refuse_controls,
    tool_names,
)
from siwc_desktop.core.responses.request.conversation import Request
from siwc_desktop.core.responses.request.replay import Replay, origin_of
from siwc_desktop.core.responses.search.query import SearchRequest, explain_refusal, search_body
from siwc_desktop.core.responses.search.reader import SearchReader
from siwc_desktop.core.responses.transport.exchange import Incoming, Outgoing
from siwc_desktop.core.responses.transport.http import OverHttp
from siwc_desktop.core.responses.transport.websocket import OverWebSocket
from siwc_desktop.core.responses.watchdog import Watchdog
from siwc_desktop.core.settings import SettingsFile, TransportMode
from siwc_desktop.core.timing.record import CANCELLED, INTERNAL_ERROR, OK, AttemptTimer
from siwc_desktop.core.timing.writer import TimingLog
from siwc_desktop.core.usage.live import Stage
from siwc_desktop.core.usage.tracker import Ending, Tracked

#: Reading stops once this much has arrived since the caller last took its chunks.
_READ_AHEAD_BYTES = 64 << 10


class Services(NamedTuple):
    """What an attempt uses."""

    api: str
    settings: SettingsFile
    accounts: Document[Accounts]
    sessions: Sessions
    catalogs: Catalogs
    network: Network
    timing: TimingLog


class Transports(NamedTuple):
    http: OverHttp
    websocket: OverWebSocket


class Attempt:
    def __init__(
        self,
        services: Services,
        transports: Transports,
        request: Request,
        memories: SessionMemories,
        tracked: Tracked,
        only: TransportMode | None,
    ) -> None:
        self._services = services
        self._request = request
        self._transports = transports
        settings = services.settings.current()
        self._transport, self._may_fall_back = only or settings.network.transport, only is None
        self._policy = policy = settings.policy
        accounts = services.accounts.read()
        account = usable(accounts)
        self._account_id, self._generation = account.id, accounts.generation
        # A reply that began before a limit was reached does not show that the limit has passed.
        self._was_limited = account.limit_reached_at is not None
        self._affinity = affinity(self._account_id, request.session_id)
        origin = origin_of(self._account_id, request.model)
        self._memory = memories.of(self._affinity)
        self._replay = Replay(origin, self._memory.refused_states)
        self._tools = tool_names(request)
        self.reader = (
            SearchReader(request.max_sources, origin, policy)
            if isinstance(request, SearchRequest)
            else ReplyReader(
                self._tools,
                origin,
                max_event_bytes=policy.max_event_bytes,
                max_output_bytes=policy.max_output_bytes,
            )
        )
        self._timer = AttemptTimer(policy)
        self._watchdog = Watchdog(policy)
        self._outgoing: Outgoing | None = None
        self._access: Access | None = None
        self._refused_access: Access | None = None
        self._request_id: str | None = None
        self._unread_bytes = 0
        self._ready = asyncio.Event()
        self._taken = asyncio.Event()
        self._ended = False
        self._failure: Exception | None = None
        self._tracked = tracked
        tracked.account = self._account_id
        self.task = asyncio.create_task(self._run())

    @property
    def paused(self) -> bool:
        """Whether reading has stopped until the caller takes what has arrived."""
        return self._unread_bytes > _READ_AHEAD_BYTES

    async def take(self) -> list[Chunk]:
        """Everything that has arrived, as soon as there is any. Empty after a success; raises a failure."""
        reader = self.reader
        # The last chunks wait for the ending, so that a caller who stops at `finish` cancels nothing.
        while not self._ended and (reader.completed or not reader.chunks):
            self._ready.clear()
            await self._ready.wait()
        chunks, reader.chunks = reader.chunks, []
        if self._failure and not chunks:
            raise self._failure
        self._unread_bytes = 0
        self._taken.set()
        return chunks

    def abort(self, reason: SiwcError | None) -> None:
        """End now, unless already ended, and close the connection. No reason means that the caller left."""
        if not self._ended:
            self.reader.chunks.clear()
            self._end(reason, cancelled=reason is None)
            self.task.cancel()

    def leave(self) -> None:
        """The caller reads no more."""
        self.abort(None)
        self._failure = None  # Its traceback refers to this attempt, which would make a cycle.

    def check_account(self) -> None:
        try:
            accounts = self._services.accounts.read()
        except SiwcError:
            return  # An unreadable file says nothing about the account. The next request reports it.
        account = accounts.find(self._account_id)
        if account is None or account.status is Status.SIGNED_OUT:
            self.abort(SiwcError(Code.SIGNED_OUT))
        elif accounts.generation != self._generation:
            self.abort(SiwcError(Code.ACCOUNT_CHANGED))

    async def _run(self) -> None:
        try:
            refuse_controls(self._request)
            await self._services.network.wait_out_outage(
                self._send,
                self._policy.outage_wait_ms / 1000,
                lambda _: self._enter(Stage.WAITING_FOR_NETWORK),
            )
        except SiwcError as error:
            await self._fail(explain_refusal(error) if isinstance(self._request, SearchRequest) else error)
        except Exception as bug:
            self._end(bug)
        except asyncio.CancelledError:
            # Still open only if something that it waited for was shut down. Not raised again, because the
            # task would keep the traceback, and through it the whole history.
            self._end(SiwcError(Code.PLUGIN_DISPOSED))

    async def _send(self) -> None:
        """During an outage this runs again, from the catalog and the token on, until something is sent."""
        self._timer = AttemptTimer(self._policy)  # Otherwise an outage would count as a slow reply.
        if self._outgoing is None:
            model = await self._services.catalogs.model(self._request.model)
            body = (
                search_body(self._request, model)
                if isinstance(self._request, SearchRequest)
                else build_body(self._request, model, self._affinity, self._replay)
            )
            content = encode_body(body, self._policy.max_request_bytes)
            is_step = self._request.purpose is None
            self._outgoing = Outgoing(body, content, self._affinity, is_step, self._tools, self._policy)
        await self._services.sessions.with_access(partial(self._exchange, self._outgoing))

    async def _exchange(self, outgoing: Outgoing, access: Access) -> None:
        if (access.account_id, access.generation) != (self._account_id, self._generation):
            raise SiwcError(Code.ACCOUNT_CHANGED)
        if access == self._refused_access:
            # The sign-in host was down, so this is a later try. Its upload would be refused again.
            raise ApiErrorBody("token_expired").error(401)
        self._access = access
        self._timer.request_built(len(outgoing.content))
        try:
            await self._send_over_a_transport(outgoing, access)
        except SiwcError as error:
            if error.status == 401:
                self._refused_access = access
            if error.code is Code.TOKEN_EXPIRED:
                self.preparing()
            raise

    async def _send_over_a_transport(self, outgoing: Outgoing, access: Access) -> None:
        http, websocket = self._transports
        if self._transport is TransportMode.WEBSOCKET:
            if await websocket.exchange(outgoing, access, self, insist=not self._may_fall_back):
                return
            if not self._may_fall_back:
                raise SiwcError(
                    Code.CONNECTION_FAILED,
                    tr("ChatGPT did not take the request over WebSocket."),
                    tr("The service or a proxy may not allow WebSocket. Use HTTP."),
                )
            self._transport = TransportMode.HTTP
        await http.exchange(outgoing, access, self)

    def preparing(self) -> None:
        self._watchdog.stop()
        if self._tracked.shown.stage is not Stage.WAITING_FOR_NETWORK:
            self._enter(Stage.PREPARING)

    def uploading(self) -> None:
        self._watchdog.await_headers(self._time_out)
        self._enter(Stage.UPLOADING)

    def uploaded(self) -> None:
        self._watchdog.note_uploaded()
        self._enter(Stage.WAITING_FOR_REPLY)

    def answered(self) -> None:
        self._watchdog.stop()
        self._timer.headers()

    async def read(self, incoming: Incoming) -> None:
        self._request_id = incoming.request_id
        self._enter(Stage.STREAMING)
        await self._read(incoming)
        self._watchdog.stop()
        if self._request.purpose is None:
            self._memory.forget_invalid_calls()
        if self._was_limited:
            await self._services.sessions.note_limit(self._account_id, False)
        self._end(None)

    async def _read(self, incoming: Incoming) -> None:
        reader, idle = self.reader, self._watchdog.await_stream(self._time_out)
        feed = reader.feed_event if incoming.whole_events else reader.feed
        starting = True
        async for received in incoming.pieces:
            feed(received)
            if starting:
                self._mark_progress()
                starting = not reader.saw_content
            if reader.completed:
                return
            if reader.chunks:
                self._ready.set()
                self._unread_bytes += len(received)
                if self.paused:
                    idle.suspend()
                    self._taken.clear()
                    await self._taken.wait()
            idle.restart()
        raise reader.early_end()

    def _enter(self, stage: Stage) -> None:
        if not self._ended:
            self._tracked.enter(stage)

    def _time_out(self, error: SiwcError) -> None:
        # Silence may mean that the network has changed, which kills the other kept connections too.
        self._services.network.discard_idle()
        if self._transport is TransportMode.WEBSOCKET and self._tracked.shown.stage is not Stage.STREAMING:
            self._transports.websocket.note_failure()
        self.abort(error)

    async def _fail(self, error: SiwcError) -> None:
        if self._ended:
            return
        self._watchdog.stop()
        if error.code is Code.USAGE_LIMIT_REACHED:
            await self._services.sessions.note_limit(self._account_id, True)
        elif error.code is Code.TOKEN_EXPIRED and error.status is None:
            error = await self._renew_for_a_retry()
        elif error.code is Code.REPLAY_REFUSED:
            if self._replay.sent:
                self._memory.refused_states |= set(self._replay.sent)
            else:
                # With nothing to leave out, sending again would only be refused again.
                error = ApiErrorBody().error(400).replace(status=error.status, request_id=error.request_id)
        self._end(self._memory.limit_retries(error, len(self._request.messages)))
        if error.code is Code.MODEL_NOT_AVAILABLE:
            with suppress(SiwcError):  # The request has its own error, and the old list stays.
                await self._services.catalogs.refresh()

    async def _renew_for_a_retry(self) -> SiwcError:
        """The token was refused inside a reply, which only DSH may ask for again."""
        try:
            await self._services.sessions.access(rejected=self._access)
        except SiwcError as error:
            return error
        return ApiErrorBody().error()

    def _end(self, failure: Exception | None, *, cancelled: bool = False) -> None:
        if self._ended:
            return
        if isinstance(failure, SiwcError) and self._request_id:
            failure = failure.replace(request_id=self._request_id)
        self._ended, self._failure = True, failure
        self._watchdog.stop()
        self._ready.set()
        self._tracked.end(Ending(failure, cancelled, _counts(self.reader.usage)))
        if self._policy.timing:
            self._record(CANCELLED if cancelled else _timing_code(failure))

    def _mark_progress(self) -> None:
        if self.reader.saw_event:
            self._timer.first_event()
        if self.reader.saw_content:
            self._timer.first_content()

    def _record(self, code: str) -> None:
        self._mark_progress()
        if usage := self.reader.usage:
            self._timer.usage(
                input_tokens=usage.all_input_tokens,
                cached_tokens=usage.cache_read_tokens or 0,
                output_tokens=usage.output_tokens,
                reasoning_tokens=usage.reasoning_tokens or 0,
            )
        self._services.timing.write(self._timer.finish(code))


def _counts(usage: Usage | None) -> tuple[int, int, int, int]:
    usage = usage or Usage(0, 0)
    return (
        usage.all_input_tokens,
        usage.cache_read_tokens or 0,
        usage.output_tokens,
        usage.reasoning_tokens or 0,
    )


def _timing_code(failure: Exception | None) -> str:
    if isinstance(failure, SiwcError):
        return failure.deadline or failure.code
    return OK if failure is None else INTERNAL_ERROR
