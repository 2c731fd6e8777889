"""One request, from the first check to its end.

A task of its own holds the connection. So a deadline, an account change or disposal closes it even while
the caller is not reading, and the connection can finish and return to the pool after the caller has left.
"""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.sessions import Access, Sessions
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import Accounts, Status
from siwc_desktop.core.api_errors import ApiErrorBody, ToolNames
from siwc_desktop.core.catalog.catalogs import Catalogs
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.responses.cache_misses import Step, logged_step, miss_of
from siwc_desktop.core.responses.contents import ChooseFiles, Contents
from siwc_desktop.core.responses.memory import SessionMemories
from siwc_desktop.core.responses.recovery import Failure, Recovery
from siwc_desktop.core.responses.reply.chunks import Chunk, Finish, Usage
from siwc_desktop.core.responses.reply.reader import ReplyReader
from siwc_desktop.core.responses.request.body import (
    affinity,
    build_body,
    encode_body,
    refuse_controls,
    tool_names,
)
from siwc_desktop.core.responses.request.conversation import Request
from siwc_desktop.core.responses.request.replay import origin_of
from siwc_desktop.core.responses.search.query import SearchRequest, explain_refusal, search_body
from siwc_desktop.core.responses.search.reader import SearchReader
from siwc_desktop.core.responses.session_accounts import SessionAccounts
from siwc_desktop.core.responses.suspects import Guess
from siwc_desktop.core.responses.transport.exchange import Doubt, Incoming, Outgoing
from siwc_desktop.core.responses.transport.http import OverHttp
from siwc_desktop.core.responses.transport.websocket import OverWebSocket
from siwc_desktop.core.responses.watchdog import Watchdog
from siwc_desktop.core.settings import SettingsFile, TransportMode
from siwc_desktop.core.timing.record import CANCELLED, INTERNAL_ERROR, OK, AttemptTimer
from siwc_desktop.core.timing.writer import TimingLog
from siwc_desktop.core.usage.live import Stage
from siwc_desktop.core.usage.misses import Miss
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
    session_accounts: SessionAccounts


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
        choose_files: ChooseFiles | None,
        account_id: str | None,
    ) -> None:
        """With `choose_files` it is a conversation's request, which may go without some of its items.

        One with a `root` goes to that session's account, and any other to `account_id` or the active one.
        """
        self._services = services
        self._request = request
        self._transports = transports
        settings = services.settings.current()
        self._transport, self._may_fall_back = only or settings.network.transport, only is None
        self._policy = policy = settings.policy
        accounts = services.accounts.read()
        account = usable(
            accounts, services.session_accounts.settle(request.root) if request.root else account_id
        )
        self._account_id = tracked.account = account.id
        # A reply that began before a limit was reached does not show that the limit has passed.
        self._was_limited = account.limit_reached_at is not None
        if request.unasked and self._was_limited:
            raise SiwcError(Code.USAGE_LIMIT_REACHED)
        self._affinity = affinity(self._account_id, _cache_name(request, services.session_accounts))
        self._origin = origin_of(self._account_id, request.model)
        self._memory = memories.of(request.session_id)
        self._contents = choose_files and Contents(request, self._origin, self._memory, choose_files)
        self.reader = self._new_reader({})
        self._timer = AttemptTimer(policy)
        self._watchdog = Watchdog(policy)
        self._access: Access | None = None
        self._built: tuple[object, Outgoing] | None = None
        self._request_id: str | None = None
        self._unread_bytes = 0
        self._ready = asyncio.Event()
        self._taken = asyncio.Event()
        self._ended = False
        self._failure: Exception | None = None
        self._tracked = tracked
        self._began_at = tracked.shown.stage_at
        self.task = asyncio.create_task(self._run())

    @property
    def paused(self) -> bool:
        """Whether reading has stopped until the caller takes what has arrived."""
        return self._unread_bytes > _READ_AHEAD_BYTES

    async def take(self) -> list[Chunk]:
        """Everything that has arrived, as soon as there is any. Empty after a success; raises a failure."""
        # The last chunks wait for the ending, so that a caller who stops at `finish` cancels nothing.
        while not self._ended and (self.reader.completed or not self.reader.chunks):
            self._ready.clear()
            await self._ready.wait()
        chunks, self.reader.chunks = self.reader.chunks, []
        if self._failure and not chunks:
            raise self._failure
        if chunks and isinstance(finish := chunks[-1], Finish):
            chunks[-1] = self._with_notices(finish)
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
        with suppress(SiwcError):  # An unreadable file says nothing about it. The next request reports that.
            if reason := self._why_not_on_its_account():
                self.abort(reason)

    def _why_not_on_its_account(self) -> SiwcError | None:
        account, root = self._services.accounts.read().find(self._account_id), self._request.root
        if root and self._services.session_accounts.of(root) != self._account_id:
            return SiwcError(Code.ACCOUNT_CHANGED)
        return SiwcError(Code.SIGNED_OUT) if account is None or account.status is Status.SIGNED_OUT else None

    async def _run(self) -> None:
        try:
            refuse_controls(self._request)
            await self._send_and_recover()
        except SiwcError as error:
            await self._fail(explain_refusal(error) if isinstance(self._request, SearchRequest) else error)
        except Exception as bug:
            self._end(bug)
        except asyncio.CancelledError:
            # Still open only if something that it waited for was shut down. Not raised again, because the
            # task would keep the traceback, and through it the whole history.
            self._end(SiwcError(Code.PLUGIN_DISPOSED))

    async def _send_and_recover(self) -> None:
        model = await self._services.catalogs.model(self._request.model, self._account_id)
        recovery = Recovery(
            self._services.sessions,
            await self._services.sessions.access(self._account_id),
            self._transport,
            self._transports.http.encoding,
            self._contents,
            may_fall_back=self._may_fall_back,
            may_compact=self._request.may_compact,
        )
        while True:
            try:
                if not (doubt := await self._send(model, recovery)):
                    break
            except SiwcError as error:
                if self.reader.began:
                    raise
                await self._recover(recovery, error)
            else:
                await self._recover(recovery, doubt)

    async def _recover(self, recovery: Recovery, failure: Failure) -> None:
        self._watchdog.stop()
        try:
            if error := await recovery.after(failure):
                raise error
        finally:
            del failure  # Its traceback would hold this frame, and so the whole history.
            error = None
        self._request_id = None
        self._enter(Stage.PREPARING)

    async def _send(self, model: Model, recovery: Recovery) -> Doubt | None:
        access = self._access = recovery.access
        if reason := self._why_not_on_its_account():
            raise reason
        form = recovery.left_out, self._contents and self._contents.additions
        if self._built is None or self._built[0] != form:
            self._built = form, await self._build(model, recovery.left_out)
        outgoing, (http, websocket) = self._built[1], self._transports
        self.reader, self._transport = self._new_reader(outgoing.tools), recovery.transport
        self._timer.request_built(len(outgoing.content))
        if self._transport is TransportMode.WEBSOCKET:
            return await websocket.exchange(outgoing, access, self, insist=not self._may_fall_back)
        return await http.exchange(outgoing, access, self, recovery.encoding)

    async def _build(self, model: Model, left_out: Guess) -> Outgoing:
        request, policy = self._request, self._policy
        if self._contents:
            request = await self._contents.request(left_out, takes_images="image" in model.inputs)
        body = (
            search_body(request, model)
            if isinstance(request, SearchRequest)
            else build_body(request, model, self._affinity, self._origin)
        )
        content = encode_body(body, policy.max_request_bytes)
        conversation = affinity(self._account_id, request.session_id) if request.purpose is None else None
        return Outgoing(body, content, conversation, tool_names(request), policy)

    def _new_reader(self, tools: ToolNames) -> ReplyReader:
        policy = self._policy
        if isinstance(self._request, SearchRequest):
            return SearchReader(self._request.max_sources, self._origin, policy)
        return ReplyReader(
            tools,
            self._origin,
            max_event_bytes=policy.max_event_bytes,
            max_output_bytes=policy.max_output_bytes,
        )

    def _with_notices(self, finish: Finish) -> Finish:
        if not self._request.takes_notices:
            return replace(finish, unfinished=False)
        return replace(finish, left_out=self._contents and self._contents.notice())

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
        if self._contents:
            self._contents.note_accepted()
        if self._request.purpose is None:
            self._memory.forget_invalid_calls()
        if self._was_limited:
            await self._services.sessions.note_limit(self._account_id, False)
        self._end(None, miss=self._note_step(incoming))

    def _note_step(self, incoming: Incoming) -> Miss | None:
        request, usage = self._request, self.reader.usage
        if not (self._contents and self._built and usage):
            return None
        last = self._memory.last_step or logged_step(request, self._account_id)
        prompt = None if request.purpose else self._contents.prompt(self._built[1].body)
        step = Step(
            self._began_at, self._account_id, request.model, usage.all_input_tokens, prompt, incoming.socket
        )
        if prompt:
            self._memory.last_step = step
        return last and miss_of(last, step, usage)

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
            await self._services.sessions.note_limit(self._account_id, True, error.retry_after_ms)
        elif error.code is Code.TOKEN_EXPIRED and error.status is None:
            error = await self._renew_for_a_retry()
        elif self._contents and self.reader.began:
            self._contents.note_accepted()
        self._end(self._memory.limit_retries(error, len(self._request.messages)))
        if error.code is Code.MODEL_NOT_AVAILABLE:
            with suppress(SiwcError):  # The request has its own error, and the old list stays.
                await self._services.catalogs.refresh(self._account_id)

    async def _renew_for_a_retry(self) -> SiwcError:
        """The token was refused inside a reply, which only DSH may ask for again."""
        try:
            await self._services.sessions.access(self._account_id, rejected=self._access)
        except SiwcError as error:
            return error
        return ApiErrorBody().error()

    def _end(self, failure: Exception | None, *, cancelled: bool = False, miss: Miss | None = None) -> None:
        if self._ended:
            return
        if isinstance(failure, SiwcError) and self._request_id:
            failure = failure.replace(request_id=self._request_id)
        self._ended, self._failure = True, failure
        self._watchdog.stop()
        self._ready.set()
        self._tracked.end(Ending(failure, cancelled, _counts(self.reader.usage), miss))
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


def _cache_name(request: Request, sessions: SessionAccounts) -> str | None:
    """Requests that start alike share a cache: a session and its forks, and the reviews of one session."""
    if request.is_review:
        return request.task_id and f"review of {request.task_id}"
    return request.session_id and sessions.first_of(request.seeded_by or request.session_id)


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
