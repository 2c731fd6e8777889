"""Every request to the authorization server."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

import httpx
import jwt
import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.deadlines import timeout
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.json_text import json_object
from siwc_desktop.core.accounts import identity
from siwc_desktop.core.accounts.grant import Grant, error_codes, parse_grant
from siwc_desktop.core.home import OFFICIAL
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.replies import edge_refusal, http_time, read_body, request_id

#: The official value in a sandbox too.
RESOURCE = OFFICIAL.api

# Above the three connection deadlines together, so that a request that never left is known as one.
REQUEST_SECONDS = 35.0
REVOCATION_SECONDS = 10.0
REVOCATION_PAUSES = (0.5, 1.5)

_MAX_REPLY_BYTES = 1 << 20
_DEAD_GRANT_CODES = {
    "invalid_grant",
    "invalid_refresh_token",
    "token_expired",
    "refresh_token_expired",
    "refresh_token_invalidated",
    "refresh_token_reused",
}


class DeadGrantError(SiwcError):
    """The code or refresh token will never work again."""

    #: The service's own codes for why.
    reasons: frozenset[str] = frozenset()


class Discovery(msgspec.Struct, frozen=True):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    revocation_endpoint: str | None = None
    id_token_signing_alg_values_supported: tuple[str, ...] = ("RS256",)


def parse_discovery(body: bytes, issuer: str) -> Discovery:
    with suppress(ValueError, RecursionError):
        found = msgspec.json.decode(body, type=Discovery)
        endpoints = [found.authorization_endpoint, found.token_endpoint, found.jwks_uri]
        endpoints += [found.revocation_endpoint] if found.revocation_endpoint is not None else []
        on_origin = all(
            url.startswith(f"{issuer}/") and url.isascii() and url.isprintable() for url in endpoints
        )
        if found.issuer == issuer and on_origin and "RS256" in found.id_token_signing_alg_values_supported:
            return found
    raise NetworkError(Code.DISCOVERY_INVALID)


class _Reply(NamedTuple):
    response: httpx.Response
    body: bytes


class Issuer:
    def __init__(self, url: str, network: Network, clock: Callable[[], float]) -> None:
        self.url = url
        self.clock = clock
        self._network = network
        self._discovery: Discovery | None = None
        self._keys: dict[str, jwt.PyJWK] = {}

    async def check_route(self) -> None:
        """Raise any fault of this machine's that would keep a request from being sent."""
        await self._network.route(self.url)
        await self._network.trust()

    async def discover(self, *, fresh: bool = False) -> Discovery:
        if self._discovery is None or fresh:
            reply = await self._send(f"{self.url}/.well-known/openid-configuration")
            self._discovery = parse_discovery(reply.body, self.url)
        return self._discovery

    async def exchange(self, client_id: str, code: str, verifier: str, redirect_uri: str) -> Grant:
        # The user may have changed the network while in the browser, and the code gets only one try.
        self._network.discard_idle()
        return await self._grant(
            grant_type="authorization_code",
            client_id=client_id,
            code=code,
            code_verifier=verifier,
            redirect_uri=redirect_uri,
        )

    async def refresh(self, client_id: str, refresh_token: str) -> Grant:
        return await self._grant(grant_type="refresh_token", client_id=client_id, refresh_token=refresh_token)

    async def claims(self, id_token: str, client_id: str) -> identity.Claims:
        key_id = identity.signing_key_id(id_token)
        if key_id not in self._keys:
            reply = await self._send((await self.discover()).jwks_uri)
            self._keys = identity.signing_keys(json_object(reply.body))
        if key_id not in self._keys:
            raise SiwcError(Code.SIGNING_KEY_UNKNOWN)
        return identity.verified_claims(id_token, self._keys[key_id], self.url, client_id)

    async def revoke(self, client_id: str, refresh_token: str) -> bool:
        """Whether the server accepted it. It also accepts a spent token, and then revokes nothing."""
        return await _with_retries(partial(self._revoke, client_id, refresh_token))

    async def is_revoked(self, client_id: str, refresh_token: str) -> bool:
        """Whether the server says that this token's grant has ended. Ask only after `revoke`."""
        return await _with_retries(partial(self._is_revoked, client_id, refresh_token))

    async def _revoke(self, client_id: str, refresh_token: str) -> bool:
        form = {"token": refresh_token, "token_type_hint": "refresh_token", "client_id": client_id}
        if endpoint := (await self.discover()).revocation_endpoint:
            await self._send(endpoint, form)
        return endpoint is not None

    async def _is_revoked(self, client_id: str, refresh_token: str) -> bool:
        try:
            grant = await self.refresh(client_id, refresh_token)
        except DeadGrantError as error:
            return "refresh_token_reused" not in error.reasons  # A spent token revokes nothing.
        await self._revoke(client_id, grant.tokens.refresh_token or refresh_token)
        return False

    async def _grant(self, **form: str) -> Grant:
        response, body = await self._send(
            (await self.discover()).token_endpoint, {**form, "resource": RESOURCE}
        )
        if grant := parse_grant(body, self.clock(), http_time(response.headers.get("date", ""))):
            return grant
        raise NetworkError(Code.TOKEN_REPLY_INVALID)

    async def _send(self, url: str, form: Mapping[str, str] | None = None) -> _Reply:
        method, headers, content = "GET", {"Accept": "application/json"}, None
        if form:
            method, content = "POST", urlencode(form).encode()
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        try:
            async with (
                timeout(REQUEST_SECONDS),
                self._network.request(method, url, headers=headers, content=content) as response,
            ):
                body = await read_body(response, _MAX_REPLY_BYTES)
        except TimeoutError:
            raise NetworkError(Code.SIGN_IN_SERVICE_TIMEOUT) from None
        if response.status_code != 200:
            raise edge_refusal(response, body) or _refusal(response, error_codes(body))
        return _Reply(response, body)


async def _with_retries(ask: Callable[[], Awaitable[bool]]) -> bool:
    """False also if no answer came."""
    for pause in (0, *REVOCATION_PAUSES):
        await asyncio.sleep(pause)
        try:
            async with timeout(REVOCATION_SECONDS):
                return await ask()
        except TimeoutError:
            continue
        except SiwcError as error:
            if error.status is not None and not _may_pass(error.status):
                break
    return False


def _may_pass(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def _refusal(response: httpx.Response, codes: set[str]) -> SiwcError:
    status = response.status_code
    if _may_pass(status):
        error = SiwcError(Code.SIGN_IN_SERVICE_UNAVAILABLE)
    elif codes & _DEAD_GRANT_CODES:
        error = DeadGrantError(Code.GRANT_REFUSED).replace(reasons=frozenset(codes & _DEAD_GRANT_CODES))
    elif "invalid_client" in codes:
        error = SiwcError(Code.REGISTRATION_REJECTED)
    else:
        error = SiwcError(Code.SIGN_IN_SERVICE_REFUSED)
    return error.replace(status=status, request_id=request_id(response))
