"""Fills three gaps in the SOCKS5 handshake of httpcore 1.0.

It fails on a reply that arrives in pieces. With a user name, it fails on a proxy that needs no login.
And it reports a refusal only as an English sentence, which cannot be mapped safely to an error code.

socksio has had the second: https://github.com/sethmlarson/socksio/issues/27. The others have no known report.
"""

from contextlib import suppress
from typing import Any

import httpcore

from siwc_desktop.base.codes import Code
from siwc_desktop.core.network import errors
from siwc_desktop.core.network.errors import UnsentError
from siwc_desktop.core.network.proxies import MAX_CREDENTIAL_BYTES, Proxy

# The numbers of RFC 1928.
_VERSION = 5
_NO_LOGIN, _GSSAPI, _PASSWORD = 0, 1, 2
_SUCCEEDED, _NOT_ALLOWED = 0, 2
_ADDRESS_BYTES = {1: 4, 4: 16}
_EMPTY_SUCCESS = bytes([_VERSION, _SUCCEEDED, 0, 1, 0, 0, 0, 0, 0, 0])


async def adapt_handshake(arguments: dict[str, Any], proxy: Proxy, host: str) -> None:
    """Agree on a login method, then change the `arguments` with which httpcore runs the rest."""
    stream = arguments["stream"]
    methods = [_NO_LOGIN, _PASSWORD] if proxy.user else [_NO_LOGIN]
    await stream.write(bytes([_VERSION, len(methods), *methods]))
    version, method = await _read_exactly(stream, 2)
    if version != _VERSION:
        raise UnsentError(Code.PROXY_PROTOCOL, proxy=proxy.address)
    if method == _GSSAPI:
        raise UnsentError(Code.PROXY_AUTH_UNSUPPORTED, proxy=proxy.address, method="Kerberos")
    if method == _NO_LOGIN:
        arguments["auth"] = None
    elif method not in methods or max(map(len, arguments["auth"])) > MAX_CREDENTIAL_BYTES:
        raise errors.proxy_login_failed(proxy.address, offered=bool(proxy.user))
    arguments["stream"] = _Handshake(stream, proxy, host, method)


class _Handshake(httpcore.AsyncNetworkStream):
    """Gives httpcore one whole reply for each read. httpcore uses it for the handshake only."""

    def __init__(self, stream: httpcore.AsyncNetworkStream, proxy: Proxy, host: str, method: int) -> None:
        self._stream = stream
        self._proxy = proxy
        self._host = host
        self._method = method
        login = [self._login_reply] if method == _PASSWORD else []
        self._replies = [self._method_reply, *login, self._connect_reply]

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if self._replies[0] != self._method_reply:  # The greeting was already sent.
            await self._stream.write(buffer)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await self._replies.pop(0)()

    async def _method_reply(self) -> bytes:
        return bytes([_VERSION, self._method])

    async def _login_reply(self) -> bytes:
        if (await _read_exactly(self._stream, 2))[1] != _SUCCEEDED:
            raise errors.proxy_login_failed(self._proxy.address, offered=True)
        return bytes([1, _SUCCEEDED])

    async def _connect_reply(self) -> bytes:
        with suppress(httpcore.ReadError):  # Some proxies just close when they cannot reach the host.
            _, outcome, _, address_kind = await _read_exactly(self._stream, 4)
            if outcome == _NOT_ALLOWED:
                raise UnsentError(Code.PROXY_FORBIDDEN, proxy=self._proxy.address, host=self._host)
            if outcome == _SUCCEEDED:
                size = _ADDRESS_BYTES.get(address_kind) or (await _read_exactly(self._stream, 1))[0]
                await _read_exactly(self._stream, size + 2)
                return _EMPTY_SUCCESS  # Nothing needs the address, and httpcore fails on a malformed one.
        raise UnsentError(Code.PROXY_TUNNEL_FAILED, proxy=self._proxy.address, host=self._host)


async def _read_exactly(stream: httpcore.AsyncNetworkStream, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (more := await stream.read(count - len(data))):
            raise httpcore.ReadError
        data += more
    return data
