"""Follows one request through httpx's `trace` extension, to time each step and name the one that failed.

The step also proves that a request was never sent, which decides whether a refresh token is spent.
"""

import asyncio
import re
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import httpcore
import httpx

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError
from siwc_desktop.core.network import errors
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.proxies import Proxy, ProxyKind
from siwc_desktop.core.network.socks import adapt_handshake

Hook = Callable[[], object]

#: The limit for each step before SENDING.
STEP_SECONDS = 10

_KEEPALIVE_SECONDS = 60
if sys.platform == "darwin":
    _KEEPALIVE_OPTION = socket.TCP_KEEPALIVE
else:
    _KEEPALIVE_OPTION = socket.TCP_KEEPIDLE

_AUTH_METHODS = {"ntlm": "NTLM", "negotiate": "Kerberos", "kerberos": "Kerberos", "digest": "Digest"}


class Step(Enum):
    #: Name lookup and TCP, to the proxy if there is one.
    CONNECT = auto()
    PROXY_TLS = auto()
    TUNNEL = auto()
    TLS = auto()
    #: From here on, the server may have received the request.
    SENDING = auto()
    #: httpx has closed the connection, or has put it back in its pool.
    RELEASED = auto()


class Trace:
    def __init__(
        self,
        proxy: Proxy | None,
        host: str,
        *,
        proxy_has_worked: bool = False,
        on_send: Hook | None = None,
        on_sent: Hook | None = None,
    ) -> None:
        self.step = Step.CONNECT
        #: Enter it round the call to the transport.
        self.deadline = asyncio.timeout(None)
        #: The connection that was opened for this request. None if a kept one was used.
        self.opened: httpcore.AsyncNetworkStream | None = None
        self.tls_version = ""
        self._proxy = proxy
        self._host = host
        self._proxy_has_worked = proxy_has_worked
        self._on_send = on_send
        self._on_sent = on_sent
        self._cause: BaseException | None = None

    @property
    def reused(self) -> bool:
        """Whether the request went out on a kept connection."""
        return self.opened is None and self.step in (Step.SENDING, Step.RELEASED)

    async def __call__(self, event: str, info: dict[str, Any]) -> None:
        match event.partition(".")[2]:
            case "connect_tcp.started":
                self._begin(Step.CONNECT)
            case "connect_tcp.complete":
                self.opened = info["return_value"]
                _keep_alive(info["return_value"].get_extra_info("socket"))
            case "start_tls.started":
                to_proxy = self.step is Step.CONNECT and self._proxy and self._proxy.kind is ProxyKind.HTTPS
                self._begin(Step.PROXY_TLS if to_proxy else Step.TLS)
            case "start_tls.complete":
                self.tls_version = info["return_value"].get_extra_info("ssl_object").version()
            case "connect_tcp.failed" | "start_tls.failed":
                self._cause = info["exception"].__cause__
            case "setup_socks5_connection.started" if self._proxy:
                self._begin(Step.TUNNEL)
                await adapt_handshake(info, self._proxy, self._host)
            case "send_request_headers.started" if info["request"].method == b"CONNECT":
                self._begin(Step.TUNNEL)
            case "send_request_headers.started":
                self._begin(Step.SENDING)
                if self._on_send:
                    self._on_send()
            case "send_request_body.complete" if self._on_sent and self.step is Step.SENDING:
                self._on_sent()
            case "receive_response_headers.complete" if self._proxy and self.step is Step.TUNNEL:
                _, status, _, headers = info["return_value"]
                if status // 100 != 2:
                    raise _tunnel_refusal(self._proxy, self._host, status, httpx.Headers(headers))
            case "response_closed.complete" if self.step is Step.SENDING:
                self.step = Step.RELEASED

    def diagnose(self, *, timed_out: bool) -> NetworkError:
        """The error for a failure in the current step."""
        proxy, host = self._proxy, self._host
        if self.step in (Step.SENDING, Step.RELEASED):
            return NetworkError(Code.CONNECTION_LOST, host=host)
        if proxy and self.step is Step.CONNECT:
            return UnsentError(Code.PROXY_UNREACHABLE, proxy=proxy.address)
        if proxy and self.step is Step.TUNNEL:
            if timed_out:
                return UnsentError(Code.PROXY_TUNNEL_FAILED, proxy=proxy.address, host=host)
            if self._proxy_has_worked:  # It is of the right type, so it closed because it is restarting.
                return UnsentError(Code.PROXY_UNREACHABLE, proxy=proxy.address)
            return UnsentError(Code.PROXY_PROTOCOL, proxy=proxy.address)
        peer = proxy.address if proxy and self.step is Step.PROXY_TLS else host
        if timed_out:
            return UnsentError(Code.CONNECTION_TIMEOUT, host=peer)
        if self.step is not Step.CONNECT:
            return errors.handshake_failed(peer, self._cause)
        if isinstance(self._cause, socket.gaierror):
            return UnsentError(Code.DNS_FAILED, host=host)
        return UnsentError(Code.CONNECTION_FAILED, host=host)

    def _begin(self, step: Step) -> None:
        # httpx's own timeouts leave out the SOCKS handshake, and give CONNECT the limit of the reply.
        if self.deadline.expired():
            raise TimeoutError
        now = asyncio.get_running_loop().time()
        self.deadline.reschedule(None if step is Step.SENDING else now + STEP_SECONDS)
        self.step = step


def _keep_alive(connection: socket.socket) -> None:
    """Some routers forget an idle connection before we do. httpx sets no socket option through a proxy."""
    with suppress(OSError):  # The peer may have closed it already.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, _KEEPALIVE_OPTION, _KEEPALIVE_SECONDS)


def _tunnel_refusal(proxy: Proxy, host: str, status: int, headers: httpx.Headers) -> NetworkError:
    if status == 407:
        challenges = re.sub(r'"[^"]*"', "", headers.get("proxy-authenticate", "").lower())
        offered = set(re.findall(r"(?:^|,)\s*(\w+)", challenges))
        names = sorted({name for method, name in _AUTH_METHODS.items() if method in offered})
        if names and "basic" not in offered:
            return UnsentError(Code.PROXY_AUTH_UNSUPPORTED, proxy=proxy.address, method="/".join(names))
        return errors.proxy_login_failed(proxy.address, offered=bool(proxy.user))
    if status in (403, 451):
        return UnsentError(Code.PROXY_FORBIDDEN, proxy=proxy.address, host=host)
    if status >= 500 and status != 501:
        return UnsentError(Code.PROXY_TUNNEL_FAILED, proxy=proxy.address, host=host)
    return UnsentError(Code.PROXY_PROTOCOL, proxy=proxy.address)
