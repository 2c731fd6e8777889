"""The stream events that matter, with only the fields that are used. Any other event is ignored."""

from typing import Annotated, Any, get_args

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.json_text import UNREADABLE, decode_mended

# The upper bound keeps sums exact in JavaScript.
Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 50)]


class _Fields(msgspec.Struct, gc=False):
    pass


class Part(_Fields):
    type: str
    text: str | None = None
    refusal: str | None = None


class Item(_Fields):
    """A message, a reasoning item or a function call."""

    type: str
    id: str | None = None
    status: str | None = None
    role: str = "assistant"
    phase: str | None = None
    content: list[Part] | None = None
    summary: list[Part] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    #: Not a string in some kinds of item that are unsupported, and must be reported as that.
    arguments: Any = None


class TokenDetails(_Fields):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None


class TokenCounts(_Fields):
    input_tokens: Count
    output_tokens: Count
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None


class IncompleteDetails(_Fields):
    reason: str | None = None


class Response(_Fields):
    id: Any = None
    status: str | None = None
    output: list[Item] | None = None
    #: Read apart, so that odd counts cannot fail a good reply.
    usage: msgspec.Raw = msgspec.Raw()
    error: Any = None
    incomplete_details: IncompleteDetails | None = None
    end_turn: Any = None


class MessageDelta(_Fields, tag="response.output_text.delta"):
    output_index: int
    delta: str


class RefusalDelta(MessageDelta, tag="response.refusal.delta"):
    pass


class ArgumentsDelta(_Fields, tag="response.function_call_arguments.delta"):
    output_index: int
    delta: str


class SummaryDelta(_Fields, tag="response.reasoning_summary_text.delta"):
    output_index: int
    delta: str
    summary_index: int = 0


class ItemAdded(_Fields, tag="response.output_item.added"):
    output_index: int
    item: Item


class ItemDone(_Fields, tag="response.output_item.done"):
    output_index: int
    item: Item


class Completed(_Fields, tag="response.completed"):
    response: Response


class Failed(_Fields, tag="response.failed"):
    response: Response


class Incomplete(_Fields, tag="response.incomplete"):
    response: Response


class ErrorEvent(_Fields, tag="error"):
    """Its fields come either flat or under `error`, so they are read like an error body."""


class _AnyEvent(_Fields):
    type: str


Event = (
    MessageDelta
    | RefusalDelta
    | ArgumentsDelta
    | SummaryDelta
    | ItemAdded
    | ItemDone
    | Completed
    | Failed
    | Incomplete
    | ErrorEvent
)

_KNOWN = {event.__struct_config__.tag for event in get_args(Event)}
_known: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_any = msgspec.json.Decoder(_AnyEvent)


def event_type(data: bytes) -> str:
    """Empty if the event cannot be read."""
    try:
        return decode_mended(_any, data).type
    except UNREADABLE:
        return ""


def decode_event(data: bytes) -> Event | None:
    """None for an event that is well formed but of no use."""
    try:
        return _known.decode(data)
    except UNREADABLE:
        if data in (b"", b"[DONE]"):
            return None
    try:
        return decode_mended(_known, data) if decode_mended(_any, data).type in _KNOWN else None
    except UNREADABLE:
        raise SiwcError(Code.STREAM_MALFORMED) from None
