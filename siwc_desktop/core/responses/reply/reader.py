"""Turns the bytes of a reply into DSH's chunks. No I/O.

Deltas are only displayed. A block's content comes from its finished item, and the final array only adds
items that never finished. Nothing but `response.completed` makes a reply a success. At the model's
output limit the text so far is kept, as it was paid for, and the reply ends as `max-tokens`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.core.api_errors import ApiErrorBody
from siwc_desktop.core.responses.reply import events
from siwc_desktop.core.responses.reply.chunks import (
    BlockEnd,
    BlockStart,
    BlockType,
    Chunk,
    Finish,
    FinishReason,
    ReasoningDelta,
    TextDelta,
    ToolCallDelta,
    Usage,
    UsageChunk,
)
from siwc_desktop.core.responses.reply.events import ArgumentsDelta, MessageDelta, SummaryDelta, decode_event
from siwc_desktop.core.responses.reply.framing import Framer
from siwc_desktop.core.responses.reply.items import block_of, block_type_of, call_of
from siwc_desktop.core.responses.reply.runaway import CHECK_EVERY_BYTES, runs_away
from siwc_desktop.core.responses.request.conversation import (
    OutputBlock,
    ReasoningBlock,
    TextBlock,
    ToolCallBlock,
)
from siwc_desktop.core.responses.request.replay import (
    SUMMARY_SEPARATOR,
    ReplayBlock,
    ReplayOrigin,
    ReplayState,
    digest_of,
)

#: Counted towards the output limit for each item, so that endless empty items reach it too.
ITEM_BYTES = 64


@dataclass(slots=True)
class _OpenBlock:
    type: BlockType
    #: The ID and tool name of a call.
    call: tuple[str, str]
    shown: bytearray = field(default_factory=bytearray)
    summary_index: int = 0

    def as_shown(self) -> OutputBlock:
        text = self.shown.decode()
        if self.type == "tool-call":
            return ToolCallBlock(*self.call, text)
        return TextBlock(text) if self.type == "text" else ReasoningBlock(text)


class ReplyReader:
    def __init__(
        self, tools: Mapping[str, str], origin: ReplayOrigin, *, max_event_bytes: int, max_output_bytes: int
    ) -> None:
        self._tools = tools
        self._origin = origin
        self._framer = Framer(max_event_bytes)
        self._limit = self._room = max_output_bytes
        self._open: dict[int, _OpenBlock] = {}
        self._closed: dict[int, tuple[OutputBlock, ReplayBlock]] = {}
        self._items: dict[int, events.Item] = {}
        self._indexes: dict[int, int] = {}
        self._call_ids: set[str] = set()
        #: What has been read so far. The caller empties it.
        self.chunks: list[Chunk] = []
        self.saw_event = False
        self.saw_content = False
        self.usage: Usage | None = None
        self.completed = False
        #: Of a completed reply. Empty if it has none.
        self.response_id = ""

    @property
    def output(self) -> list[events.Item]:
        """The finished items, in order."""
        return [item for _, item in sorted(self._items.items())]

    def feed(self, received: bytes) -> None:
        """Read on. If this raises, `chunks` still holds everything from before the fault."""
        self._read(self._framer.feed(received))

    def feed_event(self, data: bytes) -> None:
        """Like `feed`, for a transport that delivers whole events."""
        self._read((data,))

    def _read(self, received: Iterable[bytes]) -> None:
        for data in received:
            self.saw_event = True
            event = decode_event(data)
            if isinstance(event, MessageDelta):
                self._show(event.output_index, "text", event.delta)
            elif isinstance(event, ArgumentsDelta):
                self._show(event.output_index, "tool-call", event.delta)
            elif isinstance(event, SummaryDelta):
                self._show_summary(event)
            elif event is not None:
                self._handle(event, data)
                if self.completed:
                    return

    @property
    def began(self) -> bool:
        """Whether the model has begun to write, which uses the plan."""
        return bool(self._open or self._closed or self.saw_content)

    def early_end(self) -> SiwcError:
        """What it means if the stream ends here."""
        began = self.began or self._framer.inside_event
        return SiwcError(Code.STREAM_INTERRUPTED if began else Code.EMPTY_RESPONSE)

    def _handle(self, event: events.Event, data: bytes) -> None:
        match event:
            case events.ItemAdded():
                self._start(event.output_index, event.item)
            case events.ItemDone():
                self._end(event.output_index, event.item)
            case events.Completed():
                self._complete(event.response)
            case events.Incomplete():
                self._end_early(event.response)
            case events.Failed():
                self.usage = _usage(event.response.usage)
                raise ApiErrorBody.of(event.response.error).error(tools=self._tools)
            case events.ErrorEvent():
                raise ApiErrorBody.read(data).error(tools=self._tools)

    def _start(self, index: int, item: events.Item) -> None:
        expected = len(self._open) + len(self._closed)
        if index != expected:
            raise SiwcError(Code.OUTPUT_ITEM_MISSING if index > expected else Code.STREAM_MALFORMED)
        block_type = block_type_of(item)
        call = ("", "")
        if block_type == "tool-call":
            call = call_of(item, self._tools)
            if call[0] in self._call_ids:
                raise SiwcError(Code.STREAM_MALFORMED)
            self._call_ids.add(call[0])
        self._spend(ITEM_BYTES + len(call[0]))
        self._indexes[_identity(item)] = index
        self._open[index] = _OpenBlock(block_type, call)
        self.chunks.append(BlockStart(index, block_type))

    def _show(self, index: int, block_type: BlockType, text: str, *, is_last: bool = False) -> None:
        block = self._open.get(index)
        if block is None or block.type != block_type:
            raise SiwcError(Code.STREAM_MALFORMED)
        if not text:
            return
        encoded = text.encode()
        self._spend(len(encoded))
        block.shown += encoded
        self.saw_content = True
        if block_type == "text":
            self.chunks.append(TextDelta(index, text))
        elif block_type == "reasoning":
            self.chunks.append(ReasoningDelta(index, text))
        else:
            is_due = not is_last and len(block.shown) % CHECK_EVERY_BYTES < len(encoded)
            if is_due and runs_away(block.shown):
                raise SiwcError(
                    Code.TOOL_ARGUMENTS_MALFORMED,
                    tr("The model's arguments for a tool ran on without end. Nothing was run."),
                )
            self.chunks.append(ToolCallDelta(index, block.call[0], block.call[1], text))

    def _show_summary(self, event: SummaryDelta) -> None:
        text = event.delta
        block = self._open.get(event.output_index)
        if text and block and block.summary_index != event.summary_index:
            block.summary_index = event.summary_index
            text = SUMMARY_SEPARATOR + text if block.shown else text
        self._show(event.output_index, "reasoning", text)

    def _end(self, index: int, item: events.Item) -> None:
        if index not in self._open:
            self._start(index, item)
        opened = self._open[index]
        if item.status == "incomplete" and opened.type != "text":
            return  # The final event will say why.
        block, entry = block_of(item, self._tools)
        call, text = (
            ((block.id, block.name), block.arguments)
            if isinstance(block, ToolCallBlock)
            else (("", ""), block.text)
        )
        if opened.type != block_type_of(item) or opened.call != call:
            raise SiwcError(Code.STREAM_MALFORMED)
        if opened.type == "reasoning" and not entry.encrypted:
            raise SiwcError(Code.REASONING_STATE_MISSING)
        whole = text.encode()
        if whole.startswith(opened.shown):
            # With safety buffering the text has no deltas at all.
            self._show(index, opened.type, whole[len(opened.shown) :].decode(), is_last=True)
        if item.status == "incomplete":
            return
        state = len(entry.encrypted or "") + len(entry.id or "") + len(entry.phase or "")
        self._spend(max(0, len(whole) - len(opened.shown)) + state)
        del self._open[index]
        self._closed[index] = block, entry
        self._items[index] = _as_checked(item, opened.type)
        self.chunks.append(BlockEnd(index, block))

    def _accept(self, response: events.Response) -> None:
        """Take the usage of a `response.completed`, and raise if it is no success after all."""
        self.usage = _usage(response.usage)
        if response.error:
            raise ApiErrorBody.of(response.error).error(tools=self._tools)
        if response.status not in (None, "completed"):
            raise _incomplete(None)

    def _complete(self, response: events.Response) -> None:
        self._accept(response)
        streamed = {entry.digest for _, entry in self._closed.values()}
        for item in response.output or ():
            self._end_if_unfinished(item, streamed)
        if self._open:
            raise SiwcError(Code.OUTPUT_ITEM_MISSING)
        if not self._call_ids and not any(isinstance(block, TextBlock) for block, _ in self._closed.values()):
            raise SiwcError(Code.EMPTY_RESPONSE)
        self.response_id = response.id if isinstance(response.id, str) else ""
        if self._call_ids:
            self._end_reply(FinishReason("tool-calls"))
        else:
            self._end_reply(FinishReason("stop"), unfinished=response.end_turn is False)

    def _end_early(self, response: events.Response) -> None:
        self.usage = _usage(response.usage)
        reason = response.incomplete_details.reason if response.incomplete_details else None
        cut = {index: block.as_shown() for index, block in self._open.items()}
        blocks = [*cut.values(), *(block for block, _ in self._closed.values())]
        if reason != "max_output_tokens" or not any(
            isinstance(each, TextBlock) and each.text for each in blocks
        ):
            raise _incomplete(reason)
        # DSH drops the calls of such a reply, whole or not.
        for index, block in cut.items():
            self._closed[index] = block, ReplayBlock(digest_of(block))
            self.chunks.append(BlockEnd(index, block))
        self._end_reply(FinishReason("max-tokens"))

    def _end_reply(self, reason: FinishReason, *, unfinished: bool = False) -> None:
        if self.usage:
            self.chunks.append(UsageChunk(self.usage))
        entries = [self._closed[index][1] for index in range(len(self._closed))]
        self.chunks.append(Finish(reason, ReplayState(self._origin, entries), unfinished))
        self.completed = True

    def _end_if_unfinished(self, item: events.Item, streamed: set[str]) -> None:
        """The final array can be empty, whole or partial, so its items are matched by ID, not by place."""
        index = self._indexes.get(_identity(item))
        if index in self._closed:
            return
        if index is None:
            if block_of(item, self._tools)[1].digest in streamed:
                return  # The same content under another ID.
            index = len(self._open) + len(self._closed)
        self._end(index, item)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise SiwcError(Code.OUTPUT_TOO_LARGE, limit=self._limit)


def _as_checked(item: events.Item, block_type: BlockType) -> events.Item:
    """Only the fields that count towards the output limit."""
    if block_type == "text":
        return events.Item(item.type, phase=item.phase, content=item.content)
    if block_type == "reasoning":
        return events.Item(item.type, item.id, summary=item.summary, encrypted_content=item.encrypted_content)
    return events.Item(item.type, call_id=item.call_id, name=item.name, arguments=item.arguments)


def _identity(item: events.Item) -> int:
    # A hash, so that long IDs take no memory beyond the output limit.
    return hash((item.type, item.call_id or item.id))


def _usage(reported: msgspec.Raw) -> Usage | None:
    try:
        counts = msgspec.json.decode(reported, type=events.TokenCounts)
    except UNREADABLE:
        return None
    read = counts.input_tokens_details or events.TokenDetails()
    written = counts.output_tokens_details or events.TokenDetails()
    cached = min(read.cached_tokens or 0, counts.input_tokens)
    stored = min(read.cache_write_tokens or 0, counts.input_tokens - cached)
    return Usage(
        input_tokens=counts.input_tokens - cached - stored,
        output_tokens=counts.output_tokens,
        cache_read_tokens=None if read.cached_tokens is None else cached,
        cache_write_tokens=stored or None,
        reasoning_tokens=written.reasoning_tokens,
        total_tokens=counts.input_tokens + counts.output_tokens,
    )


def _incomplete(reason: str | None) -> SiwcError:
    messages = {
        "max_output_tokens": tr("The reply reached the model's output limit before it was complete."),
        "content_filter": tr("ChatGPT's content filter stopped the reply before it was complete."),
    }
    return SiwcError(Code.RESPONSE_INCOMPLETE, messages.get(reason or ""))
