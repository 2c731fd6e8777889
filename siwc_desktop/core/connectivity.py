"""Tests whether OpenAI's two hosts answer along a route, and saves a route. No token is sent."""

import asyncio
from contextlib import aclosing

import httpx
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.json_text import json_object
from siwc_desktop.base.waiting import until_done
from siwc_desktop.core.accounts.issuer import parse_discovery
from siwc_desktop.core.accounts.vault import Vault
from siwc_desktop.core.home import Endpoints
from siwc_desktop.core.network.client import Network
from siwc_desktop.core.network.draft import RouteDraft, RouteTestError
from siwc_desktop.core.network.replies import edge_refusal, read_body, request_id
from siwc_desktop.core.network.routes import Route
from siwc_desktop.core.network.trust import build_context
from siwc_desktop.core.settings import NetworkSettings, SettingsFile

#: Longer than a step of connecting, so that the step's own, more exact failure comes first.
ANSWER_SECONDS = 20

_MAX_REPLY_BYTES = 1 << 20


class RouteEditor:
    def __init__(self, settings: SettingsFile, vault: Vault, endpoints: Endpoints) -> None:
        self._settings = settings
        self._vault = vault
        self._endpoints = endpoints

    async def test(self, draft: RouteDraft) -> Route:
        """Reach both hosts along the draft's route. Raises RouteTestError if that fails."""

        async def password(stamp: str) -> str | None:
            return draft.password or await self._vault.proxy_password(stamp)

        settings = draft.applied_to(self._settings.current().network)
        async with aclosing(Network(lambda: settings, password)) as network:
            await network.trust()
            issuer, api = self._endpoints
            asked = ask_auth_host(network, issuer), ask_api_host(network, api)
            for outcome in await asyncio.gather(*asked, return_exceptions=True):
                if isinstance(outcome, SiwcError):
                    raise RouteTestError(
                        outcome.code,
                        outcome.message,
                        outcome.next_step,
                        status=outcome.status,
                        request_id=outcome.request_id,
                    )
                if isinstance(outcome, BaseException):
                    raise outcome
            return await network.route(api)

    async def save(self, draft: RouteDraft, *, test: bool) -> Route | None:
        """Test the draft if asked to, then save it. Returns the tested route."""
        route = await self.test(draft) if test else None
        saved = self._settings.read().network
        settings = draft.applied_to(saved)
        if settings.ca_file:
            await asyncio.to_thread(build_context, settings.ca_file)
        # A cancel between the two writes would leave the saved route without its password.
        writing = asyncio.ensure_future(self._write(draft, saved, settings))
        await until_done(writing)
        writing.result()
        return route

    async def _write(self, draft: RouteDraft, saved: NetworkSettings, settings: NetworkSettings) -> None:
        # The password goes first: a process that sees the new stamp must find the new password.
        if settings.password_stamp != saved.password_stamp:
            await self._vault.set_proxy_password(draft.password, settings.password_stamp)
        await self._settings.update(
            lambda stored: replace(stored, network=replace(settings, transport=stored.network.transport))
        )


async def ask_auth_host(network: Network, issuer: str) -> httpx.Response:
    response, body = await _get(network, f"{issuer}/.well-known/openid-configuration")
    if not response.is_success:
        raise _unexpected_reply(response)
    parse_discovery(body, issuer)
    return response


async def ask_api_host(network: Network, api: str) -> httpx.Response:
    """The real API answers a request without a token with a 401 in JSON."""
    response, body = await _get(network, f"{api}/models")
    if response.status_code != 401 or not json_object(body):
        raise _unexpected_reply(response)
    return response


async def _get(network: Network, url: str) -> tuple[httpx.Response, bytes]:
    host = httpx.URL(url).host
    try:
        async with asyncio.timeout(ANSWER_SECONDS), network.request("GET", url, headers={}) as response:
            body = await read_body(response, _MAX_REPLY_BYTES)
    except TimeoutError:
        raise NetworkError(Code.HOST_SILENT, host=host, seconds=ANSWER_SECONDS) from None
    if refusal := edge_refusal(response, body):
        raise refusal
    if response.status_code >= 500 or response.status_code == 429:
        raise SiwcError(
            Code.HOST_UNAVAILABLE, status=response.status_code, request_id=request_id(response), host=host
        )
    return response, body


def _unexpected_reply(response: httpx.Response) -> NetworkError:
    return NetworkError(
        Code.HOST_UNEXPECTED_REPLY,
        status=response.status_code,
        request_id=request_id(response),
        host=response.url.host,
    )
