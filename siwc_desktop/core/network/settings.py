"""The saved route. Every process reads it before each request, so a change needs no restart."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct


class RouteMode(StrEnum):
    SYSTEM = "system"
    DIRECT = "direct"
    HTTP = "http"
    SOCKS5 = "socks5"

    @property
    def is_manual(self) -> bool:
        return self in (RouteMode.HTTP, RouteMode.SOCKS5)


class NetworkSettings(Struct, frozen=True, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    route: RouteMode = RouteMode.SYSTEM
    #: The manual proxy is remembered while another route is chosen.
    proxy_host: str = ""
    proxy_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    proxy_user: str = ""
    #: The password is in the vault. This random stamp changes with it, so other processes know to reread it.
    password_stamp: str = ""
    #: Certificates to trust besides those of the operating system.
    ca_file: str = ""
