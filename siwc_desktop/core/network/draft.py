"""A route that the user is editing, and what is wrong with it. No I/O."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.network.proxies import MAX_CREDENTIAL_BYTES, ProxyKind, is_host, parse_proxy
from siwc_desktop.core.settings import NetworkSettings, RouteMode


class RouteTestError(SiwcError):
    """The route is valid but did not work. It can be saved without a test."""


class RouteField(StrEnum):
    HOST = "host"
    PORT = "port"
    USER = "user"
    PASSWORD = "password"


@dataclass(frozen=True)
class RouteDraft:
    """The form's fields, as typed."""

    route: RouteMode = RouteMode.SYSTEM
    host: str = ""
    port: str = ""
    user: str = ""
    #: None keeps the saved password.
    password: str | None = field(default=None, repr=False)
    ca_file: str = ""

    @classmethod
    def of(cls, saved: NetworkSettings) -> RouteDraft:
        port = str(saved.proxy_port or "")
        return cls(saved.route, saved.proxy_host, port, saved.proxy_user, None, saved.ca_file)

    @classmethod
    def from_address(cls, text: str, source: str, route: RouteMode = RouteMode.HTTP) -> RouteDraft:
        """The fields that a whole address, such as `socks5://127.0.0.1:7890`, fills in."""
        proxy = parse_proxy(text, source, route)
        if proxy.kind is ProxyKind.HTTPS:
            raise SiwcError(
                Code.PROXY_UNSUPPORTED,
                tr("A proxy that is entered by hand starts with http:// or socks5://."),
                tr("Use http:// even though the traffic inside is HTTPS."),
            )
        return cls(RouteMode(proxy.kind), proxy.host, str(proxy.port), proxy.user, proxy.password or None)

    def with_address_split(self) -> RouteDraft:
        """If the host field holds a whole address, move each part to its own field."""
        if is_host(self._host):
            return self
        try:
            parts = RouteDraft.from_address(self.host, "", self.route)
        except SiwcError:  # `problems` reports the field.
            return self
        login = parts if parts.user else self
        return RouteDraft(parts.route, parts.host, parts.port, login.user, login.password, self.ca_file)

    def keeps_password(self, saved: NetworkSettings) -> bool:
        """A saved password is never offered to another host, or under another name."""
        unchanged = (self._host, self._user) == (saved.proxy_host, saved.proxy_user)
        return unchanged and self.password is None and bool(saved.password_stamp)

    def differs_from(self, saved: NetworkSettings) -> bool:
        stored = RouteDraft.of(saved)
        if self.route.is_manual:
            return self != stored
        return (self.route, self.ca_file) != (stored.route, stored.ca_file)

    def problems(self) -> dict[RouteField, str]:
        """Every problem at once, each with its field."""
        return self._proxy_problems() if self.route.is_manual else {}

    def applied_to(self, saved: NetworkSettings) -> NetworkSettings:
        """Raises NETWORK_SETTINGS_INVALID."""
        if problems := self.problems():
            raise SiwcError(
                Code.NETWORK_SETTINGS_INVALID, sentences(*problems.values()), tr("Nothing was saved.")
            )
        # Explorer's Copy as path adds quotes. The path is made absolute because the bridge runs elsewhere.
        ca_file = self.ca_file.strip().strip('"')
        ca_file = ca_file and str(Path(os.path.expanduser(ca_file)).absolute())  # noqa: PTH111
        settings = replace(saved, route=self.route, ca_file=ca_file)
        if not self.route.is_manual:
            return settings
        stamp = saved.password_stamp
        if not self.keeps_password(saved):
            stamp = os.urandom(8).hex() if self.password else ""
        return replace(
            settings,
            proxy_host=self._host,
            proxy_port=self._port,
            proxy_user=self._user,
            password_stamp=stamp,
        )

    @property
    def _host(self) -> str:
        return self.host.strip().strip("[]")

    @property
    def _port(self) -> int:
        digits = self.port.strip()
        return int(digits) if digits.isdecimal() and len(digits) <= 5 else 0

    @property
    def _user(self) -> str:
        return self.user.strip()

    def _proxy_problems(self) -> dict[RouteField, str]:
        problems = {}
        if not is_host(self._host):
            problems[RouteField.HOST] = tr("Enter the proxy's name or IP address, such as 127.0.0.1.")
        if not 0 < self._port <= 65535:
            problems[RouteField.PORT] = tr("Enter a port from 1 to 65535.")
        if self.password and not self._user:
            problems[RouteField.USER] = tr("A password needs a user name.")
        if self.route is RouteMode.HTTP and ":" in self._user:
            problems[RouteField.USER] = tr("An HTTP proxy's user name cannot hold a colon.")
        for name, text in ((RouteField.USER, self._user), (RouteField.PASSWORD, self.password or "")):
            if not text.isprintable() or len(text.encode()) > MAX_CREDENTIAL_BYTES:
                problems[name] = tr(
                    "Use visible characters, {limit} bytes at most.", limit=MAX_CREDENTIAL_BYTES
                )
        return problems
