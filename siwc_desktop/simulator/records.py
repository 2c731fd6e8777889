"""What the simulator was asked, for tests to inspect."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from siwc_desktop.simulator.wire import Answer

#: `exchange` and `refresh` are the token endpoint's two grants; `token` selects both. `socket` is a
#: WebSocket's handshake, and it is finished when the socket has closed. Each message is a `responses`.
Endpoint = Literal[
    "discovery",
    "jwks",
    "authorize",
    "consent",
    "token",
    "exchange",
    "refresh",
    "revoke",
    "models",
    "responses",
    "socket",
    "other",
]
T = TypeVar("T")


@dataclass
class Record:
    """One request. The fields after `peer_port` fill in while it is being served."""

    endpoint: Endpoint
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    #: The parsed JSON or form; None if there is no body or it does not parse. For a message on a
    #: socket it is the body that HTTP would have carried, with the input that the message continues.
    body: Any
    #: After decompression.
    size: int
    peer_port: int
    received_at: float = field(default_factory=time.monotonic)
    #: Of an HTTP body, before decompression.
    sent_size: int | None = None
    #: What came on a socket, as it came. None over HTTP.
    message: Any = None
    #: Set if the body could not be read, in which case no script or planned fault is used up.
    refused_with: Answer | None = None
    #: How many of each the client has sent on a socket.
    pings: int = 0
    pongs: int = 0
    account: str | None = None
    status: int | None = None
    #: The body of a refusal, which says which rule the request broke.
    refusal: Any = None
    usage: dict[str, Any] | None = None
    disconnected: bool = False
    finished: bool = False

    def is_for(self, endpoint: Endpoint) -> bool:
        return endpoint == self.endpoint or (endpoint == "token" and self.endpoint in ("exchange", "refresh"))


class Recorder:
    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self._records: list[Record] = []
        self._changed = threading.Condition()

    def add(self, record: Record) -> None:
        if self.enabled:
            self._records.append(record)
        self.notify()

    def notify(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def select(self, endpoint: Endpoint | None) -> list[Record]:
        return [each for each in list(self._records) if endpoint is None or each.is_for(endpoint)]

    def clear(self) -> None:
        self._records.clear()

    def wait_for(self, predicate: Callable[[], T], timeout: float) -> T:
        deadline = time.monotonic() + timeout
        while not (result := predicate()):
            if time.monotonic() >= deadline:
                raise TimeoutError("The simulator did not see what was waited for.")
            with self._changed:
                # Bounded, because a predicate may also look at things outside the simulator.
                self._changed.wait(0.02)
        return result
