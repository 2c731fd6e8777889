"""Turns DSH's messages into the service's input items. No I/O.

A history may come from another provider, or from a turn that was cut short. The service would refuse every
request of such a session, so names are made acceptable and each call is paired with exactly one output.
"""

import re
from collections import deque
from hashlib import sha256

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.request import wire
from siwc_desktop.core.responses.request.conversation import Message
from siwc_desktop.core.responses.request.projection import (
    PreparedCall,
    PreparedInput,
    PreparedOutput,
    prepare,
)
from siwc_desktop.core.responses.request.replay import ReplayOrigin

_ACCEPTED_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_UNACCEPTED_CHARACTER = re.compile(r"[^A-Za-z0-9_-]")
_NO_RESULT = "[No result was recorded for this call. It may not have run.]"
_NO_CALL = wire.InputText.of("[The result of an earlier tool call follows.]")


def wire_name(name: str) -> str:
    """A tool name or call ID as it is, or else a stable substitute that the service accepts."""
    if _ACCEPTED_NAME.fullmatch(name):
        return name
    return f"{_UNACCEPTED_CHARACTER.sub('_', name[:47])}_{sha256(name.encode()).hexdigest()[:16]}"


class History:
    def __init__(self, origin: ReplayOrigin, functions: dict[str, wire.Function]) -> None:
        self._origin = origin
        #: By DSH's name. One that a message adds goes in the input instead, so that the cached prefix stays.
        self.functions = functions
        #: Of each image, oldest first. One that is left out counts too, as the bridge still holds it.
        self.image_sizes: list[int] = []
        self._items: list[wire.InputItem] = []
        self._call_ids: set[str] = set()
        #: The IDs sent for calls that have no result yet, by DSH's ID.
        self._unanswered: dict[str | None, deque[str]] = {}

    def project(self, messages: list[Message]) -> tuple[msgspec.Raw | None, list[wire.InputItem]]:
        """The instructions and the input."""
        instructions: list[wire.InputPart] = []
        for message in map(prepare, messages):
            if isinstance(message, PreparedOutput):
                self._add_assistant(message)
                continue
            self.image_sizes += (image.size for image in message.images.values())
            if added := [self.functions.pop(name) for name in message.additions if name in self.functions]:
                self._items.append(wire.AdditionalTools("developer", [wire.Namespace.of(added)]))
            if message.role == "tool":
                self._add_result(message)
            elif message.role == "system" and not self._items:
                if message.images:
                    raise SiwcError(Code.UNSUPPORTED_CONTENT)
                instructions += message.parts
            elif message.parts:
                self._items.append(
                    wire.InputMessage("user" if message.role == "user" else "developer", message.parts)
                )
        return _joined(instructions, "\n\n") if instructions else None, self._paired_items()

    def _add_assistant(self, message: PreparedOutput) -> None:
        replays = message.state and message.state.origin == self._origin
        for item in message.replayed if replays else message.visible:
            if isinstance(item, PreparedCall):
                self._add_call(item)
            else:
                self._items.append(item)

    def _add_call(self, block: PreparedCall) -> None:
        call_id = wire_name(block.id)
        if call_id in self._call_ids:
            call_id = wire_name(f"{block.id} {len(self._call_ids)}")
        self._call_ids.add(call_id)
        self._unanswered.setdefault(block.id, deque()).append(call_id)
        self._items.append(wire.FunctionCall(wire.NAMESPACE, call_id, wire_name(block.name), block.arguments))

    def _add_result(self, message: PreparedInput) -> None:
        parts, waiting = message.parts, self._unanswered.get(message.tool_call_id)
        if not waiting:
            self._items.append(wire.InputMessage("user", [_NO_CALL, *parts]))
            return
        output = parts if message.images else _joined(parts, "\n")
        self._items.append(wire.FunctionOutput(waiting.popleft(), output))
        if not waiting:
            del self._unanswered[message.tool_call_id]

    def _paired_items(self) -> list[wire.InputItem]:
        unanswered = {call_id for waiting in self._unanswered.values() for call_id in waiting}
        if not unanswered:
            return self._items
        paired: list[wire.InputItem] = []
        for item in self._items:
            paired.append(item)
            if isinstance(item, wire.FunctionCall) and item.call_id in unanswered:
                paired.append(wire.FunctionOutput(item.call_id, _NO_RESULT))
        return paired


def _joined(parts: list[wire.InputPart], separator: str) -> msgspec.Raw:
    """Their texts as one JSON string, without decoding them."""
    texts = [part.text for part in parts if isinstance(part, wire.InputText)]
    if len(texts) == 1:
        return texts[0]
    return msgspec.Raw(
        b'"%b"' % msgspec.json.encode(separator)[1:-1].join(memoryview(text)[1:-1] for text in texts)
    )
