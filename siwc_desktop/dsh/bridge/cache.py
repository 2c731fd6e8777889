"""Keeps the messages and tools that the plugin has sent, so that a step brings only what is new. No I/O.

The plugin names each by a digest of its content, so an entry is never out of date. It can only be missing.
"""

from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.json_text import UNREADABLE, decode_mended
from siwc_desktop.core.responses.request.conversation import Message, Request, Tool, decode_request
from siwc_desktop.core.responses.request.projection import prepare
from siwc_desktop.dsh.bridge.protocol import Cached, Keys

MAX_BYTES = 32 << 20
#: A key and its place in the table.
_ENTRY_BYTES = 256

_message = msgspec.json.Decoder(Message)
_tools = msgspec.json.Decoder(list[Tool])


class _Entry(NamedTuple):
    value: Message | list[Tool]
    size: int


class MessageCache:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        #: The least recently used first.
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self.size = 0

    def assemble(self, keys: Keys, payload: bytes) -> tuple[Request | None, Cached]:
        """The request, and how the cache has changed. With no request, the plugin must send it in full.

        That also holds for anything unreadable, so that only a full request is ever refused.
        """
        options, *values = payload.split(b"\t")
        added, request = [], None
        with suppress(SiwcError, KeyError, ValueError, *UNREADABLE):  # The full request reports it.
            for key, data in zip(keys.new, values, strict=True):
                if key not in self._entries:
                    self._add(key, _read_tools(data) if key == keys.tools else _read_message(data))
                    added.append(key)
            request = self._request(keys, options)
        # Only now, so that a request which is larger than the cache is still whole.
        return request, Cached(added, self._trim())

    def _request(self, keys: Keys, options: bytes) -> Request | None:
        messages = [value for key in keys.messages if isinstance(value := self._use(key), Message)]
        tools = None if keys.tools is None else self._use(keys.tools)
        if len(messages) < len(keys.messages) or isinstance(tools, Message):
            return None
        return replace(decode_request(options), messages=messages, tools=tools)

    def _add(self, key: str, entry: _Entry) -> None:
        self._entries[key] = entry
        self.size += entry.size + _ENTRY_BYTES

    def _use(self, key: str) -> Message | list[Tool]:
        self._entries.move_to_end(key)
        return self._entries[key].value

    def _trim(self) -> list[str]:
        dropped = []
        while self.size > self._max_bytes:
            key, entry = self._entries.popitem(last=False)
            self.size -= entry.size + _ENTRY_BYTES
            dropped.append(key)
        return dropped


def _read_message(data: bytes) -> _Entry:
    message = prepare(decode_mended(_message, data))
    return _Entry(message, message.size)


def _read_tools(data: bytes) -> _Entry:
    # The schemas keep `data` alive, and the descriptions are decoded beside it.
    return _Entry(decode_mended(_tools, data), 3 * len(data))
