"""Asks the API for an account's catalog."""

from siwc_desktop.base import deadlines
from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.api_errors import failure_from
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import read_body
from siwc_desktop.core.policy.declarations import Policy

MAX_CATALOG_BYTES = 8 << 20


async def download_catalog(network: Network, api: str, token: str, policy: Policy) -> bytes:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
    try:
        async with (
            deadlines.timeout(policy.catalog_timeout_ms / 1000),
            network.request("GET", f"{api}/models", headers=headers) as reply,
        ):
            if not reply.is_success:
                raise await failure_from(reply, policy)
            return await read_body(reply, MAX_CATALOG_BYTES)
    except TimeoutError:
        raise SiwcError(Code.TIMEOUT, deadline=Deadline.CATALOG) from None
