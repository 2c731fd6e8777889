"""A request as DSH passes it to an adapter. Fields that are not named here are skipped while decoding."""

import json
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.json_text import UNREADABLE, decode_mended


class Shape(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """A value in DSH's spelling. An absent field is left out, because DSH refuses `null`."""


class AttachedFile(Shape, frozen=True):
    attachment_id: str
    name: str
    bytes: int
    #: So that a file which is attached again gets a new try.
    message_id: str


class TextBlock(Shape, frozen=True, tag="text"):
    text: str
    #: The plugin adds this to the text that DSH puts in a file's place.
    file: AttachedFile | None = None


class ReasoningBlock(Shape, frozen=True, tag="reasoning"):
    text: str


class ToolCallBlock(Shape, frozen=True, tag="tool-call"):
    id: str
    name: str
    arguments: str


class Attachment(Shape, frozen=True):
    attachment_id: str
    name: str | None = None


class ImageBlock(Shape, frozen=True, tag="image"):
    attachment: Attachment
    offloaded: bool = False
    #: The base64 bytes and their type, which the plugin adds from DSH's attachment service.
    data: str | None = None
    media_type: str | None = None


class ToolAdditionBlock(Shape, frozen=True, tag="tool-addition"):
    """From here on, the model has this one of the request's tools."""

    tool_name: str


OutputBlock = TextBlock | ReasoningBlock | ToolCallBlock
Block = OutputBlock | ImageBlock | ToolAdditionBlock


class Source(Shape, frozen=True):
    #: Left undecoded, so that state in a foreign or damaged form cannot fail the request.
    replay_state: msgspec.Raw = msgspec.Raw()
    #: In one of our notices: an `omissions.Record`.
    left_out: msgspec.Raw = msgspec.Raw()
    #: The one that wrote a reply. Another plugin's source may hold anything here.
    model: Any = None
    #: Set in a checkpoint.
    compaction_id: Any = None


class Message(Shape, frozen=True):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: list[Block]
    source: Source | None = None
    tool_call_id: str | None = None
    id: str | None = None


class Tool(Shape, frozen=True):
    name: str
    description: str = ""
    #: Left undecoded, so that it can be sent as it came.
    parameters: msgspec.Raw = msgspec.Raw()


class Root(Shape, frozen=True):
    """The session whose account a call uses: its own, or for a subagent the one at the top."""

    id: str
    folder: str = ""
    fork_of: str | None = None
    #: Its last reply on the plan, when that came, in ms since the epoch, and its request's input tokens.
    replied: Source | None = None
    replied_at: float = 0
    replied_tokens: float = 0


class Request(Shape, frozen=True):
    model: str
    messages: list[Message]
    system: str | None = None
    tools: list[Tool] | None = None
    reasoning_effort: str | None = None
    session_id: str | None = None
    purpose: str | None = None
    # The plugin adds these, down to `takes_notices`.
    root: Root | None = None
    #: The session that makes the call. DSH gives auto-review and searches no `session_id`.
    task_id: str | None = None
    #: For a subagent that began with a copy of another session's history: that session.
    seeded_by: str | None = None
    #: The limit paused the task, and DSH has woken it by itself, as when a subagent ends.
    unasked: bool = False
    #: The model must answer with text, although it is shown the tools.
    no_calls: bool = False
    #: An overflow is the plugin's to mend, so nothing is left out for it.
    may_compact: bool = False
    #: The plugin takes the `left_out` and `unfinished` of a `finish` chunk, which DSH does not know.
    takes_notices: bool = False
    # The service takes none of these three. They are read only to be refused.
    max_tokens: float | None = None
    temperature: float | None = None
    stop: list[str] | str | None = None

    @property
    def is_review(self) -> bool:
        """DSH's auto-review has no purpose and no session, so only its first words tell it."""
        return not self.session_id and (self.system or "").startswith("REVIEW_POLICY")

    @property
    def holds_conversation(self) -> bool:
        """A step and a summary start alike, and so share the service's cache. A title does not."""
        return self.purpose in (None, "compaction", "compaction-piece")


_decoder = msgspec.json.Decoder(Request)


def decode_request(data: bytes) -> Request:
    """Read `JSON.stringify(options)`. Raises REQUEST_INVALID."""
    try:
        request = decode_mended(_decoder, data)
        if "\ufffd" in (request.session_id or ""):
            # Affinity is derived from the ID as JavaScript holds it, lone surrogates included.
            request = replace(request, session_id=json.loads(data, parse_int=float)["sessionId"])
    except UNREADABLE as error:
        # Only the path is kept: the rest of msgspec's message can quote the conversation.
        _, found, path = str(error).rpartition(" - at ")
        raise SiwcError(Code.REQUEST_INVALID, path=path if found else None) from None
    return request
