"""What a stream yields, in the shapes that DSH takes from an adapter."""

from collections.abc import AsyncGenerator
from typing import Literal

from siwc_desktop.core.responses.request.conversation import OutputBlock, Shape
from siwc_desktop.core.responses.request.omissions import Notice
from siwc_desktop.core.responses.request.replay import ReplayState

BlockType = Literal["text", "reasoning", "tool-call"]


class BlockStart(Shape, frozen=True, tag="block-start"):
    index: int
    block_type: BlockType


class TextDelta(Shape, frozen=True, tag="text-delta"):
    index: int
    text: str


class ReasoningDelta(Shape, frozen=True, tag="reasoning-delta"):
    index: int
    text: str


class ToolCallDelta(Shape, frozen=True, tag="tool-call-delta"):
    index: int
    id: str
    name: str
    arguments_delta: str


class BlockEnd(Shape, frozen=True, tag="block-end"):
    index: int
    block: OutputBlock


class Usage(Shape, frozen=True):
    #: Without the tokens read from or written to the cache, as DSH counts.
    input_tokens: int
    #: With the reasoning tokens.
    output_tokens: int
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    total_tokens: int | None = None

    @property
    def all_input_tokens(self) -> int:
        return self.input_tokens + (self.cache_read_tokens or 0) + (self.cache_write_tokens or 0)


class UsageChunk(Shape, frozen=True, tag="usage"):
    usage: Usage


class FinishReason(Shape, frozen=True):
    kind: Literal["stop", "tool-calls", "max-tokens"]


class Finish(Shape, frozen=True, tag="finish"):
    reason: FinishReason
    replay_state: ReplayState
    #: The reply is only a progress note, and the model wants another step.
    unfinished: bool = False
    #: What this request went without, if the user has yet to be told.
    left_out: Notice | None = None


class WebSource(Shape, frozen=True):
    url: str
    title: str | None = None


class SearchResult(Shape, frozen=True, tag="search-result"):
    """All that a search yields. No other request yields one."""

    sources: list[WebSource]
    #: Whether more sources were found than were asked for.
    truncated: bool
    content: str | None = None


Chunk = (
    BlockStart | TextDelta | ReasoningDelta | ToolCallDelta | BlockEnd | UsageChunk | Finish | SearchResult
)
#: The chunks of each network read.
Stream = AsyncGenerator[list[Chunk], None]
