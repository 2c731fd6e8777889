"""Decides when a message's encrypted reasoning and phase may go back to the service.

DSH stores the state beside the message, with one entry for each block. It is used only for the account
and model that made it, and only while every block is unedited. Otherwise the visible history is sent.
"""

from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import msgspec

from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.core.responses.request.conversation import (
    Block,
    Message,
    ReasoningBlock,
    Shape,
    Source,
    TextBlock,
    ToolCallBlock,
)

VERSION = 1
SUMMARY_SEPARATOR = "\n\n"


class ReplayOrigin(Shape, frozen=True):
    version: int
    #: A digest of the account and model that the state is valid for.
    owner: str


class ReplayBlock(Shape, frozen=True):
    """What the service said of one block, beyond its visible content."""

    digest: str
    id: str | None = None
    encrypted: str | None = None
    phase: str | None = None
    #: The length of each summary or content part, where the block joins several.
    parts: list[int] | None = None
    #: Which content parts are refusals.
    refusals: list[int] | None = None


class _Owned(Shape, frozen=True):
    response: ReplayOrigin


class ReplayState(_Owned, frozen=True):
    blocks: list[ReplayBlock]


_decoder = msgspec.json.Decoder(ReplayState)


def origin_of(account_id: str, model: str) -> ReplayOrigin:
    return ReplayOrigin(VERSION, _digest(f"{account_id}\0{model}"))


def is_reply_of(source: Source, account_id: str) -> bool | None:
    """None if its state names no account."""
    with suppress(*UNREADABLE):
        origin = msgspec.json.decode(source.replay_state, type=_Owned).response
        return origin == origin_of(account_id, source.model) if isinstance(source.model, str) else None
    return None


def digest_of(block: Block) -> str:
    if isinstance(block, ToolCallBlock):
        return _digest(f"tool-call\0{block.id}\0{block.name}\0{block.arguments}")
    if not isinstance(block, TextBlock | ReasoningBlock):
        return ""
    return _digest(("text\0" if isinstance(block, TextBlock) else "reasoning\0") + block.text)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def split_parts(text: str, lengths: list[int] | None, separator: str = "") -> list[str]:
    """The parts that were joined into `text`."""
    if not lengths:
        return [text] if text else []
    parts, start = [], 0
    for length in lengths[:-1]:
        parts.append(text[start : start + length])
        start += length + len(separator)
    return [*parts, text[start:]]


class StateLabel(NamedTuple):
    """All that a request needs to decide on a message's state."""

    origin: ReplayOrigin
    #: Names its reasoning. Empty if it has none.
    key: str


def intact_state(message: Message) -> ReplayState | None:
    """The message's state, if it is readable and every block is unedited."""
    if message.source is None or not message.source.replay_state or not message.content:
        return None
    try:
        state = _decoder.decode(message.source.replay_state)
    except UNREADABLE:
        return None
    if len(state.blocks) != len(message.content):
        return None
    for entry, block in zip(state.blocks, message.content, strict=True):
        if entry.digest != digest_of(block):
            return None
    return state


def label_of(state: ReplayState) -> StateLabel:
    return StateLabel(state.response, next((_digest(b.encrypted) for b in state.blocks if b.encrypted), ""))
