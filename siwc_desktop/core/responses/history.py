"""Turns DSH's messages into the service's input items. No I/O.

A history may come from another provider, or from a turn that was cut short. The service would refuse every
request of such a session, so names are made acceptable and each call is paired with exactly one output.
"""

import re
from collections import deque
from hashlib import sha256

from siwc_desktop.core.responses import wire
from siwc_desktop.core.responses.conversation import Message, ToolCallBlock
from siwc_desktop.core.responses.images import Images
from siwc_desktop.core.responses.projection import (
    PreparedCall,
    PreparedInput,
    PreparedOutput,
    input_parts,
    join_lines,
    outputs,
    text_of,
)
from siwc_desktop.core.responses.replay import Replay

_ACCEPTED_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_UNACCEPTED_CHARACTER = re.compile(r"[^A-Za-z0-9_-]")
_NO_RESULT = "[No result was recorded for this call. It may not have run.]"
_NO_CALL = "[The result of an earlier tool call follows.]"


def wire_name(name: str) -> str:
    """A tool name or call ID as it is, or else a stable substitute that the service accepts."""
    if _ACCEPTED_NAME.fullmatch(name):
        return name
    return f"{_UNACCEPTED_CHARACTER.sub('_', name[:47])}_{sha256(name.encode()).hexdigest()[:16]}"


class History:
    def __init__(self, replay: Replay, images: Images) -> None:
        self._replay = replay
        self._images = images
        self._instructions: list[str] = []
        self._items: list[wire.InputItem] = []
        self._call_ids: set[str] = set()
        #: The IDs sent for calls that have no result yet, by DSH's ID.
        self._unanswered: dict[str | None, deque[str]] = {}

    def project(self, system: str | None, messages: list[Message]) -> tuple[str, list[wire.InputItem]]:
        """The instructions and the input."""
        self._instructions += [system] if system else []
        for message in messages:
            if message.role == "assistant":
                self._add_assistant(message)
            elif message.role == "tool":
                self._add_result(message)
            elif message.role == "system" and not self._items:
                self._instructions += filter(None, map(text_of, message.content))
            elif parts := self._parts(message):
                self._items.append(
                    wire.InputMessage("user" if message.role == "user" else "developer", parts)
                )
        return "\n\n".join(self._instructions), self._paired_items()

    def _parts(self, message: Message) -> list[wire.InputPart]:
        if isinstance(message, PreparedInput):
            self._images.count(message.image_sizes)
            return message.parts
        return input_parts(message.content, self._images)

    def _add_assistant(self, message: Message) -> None:
        if isinstance(message, PreparedOutput):
            items = (
                message.replayed if message.state and self._replay.admit(message.state) else message.visible
            )
        else:
            items = outputs(message.content, self._replay.entries(message))
        for item in items:
            if isinstance(item, (ToolCallBlock, PreparedCall)):
                self._add_call(item)
            else:
                self._items.append(item)

    def _add_call(self, block: ToolCallBlock | PreparedCall) -> None:
        call_id = wire_name(block.id)
        if call_id in self._call_ids:
            call_id = wire_name(f"{block.id} {len(self._call_ids)}")
        self._call_ids.add(call_id)
        self._unanswered.setdefault(block.id, deque()).append(call_id)
        self._items.append(wire.FunctionCall(wire.NAMESPACE, call_id, wire_name(block.name), block.arguments))

    def _add_result(self, message: Message) -> None:
        parts = self._parts(message)
        waiting = self._unanswered.get(message.tool_call_id)
        if not waiting:
            self._items.append(wire.InputMessage("user", [wire.InputText(_NO_CALL), *parts]))
            return
        texts = [part.text for part in parts if isinstance(part, wire.InputText)]
        output = join_lines(texts) if len(texts) == len(parts) else parts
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
