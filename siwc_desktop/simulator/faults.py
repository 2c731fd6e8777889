"""Ways for any endpoint to go wrong, and the error replies that the service is known to send."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from siwc_desktop.simulator.gate import Gate
from siwc_desktop.simulator.records import Endpoint, Record
from siwc_desktop.simulator.wire import Json, error_body, oauth_body

USAGE_LIMIT_CODE = "subscription_sharing_usage_limit_exceeded"
USAGE_LIMIT_MESSAGE = "You have reached your Subscription Sharing usage limit."


@dataclass(frozen=True)
class Fault:
    """What happens to one request. Without a `status`, the endpoint's true answer is used."""

    status: int | None = None
    body: Json | str | bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    #: Let the request take effect (a token rotates) before anything below happens.
    processed: bool = False
    #: Seconds to wait before the headers.
    delay: float = 0
    #: Wait before the headers until the gate is released.
    hold: Gate | None = None
    #: Never send headers.
    hang: bool = False
    #: Cut the connection in place of answering.
    drop: bool = False
    #: Send the headers and half of the body, then nothing more.
    hang_mid_body: bool = False
    #: Send the headers and half of the body, then cut the connection.
    drop_mid_body: bool = False
    gzip: bool = False
    #: Changes a JSON answer in place before it is sent.
    edit: Callable[[Json], object] | None = None


def api_error(
    status: int,
    code: str | None,
    message: str = "The request failed.",
    param: str | None = None,
    headers: dict[str, str] | None = None,
) -> Fault:
    """`{"error": {...}}`, which the token endpoint sometimes sends too."""
    return Fault(status, error_body(code, message, param), headers or {})


def detail_error(status: int, detail: str | Json) -> Fault:
    return Fault(status, {"detail": detail})


def oauth_error(error: str, reason: str | None = None, status: int = 400) -> Fault:
    return Fault(status, oauth_body(error, reason))


def usage_limit() -> Fault:
    return api_error(429, USAGE_LIMIT_CODE, USAGE_LIMIT_MESSAGE)


def usage_limit_as_type() -> Fault:
    return Fault(429, {"error": {"type": "usage_limit_reached"}})


def rate_limit(retry_after: float) -> Fault:
    return api_error(429, "rate_limit_exceeded", headers={"Retry-After": f"{retry_after:g}"})


def search_forbidden() -> Fault:
    """A workspace's policy against web search. The shape is inferred: no real one was captured."""
    code = "subscription_sharing_unsupported_capability"
    return api_error(400, code, "Tool type 'web_search' is not supported.", "tools")


def region_blocked() -> Fault:
    code = "unsupported_country_region_territory"
    message = "Country, region, or territory not supported"
    return Fault(403, error_body(code, message, kind="request_forbidden"))


def cloudflare(status: int = 520) -> Fault:
    """An edge page; with status 403, a bot challenge."""
    challenge = status == 403
    title = "Just a moment..." if challenge else f"Error {status}"
    page = f"<!DOCTYPE html><title>{title}</title><h1>{title}</h1><p>Cloudflare</p>"
    return Fault(status, page, {"cf-mitigated": "challenge"} if challenge else {})


def redirect(location: str, status: int = 307) -> Fault:
    return Fault(status, headers={"Location": location})


@dataclass
class _Planned:
    endpoint: Endpoint
    fault: Fault
    remaining: int | None


class FaultPlan:
    """Faults waiting for their requests, oldest first."""

    def __init__(self) -> None:
        self._planned: list[_Planned] = []
        self.chooser: Callable[[Record], Fault | None] | None = None
        self._lock = threading.Lock()

    def add(self, endpoint: Endpoint, fault: Fault, times: int | None) -> None:
        with self._lock:
            self._planned.append(_Planned(endpoint, fault, times))

    def clear(self) -> None:
        with self._lock:
            self._planned.clear()
            self.chooser = None

    def take(self, record: Record) -> Fault | None:
        with self._lock:
            for planned in self._planned:
                if planned.remaining != 0 and record.is_for(planned.endpoint):
                    if planned.remaining is not None:
                        planned.remaining -= 1
                    return planned.fault
        return self.chooser(record) if self.chooser else None
