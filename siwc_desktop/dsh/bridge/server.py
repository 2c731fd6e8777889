"""Answers the plugin's calls, each in a task of its own."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial
from typing import NamedTuple

import msgspec

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.conversation import Request, decode_request
from siwc_desktop.core.responses.search.query import decode_query
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.dsh.bridge.announcer import Announcer
from siwc_desktop.dsh.bridge.attachments import FileReads
from siwc_desktop.dsh.bridge.bugs import bug_error, log_bugs
from siwc_desktop.dsh.bridge.cache import MessageCache
from siwc_desktop.dsh.bridge.card.calls import Card
from siwc_desktop.dsh.bridge.host_types import host_failure
from siwc_desktop.dsh.bridge.language import Wording
from siwc_desktop.dsh.bridge.pipes import Pipes, open_pipes
from siwc_desktop.dsh.bridge.protocol import (
    AskCard,
    Call,
    Cancel,
    Done,
    End,
    File,
    Fork,
    Greeting,
    Hello,
    Incoming,
    Items,
    ListModels,
    More,
    Ready,
    Report,
    Resend,
    ResolveModel,
    Retry,
    Search,
    Stream,
    TaskEdit,
    TaskNews,
    encode_line,
    parse_line,
)
from siwc_desktop.dsh.bridge.publisher import StatePublisher, describe_models
from siwc_desktop.dsh.bridge.tasks import TaskRelay
from siwc_desktop.dsh.contract import CONTRACT

Batches = AsyncGenerator[Sequence[msgspec.Struct], None]


class _CacheMissError(Exception):
    pass


class _Running(NamedTuple):
    task: asyncio.Task[None]
    credit: asyncio.Semaphore


async def serve(provider: Provider) -> None:
    """Serve on standard input and output until the input closes."""
    log_bugs(provider.home.root)
    async with open_pipes() as pipes, aclosing(Server(provider, pipes)) as server:
        if await server.greet():
            while line := await pipes.receive():
                server.dispatch(*parse_line(line))


class Server:
    def __init__(self, provider: Provider, pipes: Pipes) -> None:
        self._provider = provider
        self._pipes = pipes
        self._cache = MessageCache()
        self._state = StatePublisher(provider, pipes, lambda: self._card.revision())
        self._card: Card = Card(provider, self._state.publish_change, bug_error)
        self._wording = Wording(lambda: provider.current_settings().language, provider.home.root)
        self._announcer = Announcer(provider)
        self._tasks = TaskRelay(provider, pipes)
        self._files = FileReads(pipes)
        self._calls: dict[int, _Running] = {}
        self._loading: asyncio.Task[None] | None = None

    async def greet(self) -> bool:
        """Answer the plugin's hello, and say whether calls may follow."""
        if not (line := await self._pipes.receive()):
            return False
        hello, _ = parse_line(line)
        if not isinstance(hello, Hello):
            raise SiwcError(Code.BRIDGE_PROTOCOL_ERROR)
        if hello.protocol != CONTRACT.protocol:
            self._pipes.send(encode_line(Greeting(CONTRACT.protocol, __version__)))
            return False
        route = await self._describe_route() if hello.describe_route else None
        if not hello.describe_route:
            self._provider.subscribe(self._wording.follow_app)
            self._wording.follow_app()
            self._provider.subscribe(self._tasks.follow_moves)
        self._pipes.send(encode_line(Ready(CONTRACT.protocol, __version__, self._state.start(), route)))
        if not hello.describe_route:  # Only the doctor asks that, and it sends no request.
            self._announcer.show()
            # DSH may run for days, and an update of the app replaces its files meanwhile.
            self._loading = asyncio.create_task(asyncio.to_thread(self._provider.preload))
        return True

    def dispatch(self, message: Incoming, payload: bytes) -> None:
        # Credit and a cancel may cross with the end of their call, so an unknown ID is no fault.
        match message:
            case More():
                if running := self._calls.get(message.id):
                    for _ in range(message.credit):
                        running.credit.release()
            case Cancel():
                if running := self._calls.get(message.id):
                    running.task.cancel()
            case Retry(session, purpose, delay_ms):
                self._provider.note_retry(session, purpose, delay_ms and delay_ms / 1000)
            case Report():
                self._wording.follow_page(message.page)
                self._announcer.hear(message)
                if message.orders:
                    self._tasks.take_orders()
            case TaskNews() | TaskEdit() | Fork() | Done():
                self._tasks.hear(message)
            case File():
                self._files.deliver(message.attachment_id, payload)
                self._pipes.send(encode_line(End(message.id)))
            case Call() if message.id not in self._calls:
                self._start(message, payload)
            case _:
                raise SiwcError(Code.BRIDGE_PROTOCOL_ERROR)

    async def aclose(self) -> None:
        if self._calls:
            # First, so that its streams end as disposed of and not as cancelled by the user.
            await self._provider.stop_streams()
        tasks = [running.task for running in self._calls.values()]
        tasks += [self._loading] if self._loading else []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._card.aclose()
        await self._tasks.aclose()
        await self._announcer.aclose()

    def _start(self, call: Call, payload: bytes) -> None:
        credit = asyncio.Semaphore(call.credit)
        task = asyncio.create_task(self._answer(call, payload, credit))
        self._calls[call.id] = _Running(task, credit)
        task.add_done_callback(lambda _: self._calls.pop(call.id))

    async def _answer(self, call: Call, payload: bytes, credit: asyncio.Semaphore) -> None:
        failure = None
        try:
            async with aclosing(self._batches(call, payload)) as batches:
                async for batch in batches:
                    line = encode_line(Items(call.id, batch))
                    if len(line) > CONTRACT.max_line_bytes:
                        raise _too_large()
                    # Nothing reads the service's stream during this wait, so TCP slows it at its source.
                    await credit.acquire()
                    self._pipes.send(line)
        except _CacheMissError:
            self._pipes.send(encode_line(Resend(call.id)))
            return
        except SiwcError as error:
            failure = host_failure(self._wording.for_chat(error) if isinstance(call, Stream) else error)
        except Exception as error:
            failure = host_failure(bug_error(error))
        self._pipes.send(encode_line(End(call.id, failure)))

    def _batches(self, call: Call, payload: bytes) -> Batches:
        if isinstance(call, AskCard):
            return self._card.answers(payload)
        if isinstance(call, ListModels | ResolveModel):
            return self._models(call)
        if isinstance(call, Search):
            return self._search(payload)
        read = partial(self._files.read, call.id, self._calls[call.id].credit)
        return self._provider.stream_for_dsh(self._request(call, payload), read)

    def _request(self, call: Call, payload: bytes) -> Request:
        if not (isinstance(call, Stream) and call.keys):
            return decode_request(payload)
        request, change = self._cache.assemble(call.keys, payload)
        if change.added or change.dropped:
            self._pipes.send(encode_line(change))
        if request is None:
            raise _CacheMissError
        return request

    async def _models(self, call: ListModels | ResolveModel) -> Batches:
        if isinstance(call, ResolveModel):
            try:
                yield describe_models(self._provider, [await self._provider.any_model(call.slug)])
            except SiwcError as error:
                if call.for_turn:
                    self._provider.note_failure(call.slug, Purpose.CHAT, error.code)
                raise
        else:
            yield describe_models(self._provider, await self._provider.offered_models())

    async def _search(self, payload: bytes) -> Batches:
        yield [await self._provider.search(decode_query(payload))]

    async def _describe_route(self) -> str:
        try:
            return (await self._provider.route()).way
        except SiwcError as error:
            return error.code


def _too_large() -> SiwcError:
    return SiwcError(
        Code.OUTPUT_TOO_LARGE,
        tr("The reply is too large to pass to DSH."),
        tr("Ask for a shorter reply."),
    )
