"""The checks by name, in the order in which a fault in one can cause faults in the next."""

from enum import StrEnum

from siwc_desktop.core.i18n import noted, tr


class Check(StrEnum):
    SECRET_STORE = "secret-store"
    LOOPBACK = "loopback"
    PROXY = "proxy"
    DNS = "dns"
    TLS = "tls"
    AUTH_HOST = "auth-host"
    API_HOST = "api-host"
    CLOCK = "clock"
    ACCOUNT = "account"
    DSH = "dsh"
    PLUGIN = "plugin"
    BRIDGE = "bridge"
    COMPACTION = "compaction"

    @property
    def label(self) -> str:
        return tr(_LABELS[self])


_LABELS = {
    Check.SECRET_STORE: noted("Secret store"),
    Check.LOOPBACK: noted("Loopback port"),
    Check.PROXY: noted("Proxy"),
    Check.DNS: noted("DNS"),
    Check.TLS: noted("TLS"),
    Check.AUTH_HOST: noted("Sign-in host"),
    Check.API_HOST: noted("API host"),
    Check.CLOCK: noted("Clock"),
    Check.ACCOUNT: noted("Account"),
    Check.DSH: noted("DSH version"),
    Check.PLUGIN: noted("Plugin"),
    Check.BRIDGE: noted("Bridge"),
    Check.COMPACTION: noted("Compaction"),
}
