"""The lines that the plugin and the bridge exchange: a JSON header, then for a stream a tab and the request.

The request stays apart from its header so that it is decoded once, and so that a bad one fails only its call.
"""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.json_text import UNREADABLE, decode_mended
from siwc_desktop.core.responses.request.conversation import Root
from siwc_desktop.core.tasks.task import TaskState
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.dsh.bridge.host_types import ModelInfo
from siwc_desktop.dsh.bridge.plugin_reports import Part
from siwc_desktop.dsh.contract import CONTRACT

Credit = Annotated[int, msgspec.Meta(ge=1, le=1024)]
_Name = Annotated[str, msgspec.Meta(min_length=1)]
_Ms = Annotated[float, msgspec.Meta(ge=0, le=2**44)]


class _Message(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, tag=str.lower):
    pass


class Hello(_Message, frozen=True):
    protocol: int
    #: The doctor asks for the bridge's network route.
    describe_route: bool = False


class Call(_Message, frozen=True):
    id: int
    #: How many batches the bridge may send before it must wait for `More`.
    credit: Credit


class ListModels(Call, frozen=True, tag="models"):
    pass


class ResolveModel(Call, frozen=True, tag="model"):
    slug: str
    #: A turn is starting on it, so a failure is that turn's.
    for_turn: bool = False


class Keys(msgspec.Struct, frozen=True):
    """Names the messages and tools of a request whose options leave them out."""

    messages: list[str]
    #: Those whose values follow the options, each after a tab.
    new: list[str]
    tools: str | None = None


class Stream(Call, frozen=True):
    keys: Keys | None = None


class ReadFile(_Message, frozen=True, tag="read-file"):
    """An item of a stream, before its first chunk."""

    attachment_id: str


class File(Call, frozen=True):
    """Answers `ReadFile`. The payload is the file as base64, or nothing if DSH cannot read it."""

    attachment_id: str


class Search(Call, frozen=True):
    """Its payload is the query, and its one item is the result."""


class AskCard(Call, frozen=True, tag="card"):
    """Its payload is a `card.shapes.Ask`."""


class More(_Message, frozen=True):
    id: int
    credit: Credit


class Cancel(_Message, frozen=True):
    id: int


class Retry(_Message, frozen=True):
    """DSH or the plugin will send a failed call again after this pause. Without one, it no longer will."""

    session_id: str | None = None
    purpose: Purpose = Purpose.CHAT
    delay_ms: Annotated[float, msgspec.Meta(ge=0, le=2**31)] | None = None


class TaskNews(_Message, frozen=True, tag="task"):
    """A task as it is now."""

    id: _Name
    root: Root
    #: Never `paused`, which the bridge tells from the code.
    state: TaskState
    #: When this run began, and when it came to this state, in ms since the epoch.
    since: _Ms
    at: _Ms
    model: str = ""
    title: str = ""
    folder: str = ""
    parent: _Name | None = None
    code: str | None = None
    #: An order began this run.
    continued: bool = False


class TaskEdit(_Message, frozen=True, tag="task-edit"):
    """For a session that may have been a task before this DSH started."""

    id: _Name
    title: str | None = None
    #: It has gone on with another provider.
    left: bool = False
    #: The user has chosen another provider for it.
    leaving: bool = False


class Fork(_Message, frozen=True):
    root: Root


class Done(_Message, frozen=True):
    """Answers an `Order`."""

    id: str
    #: A short name for what went wrong.
    error: str | None = None


class SummaryFailure(msgspec.Struct, frozen=True, rename="camel"):
    at: float
    model: str
    #: What its message starts with: a code, or a deadline's token.
    code: str
    session_id: str | None = None
    #: False if the plugin asks for the summary once more.
    final: bool = True


class Page(msgspec.Struct, frozen=True):
    #: None until a page has been opened.
    language: str | None = None


class Report(_Message, frozen=True):
    parts: dict[str, Part]
    #: Set if this DSH shows our card.
    page: Page | None = None
    dsh_home: str | None = None
    profile: str | None = None
    dsh_version: str | None = None
    #: When DSH loaded the plugin's code, and when it last applied the profile, in seconds since the epoch.
    loaded_at: float | None = None
    composed_at: float | None = None
    #: The latest summary that the plugin gave up, or that DSH refused.
    summary_failure: SummaryFailure | None = None
    #: The kinds of `Order` that it takes.
    orders: tuple[str, ...] = ()
    #: Of DSH's pages.
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None


Incoming = (
    Hello
    | ListModels
    | ResolveModel
    | Stream
    | Search
    | File
    | AskCard
    | More
    | Cancel
    | Retry
    | Report
    | TaskNews
    | TaskEdit
    | Fork
    | Done
)


class SummaryLimits(msgspec.Struct, frozen=True, rename="camel"):
    summary_timeout_ms: int
    max_summary_bytes: int


class State(_Message, frozen=True):
    max_retries: int
    models: list[ModelInfo]
    retryable_codes: tuple[str, ...] = ()
    summary_limits: SummaryLimits | None = None
    #: Rises when DSH's pages should ask for the card again.
    card_revision: int = 0
    #: How long a call may be held in all.
    outage_wait_ms: int = 0
    #: By model: the tokens at which the plugin compacts, unless that is 0 or DSH's own threshold is lower.
    budgets: dict[str, int] = {}


class Greeting(_Message, frozen=True, tag="ready"):
    """All that a plugin of another protocol is told."""

    protocol: int
    version: str


class Ready(Greeting, frozen=True, omit_defaults=False, tag="ready"):
    state: State
    #: `direct`, the proxy's address, or the code of the error that stands in the way.
    route: str | None = None
    #: Always true. The protocol only grows, so no field is withdrawn.
    takes_reports: bool = True
    caches: bool = True
    draws_card: bool = True
    searches: bool = True


class Order(_Message, frozen=True):
    """From the window or a command, for a plugin that has reported its `kind`."""

    id: str
    kind: str
    fields: dict[str, str]


class Cached(_Message, frozen=True):
    """A key that is in both lists is gone."""

    added: list[str]
    dropped: list[str]


class Resend(_Message, frozen=True):
    """Ends a call with keys, for which nothing was sent to the service."""

    id: int


class Items(_Message, frozen=True):
    id: int
    items: Sequence[msgspec.Struct]


class End(_Message, frozen=True):
    id: int
    #: A `HostFailure`.
    failure: msgspec.Struct | None = None


_decoder: msgspec.json.Decoder[Incoming] = msgspec.json.Decoder(Incoming)


def parse_line(line: bytes) -> tuple[Incoming, bytes]:
    """The header and payload of one line from the plugin."""
    header, _, payload = line.partition(b"\t")
    if len(line) > CONTRACT.max_line_bytes:
        raise SiwcError(Code.BRIDGE_PROTOCOL_ERROR)
    try:
        return decode_mended(_decoder, header), payload
    except UNREADABLE:
        raise SiwcError(Code.BRIDGE_PROTOCOL_ERROR) from None


def encode_line(message: _Message) -> bytes:
    return msgspec.json.encode(message) + b"\n"
