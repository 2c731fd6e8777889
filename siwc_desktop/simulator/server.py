"""The simulator itself: a server on its own thread, and the controls that tests use."""

import asyncio
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Self, TypeVar, get_args
from urllib.parse import parse_qsl

from aiohttp import web

from siwc_desktop.simulator import issuer
from siwc_desktop.simulator.accounts import GrantState, Registration
from siwc_desktop.simulator.api import Api, Responder
from siwc_desktop.simulator.authorization import Authorization
from siwc_desktop.simulator.cache import PromptCache
from siwc_desktop.simulator.delivery import Delivery, Handler, Upgrade, remove_default_content_type
from siwc_desktop.simulator.faults import Fault, FaultPlan
from siwc_desktop.simulator.limits import MAX_REQUEST_BYTES, Limits
from siwc_desktop.simulator.pages import CONSENT_PATH
from siwc_desktop.simulator.records import Endpoint, Record, Recorder
from siwc_desktop.simulator.script import Reply
from siwc_desktop.simulator.sockets import Socket
from siwc_desktop.simulator.tokens import Tamper
from siwc_desktop.simulator.wire import Json, RefusedError, parse_json

T = TypeVar("T")

_ROUTES: dict[tuple[str, str], Endpoint] = {
    ("GET", issuer.DISCOVERY_PATH): "discovery",
    ("GET", issuer.JWKS_PATH): "jwks",
    ("GET", issuer.AUTHORIZE_PATH): "authorize",
    ("POST", CONSENT_PATH): "consent",
    ("POST", issuer.TOKEN_PATH): "token",
    ("POST", issuer.REVOKE_PATH): "revoke",
    ("GET", "/v1/models"): "models",
    ("POST", "/v1/responses"): "responses",
    ("GET", "/v1/responses"): "socket",
}
_GRANTS: dict[str, Endpoint] = {"authorization_code": "exchange", "refresh_token": "refresh"}

# Named outright, so that a Qt event loop policy in the same process does not apply.
if sys.platform == "win32":
    _Loop = asyncio.ProactorEventLoop  # There, Python 3.12's selector loop drops a write that has to wait.
else:
    _Loop = asyncio.SelectorEventLoop


