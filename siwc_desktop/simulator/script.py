"""The vocabulary for scripting a reply. A reply is a list of steps, played in order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from siwc_desktop.simulator.gate import Gate
from siwc_desktop.simulator.wire import Json


@dataclass(frozen=True)
class Pause:
    """Silence for `seconds`, or until a gate opens; with neither, for ever."""

    seconds: float | None = None
    until: Gate | None = None
    #: Send a keepalive event this often meanwhile.
    keepalive: float | None = None


class Raw:
    """Bytes sent as they are, one HTTP chunk each."""

    def __init__(self, *chunks: bytes) -> None:
        self.chunks = chunks


@dataclass(frozen=True)
class Event:
    """Any event, framed and numbered like the rest."""

    data: Json


@dataclass(frozen=True)
class Completed:
    #: Repeat the items in the final `response.output`, which is normally empty. A slice repeats some.
    filled_output: bool | slice = False
    #: False marks the reply as a progress note, after which the model wants another step.
    end_turn: bool | None = None


@dataclass(frozen=True)
class Failed:
    """An `error` event of the given shape, if any, then `response.failed`."""

    code: str | None = "server_error"
    message: str = "The request failed."
    param: str | None = None
    error_event: Literal["nested", "flat"] | None = "nested"
    #: The error's `type`, which only the nested event carries.
    kind: str = "invalid_request_error"


@dataclass(frozen=True)
class Incomplete:
    reason: str = "max_output_tokens"


@dataclass(frozen=True)
class Eof:
    """The body ends properly, but with no final event."""


@dataclass(frozen=True)
class Drop:
    """The connection is cut."""


Control = Pause | Raw | Event | Completed | Failed | Incomplete | Eof | Drop
#: A string is cut into word-sized deltas. A list gives the deltas, and may interrupt them.
#: An iterator may be endless, as a model that runs away is.
Content = str | Iterable[str | Control]


@dataclass(frozen=True)
class Text:
    content: Content
    phase: Literal["commentary", "final_answer"] | None = "final_answer"
    #: False sends the text only in the `done` events, as safety buffering does.
    deltas: bool = True
    #: The title of each cited page, by its URL.
    citations: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Refusal:
    content: Content


class Reasoning:
    """A reasoning item with these summary parts, which are sent only if a summary was asked for.

    Its hidden `tokens` count as output, and as input wherever the item is replayed.
    """

    def __init__(self, *summary: Content, encrypted: bool = True, tokens: int = 32) -> None:
        self.tokens = tokens
        self.summary = summary
        self.encrypted = encrypted


@dataclass(frozen=True)
class ToolCall:
    """A call, by default in the namespace in which the request declared the tool. "" leaves that out."""

    name: str
    arguments: Json | Content = field(default_factory=dict)
    call_id: str | None = None
    namespace: str | None = None


@dataclass(frozen=True)
class WebSearch:
    """A call of the hosted search tool. Its `sources` are sent only if the request includes them."""

    query: str
    sources: Sequence[str] = ()
    status: Literal["completed", "failed"] = "completed"


@dataclass(frozen=True)
class Usage:
    """Token counts to report in place of the estimated ones."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


Step = Text | Refusal | Reasoning | ToolCall | WebSearch | Control


class Reply:
    """Steps, followed by `Completed()` unless one of them ends the stream first.

    `pace` is the pause after each chunk, in seconds. `opening=False` leaves out `response.created`
    and `response.in_progress`.
    """

    def __init__(
        self, *steps: Step | str, usage: Usage | None = None, pace: float = 0, opening: bool = True
    ) -> None:
        self.steps = [Text(step) if isinstance(step, str) else step for step in steps]
        self.usage = usage or Usage()
        self.pace = pace
        self.opening = opening
