"""What an attempt and a transport pass to each other."""

from collections.abc import AsyncIterator
from enum import Enum, auto
from typing import NamedTuple, Protocol

from siwc_desktop.core.accounts.sessions import Access
from siwc_desktop.core.api_errors import ToolNames
from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.responses.reply.reader import ReplyReader
from siwc_desktop.core.responses.request.body import AFFINITY_HEADERS
from siwc_desktop.core.responses.request.wire import Body


class Outgoing(NamedTuple):
    """A request that is ready to be sent."""

    body: Body
    #: The body as JSON.
    content: bytes
    #: Names the conversation whose next step it is. None for a call on the side, such as a title.
    conversation: str | None
    tools: ToolNames
    policy: Policy

    def headers(self, access: Access) -> dict[str, str]:
        key = self.body.prompt_cache_key
        affinity = dict.fromkeys(AFFINITY_HEADERS, key) if key else {}
        return {"authorization": f"Bearer {access.token}", **affinity}


class Doubt(Enum):
    """A send got no reply, and the way that it went may be the cause."""

    KEPT_SOCKET = auto()
    SOCKET = auto()
    ENCODING = auto()


class Incoming(NamedTuple):
    """A reply that has begun."""

    pieces: AsyncIterator[bytes]
    #: Whether each piece is one event. If not, they are the bytes of an event stream.
    whole_events: bool
    request_id: str | None
    #: When its WebSocket was opened. None on HTTP.
    socket: float | None = None


class Receiver(Protocol):
    """The attempt. It owns the deadlines, which follow these calls."""

    reader: ReplyReader

    def uploading(self) -> None:
        """The first byte is about to go."""

    def uploaded(self) -> None:
        """The system has taken the last byte."""

    def answered(self) -> None:
        """The service has accepted or refused the request."""

    async def read(self, incoming: Incoming) -> None:
        """Read to `response.completed`, or raise. On return the caller has not yet seen the ending."""
