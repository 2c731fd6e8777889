"""What a caller can learn about an attempt while it runs. None of it is content."""

from enum import StrEnum
from typing import Protocol

from siwc_desktop.core.responses.chunks import Usage


class Stage(StrEnum):
    #: The catalog, the token, the body and the connection.
    PREPARING = "preparing"
    #: The route is down, and nothing has been sent.
    WAITING_FOR_NETWORK = "waiting-for-network"
    UPLOADING = "uploading"
    WAITING_FOR_REPLY = "waiting-for-reply"
    STREAMING = "streaming"


class Observer(Protocol):
    """Called on the event loop, and never after the stream has ended. A method must not block or raise."""

    def stage(self, stage: Stage, /) -> None:
        """Called at each change. A request that is sent again goes back to an earlier stage."""

    def account(self, account_id: str, /) -> None:
        """Called once, before the first stage."""

    def usage(self, usage: Usage, /) -> None:
        """Called at most once, also for a failed reply that reported its usage."""
