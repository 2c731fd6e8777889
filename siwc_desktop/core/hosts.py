"""Asks OpenAI's two hosts whether they answer along a route. No token is sent."""

import asyncio

import httpx

from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.json_text import json_object
from siwc_desktop.core.accounts.issuer import parse_discovery
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import edge_refusal, read_body, request_id

#: Longer than a step of connecting, so that the step's own, more exact failure comes first.
ANSWER_SECONDS = 20

_MAX_REPLY_BYTES = 1 << 20


async def ask_auth_host(network: Network, issuer: str) -> httpx.Response:
    response, body = await _get(network, f"{issuer}/.well-known/openid-configuration")
    if not response.is_success:
        raise _stranger(response)
    parse_discovery(body, issuer)
    return response


async def ask_api_host(network: Network, api: str) -> httpx.Response:
    """The real API answers a request without a token with a 401 in JSON."""
    response, body = await _get(network, f"{api}/models")
    if response.status_code != 401 or not json_object(body):
        raise _stranger(response)
    return response


async def _get(network: Network, url: str) -> tuple[httpx.Response, bytes]:
    host = httpx.URL(url).host
    try:
        async with asyncio.timeout(ANSWER_SECONDS), network.request("GET", url, headers={}) as response:
            body = await read_body(response, _MAX_REPLY_BYTES)
    except TimeoutError:
        raise NetworkError(
            "HOST_SILENT",
            tr("{host} did not answer within {seconds} seconds.", host=host, seconds=ANSWER_SECONDS),
            tr("Try again, or choose another route on the Network page."),
        ) from None
    if refusal := edge_refusal(response, body):
        raise refusal
    if response.status_code >= 500 or response.status_code == 429:
        raise SiwcError(
            "HOST_UNAVAILABLE",
            tr("{host} can be reached, but is not serving requests right now.", host=host),
            tr("The fault is at OpenAI's end. Try again later."),
            status=response.status_code,
            request_id=request_id(response),
        )
    return response, body


def _stranger(response: httpx.Response) -> NetworkError:
    return NetworkError(
        "HOST_UNEXPECTED_REPLY",
        tr("The answer from {host} is not the one that OpenAI gives.", host=response.url.host),
        tr("A filter or a portal may be answering in its place. Try another route on the Network page."),
        status=response.status_code,
        request_id=request_id(response),
    )
