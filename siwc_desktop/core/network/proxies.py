"""Proxy addresses and bypass lists, as people and operating systems write them. No I/O."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit

from siwc_desktop.base.codes import Code
from siwc_desktop.core.network.errors import UnsentError

#: The most that SOCKS5 can carry in a user name or a password.
MAX_CREDENTIAL_BYTES = 255


class ProxyKind(StrEnum):
    HTTP = "http"
    #: An HTTP proxy that is itself reached over TLS.
    HTTPS = "https"
    SOCKS5 = "socks5"


_SCHEMES = {
    "http": (ProxyKind.HTTP, 80),
    "https": (ProxyKind.HTTPS, 443),
    "socks": (ProxyKind.SOCKS5, 1080),
    "socks5": (ProxyKind.SOCKS5, 1080),
    "socks5h": (ProxyKind.SOCKS5, 1080),
}
_HOST_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?")


@dataclass(frozen=True)
class Proxy:
    kind: ProxyKind
    host: str
    port: int
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @property
    def address(self) -> str:
        return authority(self.host, self.port)

    def __str__(self) -> str:
        return f"{self.kind}://{self.address}"


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def parse_proxy(text: str, source: str, default_scheme: str = "http") -> Proxy:
    """Read `[scheme://][user[:password]@]host[:port]`. Errors name `source`, never the text."""
    scheme, separator, rest = text.strip().strip("\"'").partition("://")
    scheme, rest = (scheme.lower(), rest) if separator else (default_scheme, scheme)
    if scheme not in _SCHEMES:
        raise UnsentError(Code.PROXY_UNSUPPORTED, source=source)
    # Split by hand first: passwords often hold a bare "/", "#" or "@".
    credentials, _, address = rest.rpartition("@")
    user, _, password = credentials.partition(":")
    kind, default_port = _SCHEMES[scheme]
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname or "", default_port if parts.port is None else parts.port
    except ValueError:
        raise UnsentError(Code.PROXY_INVALID, source=source) from None
    if not is_host(host) or not port:
        raise UnsentError(Code.PROXY_INVALID, source=source)
    return Proxy(kind, host, port, unquote(user), unquote(password))


def is_host(text: str) -> bool:
    try:
        text.encode("idna")
        return len(text) <= 253 and bool(_HOST_NAME.fullmatch(text) or ip_address(text))
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").lower() == "localhost"


def split_bypass(text: str) -> tuple[str, ...]:
    return tuple(entry for entry in re.split(r"[,;\s]+", text) if entry)


def is_bypassed(host: str, port: int, entries: Iterable[str]) -> bool:
    """An invalid entry matches nothing, and the other entries still apply."""
    return any(_matches(host.lower(), port, entry.lower()) for entry in entries)


def _matches(host: str, port: int, entry: str) -> bool:
    if entry == "<local>":
        return "." not in host and ":" not in host
    pattern = entry.removeprefix("https://").removesuffix(f":{port}").strip("[]")
    try:
        return ip_address(host) in ip_network(pattern, strict=False)
    except ValueError:
        domain = pattern.strip(".")
        return fnmatchcase(host, domain) or fnmatchcase(host, f"*.{domain}")
