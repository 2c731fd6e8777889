"""Asks a proxy for a tunnel.

httpcore can do this too, but it discards the refusal that names NTLM or Kerberos, and cannot say whether
the proxy or the destination failed. The proxy looks the name up, so local DNS never sees it.
"""

import re
from base64 import b64encode

import httpcore
from socksio import socks5

from siwc_desktop.base.errors import NetworkError
from siwc_desktop.core.network import errors
from siwc_desktop.core.network.proxies import MAX_CREDENTIAL_BYTES, Proxy, ProxyKind, authority

_MAX_HEAD_BYTES = 64 * 1024
_METHOD_NAMES = {b"ntlm": "NTLM", b"negotiate": "Kerberos", b"kerberos": "Kerberos", b"digest": "Digest"}
_SOCKS_ADDRESS_BYTES = {socks5.SOCKS5AType.IPV4_ADDRESS.value: 4, socks5.SOCKS5AType.IPV6_ADDRESS.value: 16}


async def open_tunnel(stream: httpcore.AsyncNetworkStream, proxy: Proxy, host: str, port: int) -> None:
    handshake = _socks5 if proxy.kind is ProxyKind.SOCKS5 else _connect
    try:
        await handshake(stream, proxy, host, port)
    except (httpcore.NetworkError, EOFError):
        raise errors.proxy_protocol(proxy.address) from None


async def _connect(stream: httpcore.AsyncNetworkStream, proxy: Proxy, host: str, port: int) -> None:
    target = authority(host, port)
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if proxy.user:
        credentials = b64encode(f"{proxy.user}:{proxy.password}".encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {credentials}")
    await stream.write("\r\n".join([*lines, "", ""]).encode())

    head = b""
    while not (end := re.search(rb"\r?\n\r?\n", head)):
        head += await _read_some(stream, _MAX_HEAD_BYTES)
        if len(head) > _MAX_HEAD_BYTES or not b"HTTP/".startswith(head[:5]):
            raise errors.proxy_protocol(proxy.address)
    status_line = re.match(rb"HTTP/\d\.\d (\d{3})", head)
    status = int(status_line[1]) if status_line else 0
    if status == 407:
        raise _authentication_failure(proxy, head[: end.start()])
    if status in (403, 451):
        raise errors.proxy_forbids(proxy.address, host)
    if status >= 500 and status != 501:
        raise errors.tunnel_failed(proxy.address, host)
    if status // 100 != 2:
        raise errors.proxy_protocol(proxy.address)


def _authentication_failure(proxy: Proxy, head: bytes) -> NetworkError:
    challenges = b",".join(re.findall(rb"^proxy-authenticate:(.*)", head.lower(), re.MULTILINE))
    offered = set(re.findall(rb"(?:^|,)\s*(\w+)", re.sub(rb'"[^"]*"', b"", challenges)))
    names = sorted({name for method, name in _METHOD_NAMES.items() if method in offered})
    if names and b"basic" not in offered:
        return errors.proxy_auth_unsupported(proxy.address, "/".join(names))
    return errors.proxy_wants_password(proxy.address, offered=bool(proxy.user))


async def _socks5(stream: httpcore.AsyncNetworkStream, proxy: Proxy, host: str, port: int) -> None:
    methods = [socks5.SOCKS5AuthMethod.NO_AUTH_REQUIRED]
    if proxy.user:
        methods.append(socks5.SOCKS5AuthMethod.USERNAME_PASSWORD)
    await stream.write(socks5.SOCKS5AuthMethodsRequest(methods).dumps())
    reply = await _read_exactly(stream, 2)
    version, method = reply[0], reply[1:]
    if version != 5:
        raise errors.proxy_protocol(proxy.address)
    if method == socks5.SOCKS5AuthMethod.GSSAPI:
        raise errors.proxy_auth_unsupported(proxy.address, "Kerberos")
    if method not in methods or (method != methods[0] and not await _socks5_log_in(stream, proxy)):
        raise errors.proxy_wants_password(proxy.address, offered=bool(proxy.user))

    await stream.write(
        socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, (host, port)).dumps()
    )
    try:
        reply = await _read_exactly(stream, 4)
    except EOFError:
        raise errors.tunnel_failed(proxy.address, host) from None
    outcome, address_kind = reply[1:2], reply[3:]
    if outcome == socks5.SOCKS5ReplyCode.CONNECTION_NOT_ALLOWED_BY_RULESET:
        raise errors.proxy_forbids(proxy.address, host)
    if outcome != socks5.SOCKS5ReplyCode.SUCCEEDED:
        raise errors.tunnel_failed(proxy.address, host)
    address_bytes = _SOCKS_ADDRESS_BYTES.get(address_kind) or (await _read_exactly(stream, 1))[0]
    await _read_exactly(stream, address_bytes + 2)


async def _socks5_log_in(stream: httpcore.AsyncNetworkStream, proxy: Proxy) -> bool:
    user, password = proxy.user.encode(), proxy.password.encode()
    if max(len(user), len(password)) > MAX_CREDENTIAL_BYTES:
        return False
    await stream.write(socks5.SOCKS5UsernamePasswordRequest(user, password).dumps())
    return (await _read_exactly(stream, 2))[1] == 0


async def _read_some(stream: httpcore.AsyncNetworkStream, limit: int) -> bytes:
    if data := await stream.read(limit):
        return data
    raise EOFError


async def _read_exactly(stream: httpcore.AsyncNetworkStream, count: int) -> bytes:
    data = b""
    while len(data) < count:
        data += await _read_some(stream, count - len(data))
    return data
