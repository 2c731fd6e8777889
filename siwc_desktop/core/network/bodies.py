"""Whole replies, under a size limit."""

import re
from email.utils import parsedate_to_datetime

import httpx

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.i18n import tr

_REQUEST_ID_HEADERS = ("x-oai-request-id", "x-request-id", "cf-ray")
_REQUEST_ID = re.compile(r"[A-Za-z0-9_.:-]{1,128}")


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """The limit counts decompressed bytes, and reading stops as soon as it is passed."""
    body = bytearray()
    async for piece in response.aiter_raw():
        body += piece
        if len(body) > limit:
            raise SiwcError(
                "RESPONSE_TOO_LARGE",
                tr("A reply is larger than the limit of {limit:,} bytes.", limit=limit),
                tr("Try again. If it keeps happening, run the checks on the Network page."),
                status=response.status_code,
                request_id=request_id(response),
            )
    return bytes(body)


def request_id(response: httpx.Response) -> str | None:
    """The ID that OpenAI's support asks for, if it looks like one."""
    values = (response.headers.get(name, "") for name in _REQUEST_ID_HEADERS)
    return next(filter(_REQUEST_ID.fullmatch, values), None)


def http_time(value: str) -> float | None:
    """A header's date in Unix seconds, or None if it is no date."""
    try:
        return parsedate_to_datetime(value).timestamp()
    except (ValueError, OverflowError):
        return None
