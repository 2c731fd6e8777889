"""Errors for an API reply that is not 2xx, and for the deadlines."""

import asyncio
import time
from contextlib import suppress
from enum import StrEnum

import httpx

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.i18n import noted, tr
from siwc_desktop.core.network.bodies import http_time, read_body, request_id
from siwc_desktop.core.network.refusals import edge_refusal
from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.responses.service_errors import Complaint

MAX_ERROR_BODY_BYTES = 64 << 10
_MAX_RETRY_AFTER_SECONDS = 7 * 24 * 3600


class Deadline(StrEnum):
    """Each value is the whole message of its TIMEOUT, so that logs and tools can match it."""

    HEADERS = "SIWC_RESPONSE_HEADERS_TIMEOUT"
    STREAM_TOTAL = "SIWC_STREAM_TOTAL_TIMEOUT_FROM_HEADERS"
    CATALOG = "SIWC_CATALOG_TIMEOUT"
    ERROR_BODY = "SIWC_ERROR_BODY_TIMEOUT"


_EXPLANATIONS = {
    Deadline.HEADERS: noted(
        "ChatGPT did not begin to answer in time. If the conversation is long, compact it before you raise "
        "responseHeadersTimeoutMs on the Request policy page."
    ),
    Deadline.STREAM_TOTAL: noted(
        "The reply did not finish in time. Ask for less at a time, or raise streamTotalTimeoutMs on the "
        "Request policy page."
    ),
    Deadline.CATALOG: noted(
        "The list of models did not arrive in time. Try again, or raise catalogTimeoutMs on the Request "
        "policy page."
    ),
    Deadline.ERROR_BODY: noted(
        "ChatGPT refused the request, but its reason did not arrive in time. Try again."
    ),
}


def timeout_error(deadline: Deadline) -> SiwcError:
    return SiwcError("TIMEOUT", deadline.value, tr(_EXPLANATIONS[deadline]))


def idle_error() -> SiwcError:
    return SiwcError(
        "STREAM_IDLE_TIMEOUT",
        tr("The reply went silent for too long."),
        tr("Send the request again, or raise streamIdleTimeoutMs on the Request policy page."),
    )


async def failure_from(response: httpx.Response, policy: Policy) -> SiwcError:
    """Read the body, within a deadline and a size limit of its own, and say what the refusal means."""
    try:
        async with asyncio.timeout(policy.catalog_timeout_ms / 1000):
            body = await _body_if_readable(response)
    except TimeoutError:
        error = timeout_error(Deadline.ERROR_BODY)
    else:
        error = edge_refusal(response, body) or Complaint.read(body).error(response.status_code)
    error.status = response.status_code
    error.request_id = request_id(response)
    error.retry_after_ms = _retry_after_ms(response.headers.get("retry-after", ""))
    return error


async def _body_if_readable(response: httpx.Response) -> bytes:
    """A body that is too large or cut off leaves the status, which still says what to do."""
    with suppress(SiwcError):
        return await read_body(response, MAX_ERROR_BODY_BYTES)
    return b""


def _retry_after_ms(value: str) -> int | None:
    try:
        seconds = float(value)
    except ValueError:
        if (moment := http_time(value)) is None:
            return None
        seconds = moment - time.time()
    return round(min(seconds, _MAX_RETRY_AFTER_SECONDS) * 1000) if seconds >= 0.001 else None
