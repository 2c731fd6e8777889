"""Streams replies. Each call is one attempt: retrying belongs to DSH."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.watch import Watch
from siwc_desktop.core.responses.attachments import Attachments, Read
from siwc_desktop.core.responses.attempt import Attempt, Services, Transports
from siwc_desktop.core.responses.memory import SessionMemories
from siwc_desktop.core.responses.reply.chunks import Chunk
from siwc_desktop.core.responses.request.conversation import Request
from siwc_desktop.core.responses.search.query import SearchRequest
from siwc_desktop.core.responses.session_accounts import with_root
from siwc_desktop.core.responses.transport.http import OverHttp
from siwc_desktop.core.responses.transport.sockets import Sockets
from siwc_desktop.core.responses.transport.websocket import OverWebSocket
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.core.usage.tracker import Ending, Tracker


class Inference:
    def __init__(self, services: Services, watch: Watch, tracker: Tracker) -> None:
        self._services = services
        self._watch = watch
        self._tracker = tracker
        self.sockets = Sockets(services.settings, services.accounts, watch)
        network, url = services.network, f"{services.api}/responses"
        self._transports = Transports(OverHttp(network, url), OverWebSocket(network, url, self.sockets))
        self._attachments = Attachments()
        self._memories = SessionMemories()
        #: Those whose task has not ended yet.
        self.attempts: set[Attempt] = set()
        self._closed = False

    async def stream(
        self,
        request: Request,
        *,
        only: TransportMode | None = None,
        read_file: Read | None = None,
        account_id: str | None = None,
    ) -> AsyncGenerator[list[Chunk], None]:
        """The chunks of each network read, ending with `Finish`, or else a SiwcError.

        To cancel, cancel the task that reads, or close the generator. `only` replaces the saved
        transport, and fails where that would fall back to HTTP. With `read_file`, a session's request
        has its PDFs, and goes without any item that the service refuses.
        """
        if self._closed:
            raise SiwcError(Code.PLUGIN_DISPOSED)
        session = request.search_id if isinstance(request, SearchRequest) else request.session_id
        tracked = self._tracker.begin(
            request.model, request.purpose, session, len(request.messages), request.task_id
        )
        try:
            is_session = request.holds_conversation and request.session_id
            files = partial(self._attachments.choose, read_file) if read_file and is_session else None
            attempt = Attempt(
                self._services, self._transports, request, self._memories, tracked, only, files, account_id
            )
        except Exception as error:
            tracked.end(Ending(error))
            raise
        self.attempts.add(attempt)
        attempt.task.add_done_callback(lambda _: self.attempts.discard(attempt))
        unsubscribe = self._watch.subscribe(attempt.check_account)
        try:
            while chunks := await attempt.take():
                yield chunks
        finally:
            unsubscribe()
            attempt.leave()

    async def stream_in_session(
        self, request: Request, read_file: Read | None = None
    ) -> AsyncGenerator[list[Chunk], None]:
        """Like `stream`, on the account of the session that makes the call."""
        request = with_root(request)
        try:
            async with aclosing(self.stream(request, read_file=read_file)) as batches:
                async for batch in batches:
                    yield batch
        except SiwcError as error:
            if request.root is None:
                raise
            raise self._services.session_accounts.reworded(error, request.root) from None

    async def aclose(self) -> None:
        self._closed = True
        tasks = [attempt.task for attempt in self.attempts]
        for attempt in self.attempts:
            attempt.abort(SiwcError(Code.PLUGIN_DISPOSED))
            # A second cancellation would interrupt the closing of the connection.
            if not attempt.task.cancelling():
                attempt.task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.sockets.aclose()
