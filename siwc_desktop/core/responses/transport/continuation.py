"""Writes a socket's `response.create` message, and leaves out what the service provably has. No I/O.

The proof is a running SHA-256 of the other fields, the input and the reply's items, all as encoded bytes.
So no copy of the history is kept, and any edit, prune or changed setting leads to a full send.
"""

import hashlib
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from siwc_desktop.core.responses.reply.events import Item
from siwc_desktop.core.responses.request import wire

_encode = msgspec.json.encode
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Held(NamedTuple):
    """What the service holds for a socket after a completed reply."""

    response_id: str
    items: int
    digest: bytes


class Create:
    def __init__(self, body: wire.Body, held: Held | None) -> None:
        """This reads the whole history, so a large one belongs on a thread."""
        settings = _encode(replace(body, input=[]))
        self._settings = _fields.decode(settings)
        del self._settings["stream"], self._settings["input"]
        self._items = body.input
        self._hash = hashlib.sha256(settings)
        #: Set if this request is what the service holds, followed by at least one item.
        self.continues: Held | None = None
        for count, item in enumerate(body.input):
            if held and count == held.items and self._hash.digest() == held.digest:
                self.continues = held
            self._hash.update(item if isinstance(item, msgspec.Raw) else _encode(item))

    def message(self, previous: Held | None) -> bytes:
        link = {"previous_response_id": previous.response_id} if previous else {}
        items = self._items[previous.items if previous else 0 :]
        # The tools come last, so that the next message finds them in deflate's 32 KiB window.
        return _encode({"type": "response.create", **link, "input": items, **self._settings})

    def held_after(self, response_id: str, output: list[bytes]) -> Held:
        running = self._hash.copy()
        for item in output:
            running.update(item)
        return Held(response_id, len(self._items) + len(output), running.digest())


def as_input(item: Item) -> bytes:
    """A checked output item, as the next request sends it if nothing has changed it."""
    if item.type == "reasoning":
        summary = [wire.SummaryText(part.text) for part in item.summary or () if part.text]
        return _encode(wire.Reasoning(summary, item.encrypted_content or "", item.id))
    if item.type == "function_call":
        return _encode(wire.FunctionCall(wire.NAMESPACE, item.call_id or "", item.name or "", item.arguments))
    parts = [
        wire.Refusal(part.refusal or "") if part.type == "refusal" else wire.OutputText(part.text or "", ())
        for part in item.content or ()
    ]
    return _encode(wire.AssistantMessage("assistant", parts, item.phase))
