"""DSH decides from an error's code whether to retry, compact or stop. This is where that code is chosen."""

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.network.failures import TEMPORARY_CODES
from siwc_desktop.core.responses.conversation import Shape
from siwc_desktop.core.responses.images import OffloadRequiredError

# DSH also retries our own RATE_LIMIT, TIMEOUT and EMPTY_RESPONSE, and compacts on CONTEXT_WINDOW_EXCEEDED.
_RETRIED_AS = {
    "SERVICE_UNAVAILABLE": "SERVER",
    "USAGE_UNAVAILABLE": "SERVER",
    "ACCOUNT_UNAVAILABLE": "SERVER",
    "REPLAY_REFUSED": "SERVER",
    "SIGN_IN_SERVICE_UNAVAILABLE": "SERVER",
    "SIGN_IN_SERVICE_TIMEOUT": "TRANSPORT",
} | dict.fromkeys(TEMPORARY_CODES, "TRANSPORT")


class HostFailure(Shape, frozen=True):
    """The arguments of DSH's `LlmError`."""

    message: str
    code: str
    status: int | None = None
    request_id: str | None = None
    provider_retry_after_ms: int | None = None
    offload_images: int | None = None


def host_failure(error: SiwcError) -> HostFailure:
    """DSH often keeps only the message, so that carries our code and the next step too."""
    return HostFailure(
        error.message if error.code == "TIMEOUT" else str(error),
        _RETRIED_AS.get(error.code, error.code),
        # DSH turns the whole failure into UNKNOWN over a value outside its ranges.
        status=error.status if error.status in range(100, 600) else None,
        request_id=error.request_id or None,
        provider_retry_after_ms=error.retry_after_ms or None,
        offload_images=error.count if isinstance(error, OffloadRequiredError) else None,
    )
