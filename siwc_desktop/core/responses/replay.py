"""Decides when a message's encrypted reasoning and phase may go back to the service.

DSH stores the state beside the message, with one entry for each block. It is used only for the account
and model that made it, and only while every block is unedited. Otherwise the visible history is sent.
"""

from collections.abc import Set
from hashlib import sha256

import msgspec

from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.core.responses.chunks import ReplayBlock, ReplayOrigin, ReplayState
from siwc_desktop.core.responses.conversation import (
    Block,
    ImageBlock,
    Message,
    TextBlock,
    ToolCallBlock,
)

VERSION = 1
SUMMARY_SEPARATOR = "\n\n"

_decoder = msgspec.json.Decoder(ReplayState)


def origin_of(account_id: str, model: str) -> ReplayOrigin:
    return ReplayOrigin(VERSION, _digest(f"{account_id}\0{model}"))


def digest_of(block: Block) -> str:
    if isinstance(block, ToolCallBlock):
        return _digest(f"tool-call\0{block.id}\0{block.name}\0{block.arguments}")
    if isinstance(block, ImageBlock):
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


class Replay:
    """The replay decisions of one request."""

    def __init__(self, origin: ReplayOrigin, refused: Set[str]) -> None:
        self._origin = origin
        self._refused = refused
        #: Names each state that was handed out, in case the service refuses the request over it.
        self.sent: list[str] = []

    def entries(self, message: Message) -> list[ReplayBlock] | None:
        """One entry for each block of the message, or None if its state may not be used."""
        if message.source is None or not message.source.replay_state or not message.content:
            return None
        try:
            state = _decoder.decode(message.source.replay_state)
        except UNREADABLE:
            return None
        entries = state.blocks
        if state.response != self._origin or len(entries) != len(message.content):
            return None
        for entry, block in zip(entries, message.content, strict=True):
            if entry.digest != digest_of(block):
                return None
        name = entries[0].id or entries[0].digest
        if name in self._refused:
            return None
        self.sent.append(name)
        return entries
