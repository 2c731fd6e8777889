"""Refusals that are about the route, not the account. None of them is a reason to drop a token."""

import re

import httpx

from siwc_desktop.core.errors import NetworkError, SiwcError
from siwc_desktop.core.i18n import tr
from siwc_desktop.core.network.bodies import request_id

_REGION = re.compile(
    rb"unsupported_country_region_territory|country, region,? or territory not supported", re.IGNORECASE
)
_CLOUDFLARE_PAGE = re.compile(rb"challenge-platform|cf-error-details|^error code: 10\d\d")


def edge_refusal(response: httpx.Response, body: bytes) -> SiwcError | None:
    status = response.status_code

    def refusal(code: str, message: str, next_step: str) -> NetworkError:
        return NetworkError(code, message, next_step, status=status, request_id=request_id(response))

    if 300 <= status < 400 and status != 304:
        return refusal(
            "UNEXPECTED_REDIRECT",
            tr("The request was redirected, and SIWC Desktop follows no redirects."),
            tr("Sign in to this network if it has a portal, or choose another route on the Network page."),
        )
    if status == 403 and _REGION.search(body):
        return refusal(
            "REGION_UNSUPPORTED",
            tr("OpenAI does not serve the country or region that this connection comes from."),
            tr("Check the route on the Network page: it may differ from your browser's."),
        )
    challenged = response.headers.get("cf-mitigated") == "challenge"
    if challenged or (status == 403 and _CLOUDFLARE_PAGE.search(body)):
        return refusal(
            "CLOUDFLARE_CHALLENGE",
            tr("Cloudflare stopped the request with a check that only a browser can pass."),
            tr("It distrusts this network's address. Wait, or choose another route on the Network page."),
        )
    return None
