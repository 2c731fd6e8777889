"""Reads a whole reply under a size limit, and recognizes refusals that are about the route."""

import re
from email.utils import parsedate_to_datetime

import httpx

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError, SiwcError

_REQUEST_ID_HEADERS = ("x-oai-request-id", "x-request-id", "cf-ray")
_REQUEST_ID = re.compile(r"[A-Za-z0-9_.:-]{1,128}")


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """The limit counts decompressed bytes, and reading stops as soon as it is passed."""
    body = bytearray()
    async for piece in response.aiter_raw():
        body += piece
        if len(body) > limit:
            raise SiwcError(
                Code.RESPONSE_TOO_LARGE,
                status=response.status_code,
                request_id=request_id(response),
                limit=limit,
            )
    return bytes(body)


def request_id(response: httpx.Response) -> str | None:
    """The ID that OpenAI's support asks for, if it looks like one."""
    values = (response.headers.get(name, "") for name in _REQUEST_ID_HEADERS)
    return next(filter(_REQUEST_ID.fullmatch, values), None)


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def http_time(value: str) -> float | None:
    """A header's date in Unix seconds, or None if it is no date."""
    try:
        return parsedate_to_datetime(value).timestamp()
    except (ValueError, OverflowError):
        return None


_REGION = re.compile(
    rb"unsupported_country_region_territory|country, region,? or territory not supported", re.IGNORECASE
)
_CLOUDFLARE_PAGE = re.compile(rb"challenge-platform|cf-error-details|^error code: 10\d\d")


def edge_refusal(response: httpx.Response, body: bytes) -> SiwcError | None:
    status = response.status_code

    def refusal(code: Code) -> NetworkError:
        return NetworkError(code, status=status, request_id=request_id(response))

    if 300 <= status < 400 and status != 304:
        return refusal(Code.UNEXPECTED_REDIRECT)
    if status == 403 and _REGION.search(body):
        return refusal(Code.REGION_UNSUPPORTED)
    challenged = response.headers.get("cf-mitigated") == "challenge"
    if challenged or (status == 403 and _CLOUDFLARE_PAGE.search(body)):
        return refusal(Code.CLOUDFLARE_CHALLENGE)
    return None