class Simulator:
    """Serves on 127.0.0.1 inside a `with` block. Every method may be called from any thread.

    `host` only changes the name in `url` and in the documents served, for use behind a proxy.
    `pace` is the pause between the chunks of the default reply.
    """

    def __init__(
        self,
        *,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
        host: str = "127.0.0.1",
        pace: float = 0,
        token_lifetime: int = 3600,
        record: bool = True,
    ) -> None:
        self.port = port
        self.limits = Limits()
        #: Set its `rule` to "loose" or "off", or call its `expire()`.
        self.cache = PromptCache()
        self._sockets: set[Socket] = set()
        self._tls = tls
        self._host = host
        self._recorder = Recorder(record)
        self._faults = FaultPlan()
        self._authorization = Authorization()
        self._issuer = issuer.Issuer(self._authorization, token_lifetime)
        self._api = Api(self._issuer, self.limits, self.cache, pace)
        self._handlers: dict[Endpoint, Handler] = {
            "discovery": self._issuer.discovery,
            "jwks": self._issuer.jwks,
            "authorize": self._authorization.authorize,
            "consent": self._authorization.consent,
            "token": self._issuer.unsupported_grant,
            "exchange": self._issuer.exchange,
            "refresh": self._issuer.refresh,
            "revoke": self._issuer.revoke,
            "models": self._api.models,
            "responses": self._api.responses,
            "other": self._api.other,
        }

    def __enter__(self) -> Self:
        """Raises OSError if the port is taken. Entering again resumes with the same state."""
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._issuer.url = self.url
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, args=(listener,), name="simulator", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join()

    @property
    def url(self) -> str:
        """The issuer. The API is at `url + "/v1"`."""
        return f"{'https' if self._tls else 'http'}://{self._host}:{self.port}"

    def script(self, *replies: Reply | str) -> None:
        """Queues one reply for each of the next accepted Responses requests."""
        self._api.replies.extend(replies)

    def respond_with(self, responder: Responder | None) -> None:
        """Answers requests that find the queue empty. It runs on the simulator's thread."""
        self._api.responder = responder

    def fail(self, endpoint: Endpoint, fault: Fault, times: int | None = 1) -> None:
        """Applies a fault to the next requests; with `times=None`, until `clear_faults()`."""
        if endpoint not in get_args(Endpoint):
            raise ValueError(f"Unknown endpoint {endpoint!r}; use one of {list(get_args(Endpoint))}.")
        self._faults.add(endpoint, fault, times)

    def fail_with(self, chooser: Callable[[Record], Fault | None] | None) -> None:
        """Chooses the fault for each request that has none planned. It runs on the simulator's thread."""
        self._faults.chooser = chooser

    def clear_faults(self) -> None:
        self._faults.clear()

    def tamper_id_token(self, how: Tamper | Json, times: int = 1) -> None:
        """Spoils the next ID tokens. A dict replaces those claims; a None value removes one."""
        self._issuer.tampering.extend([how if isinstance(how, dict) else Tamper(how)] * times)

    def expire_access_tokens(self) -> None:
        self._issuer.expire_access_tokens()

    def expire_sockets(self) -> None:
        """Ends every open socket as the 60-minute limit does."""
        for served in list(self._sockets):
            served.expire()

    def invalidate_grants(self) -> None:
        """Refuses every refresh token, while access tokens last until they expire."""
        self._issuer.end_grants(GrantState.INVALIDATED)

    def revoke_grants(self) -> None:
        """Ends every token at once, as disconnecting the app in ChatGPT does."""
        self._issuer.end_grants(GrantState.REVOKED)

    def forget_registrations(self) -> None:
        """Makes every issued client ID unknown."""
        self._authorization.registrations.clear()

    @property
    def catalog(self) -> Json:
        """The `{"models": [...]}` document. Edit it in place or assign another."""
        return self._api.catalog

    @catalog.setter
    def catalog(self, document: Json) -> None:
        self._api.catalog = document

    @property
    def registrations(self) -> list[Registration]:
        return list(self._authorization.registrations.values())

    @property
    def issued_tokens(self) -> list[str]:
        """Every access, refresh and ID token so far, for checking that none leaks."""
        return list(self._issuer.issued)

    def requests(self, endpoint: Endpoint | None = None) -> list[Record]:
        return self._recorder.select(endpoint)

    def clear_requests(self) -> None:
        self._recorder.clear()

    def set_recording(self, enabled: bool) -> None:
        self._recorder.enabled = enabled

    def wait_for(self, predicate: Callable[[], T], timeout: float = 30) -> T:
        """Blocks until `predicate()` is true and returns its value, or raises TimeoutError."""
        return self._recorder.wait_for(predicate, timeout)

    def _run(self, listener: socket.socket) -> None:
        with listener, asyncio.Runner(loop_factory=_Loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        app.on_response_prepare.append(remove_default_content_type)
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=1, auto_decompress=False
        )
        await runner.setup()
        site = web.SockSite(runner, listener, ssl_context=self._tls)
        await site.start()
        await asyncio.wrap_future(self._stop)
        if sys.platform != "win32":
            # asyncio takes two turns to set up a new connection, and leaks it if the server closes first.
            asyncio.get_running_loop().remove_reader(listener)
            for _ in range(2):
                await asyncio.sleep(0)
        # Hung requests and idle TLS peers would otherwise be waited for.
        for connection in runner.server.connections if runner.server else ():
            if connection.transport:
                connection.transport.abort()
        await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        record = await _read(request, self.limits)
        handler = self._handlers.get(record.endpoint) or partial(self._upgrade, request)
        return await self._deliver(record, partial(Delivery, request, record), handler)

    async def _deliver(
        self, record: Record, delivery_for: Callable[[Fault], Delivery], handler: Handler
    ) -> web.StreamResponse:
        fault = None if record.refused_with else self._faults.take(record)
        delivery = delivery_for(fault or Fault())
        self._recorder.add(record)
        try:
            await delivery.run(handler)
        finally:
            record.finished = True
            self._recorder.notify()
        return delivery.response

    def _upgrade(self, request: web.Request, record: Record) -> Upgrade:
        served = Socket(request, record, self._issuer.admit(record), self._api, self.limits)
        if not served.response.can_prepare(request):
            raise RefusedError(400, {"detail": "Expected a WebSocket handshake"})

        async def run() -> web.StreamResponse:
            self._sockets.add(served)
            try:
                await served.run(self._deliver)
            finally:
                self._sockets.remove(served)
            return served.response

        return run


async def _read(request: web.Request, limits: Limits) -> Record:
    peer = request.get_extra_info("peername") or ("", 0)
    data = await request.read()
    endpoint = _ROUTES.get((request.method, request.path), "other")
    record = Record(endpoint, request.path, dict(request.query), request.headers, None, len(data), peer[1])
    record.sent_size = len(data)
    if endpoint == "responses":
        try:
            data = limits.decode(data, request.headers.get("Content-Encoding", ""))
        except RefusedError as refusal:
            record.refused_with = refusal.answer
        else:
            record.size = len(data)
            record.body = parse_json(data) if request.content_type == "application/json" else None
    elif request.content_type == "application/x-www-form-urlencoded":
        record.body = dict(parse_qsl(data.decode(errors="replace")))
        if endpoint == "token":
            record.endpoint = _GRANTS.get(record.body.get("grant_type", ""), "token")
    return record
