"""Checks one finished output item, and turns it into exactly one block and its replay entry."""

from collections.abc import Mapping

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.json_text import UNREADABLE, decode_mended
from siwc_desktop.core.responses.reply.chunks import BlockType
from siwc_desktop.core.responses.reply.events import Item, Part
from siwc_desktop.core.responses.request.conversation import (
    OutputBlock,
    ReasoningBlock,
    TextBlock,
    ToolCallBlock,
)
from siwc_desktop.core.responses.request.replay import SUMMARY_SEPARATOR, ReplayBlock, digest_of
from siwc_desktop.core.responses.request.wire import NAMESPACE

_BLOCK_TYPES: dict[str, BlockType] = {
    "message": "text",
    "reasoning": "reasoning",
    "function_call": "tool-call",
}


class _AnyObject(msgspec.Struct):
    pass


_arguments = msgspec.json.Decoder(_AnyObject)


def block_type_of(item: Item) -> BlockType:
    if item.type not in _BLOCK_TYPES or item.role != "assistant":
        raise SiwcError(Code.UNSUPPORTED_OUTPUT)
    return _BLOCK_TYPES[item.type]


def call_of(item: Item, tools: Mapping[str, str]) -> tuple[str, str]:
    """The ID of a call, and DSH's name for its tool."""
    if not item.call_id or not item.name:
        raise SiwcError(Code.STREAM_MALFORMED)
    if item.name not in tools:
        raise SiwcError(Code.TOOL_UNDECLARED)
    return item.call_id, tools[item.name]


def block_of(item: Item, tools: Mapping[str, str]) -> tuple[OutputBlock, ReplayBlock]:
    match block_type_of(item):
        case "text":
            return _message(item)
        case "reasoning":
            return _reasoning(item)
        case "tool-call":
            return _call(item, tools)


def _message(item: Item) -> tuple[OutputBlock, ReplayBlock]:
    parts = item.content or ()
    texts = [_text_of(part, ("output_text", "refusal")) for part in parts]
    block = TextBlock("".join(texts))
    refusals = [index for index, part in enumerate(parts) if part.type == "refusal"]
    return block, ReplayBlock(
        digest_of(block), phase=item.phase, parts=_lengths(texts), refusals=refusals or None
    )


def _reasoning(item: Item) -> tuple[OutputBlock, ReplayBlock]:
    texts = [text for part in item.summary or () if (text := _text_of(part, ("summary_text",)))]
    block = ReasoningBlock(SUMMARY_SEPARATOR.join(texts))
    return block, ReplayBlock(digest_of(block), item.id, item.encrypted_content, parts=_lengths(texts))


def _call(item: Item, tools: Mapping[str, str]) -> tuple[OutputBlock, ReplayBlock]:
    call_id, name = call_of(item, tools)
    # The field is optional, and models also put the tool's own name there.
    if (item.namespace or NAMESPACE) not in (NAMESPACE, item.name):
        raise SiwcError(Code.TOOL_NAMESPACE_WRONG)
    if not isinstance(item.arguments, str):
        raise SiwcError(Code.TOOL_ARGUMENTS_MALFORMED)
    try:
        decode_mended(_arguments, item.arguments.encode())
    except UNREADABLE:
        raise SiwcError(Code.TOOL_ARGUMENTS_MALFORMED) from None
    block = ToolCallBlock(call_id, name, item.arguments)
    return block, ReplayBlock(digest_of(block))


def _text_of(part: Part, supported: tuple[str, ...]) -> str:
    if part.type not in supported:
        raise SiwcError(Code.UNSUPPORTED_OUTPUT)
    text = part.refusal if part.type == "refusal" else part.text
    if text is None:
        raise SiwcError(Code.STREAM_MALFORMED)
    return text


def _lengths(texts: list[str]) -> list[int] | None:
    return list(map(len, texts)) if len(texts) > 1 else None
