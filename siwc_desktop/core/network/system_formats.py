"""Parses each operating system's proxy setting. No I/O, so every format is tested on every system."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from siwc_desktop.core.network.proxies import Proxy, authority, parse_proxy, split_bypass


class SystemProxy(NamedTuple):
    #: A variable's or a system's name; empty if nothing is set.
    source: str = ""
    proxy: Proxy | None = None
    bypass: tuple[str, ...] = ()
    pac: bool = False
    #: KDE can reverse its list, so that only the listed hosts use the proxy.
    only_listed: bool = False


def from_environment(environ: Mapping[str, str]) -> SystemProxy:
    """As in curl, HTTP_PROXY does not cover HTTPS, and the lower-case name wins."""
    bypass = split_bypass(environ.get("no_proxy") or environ.get("NO_PROXY", ""))
    for name in ("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"):
        if value := environ.get(name, "").strip():
            return SystemProxy(name.upper(), parse_proxy(value, name.upper()), bypass)
    return SystemProxy(bypass=bypass)


def from_windows(values: Mapping[str, object]) -> SystemProxy:
    """The values of the Internet Settings key. Auto-detection is on by default, so it is ignored."""
    proxy = None
    if values.get("ProxyEnable"):
        entries = (entry.rpartition("=") for entry in split_bypass(str(values.get("ProxyServer", ""))))
        servers = {protocol.lower(): server for protocol, _, server in entries}
        if server := servers.get("https") or servers.get(""):
            proxy = parse_proxy(server, "Windows")
        elif server := servers.get("socks"):
            proxy = parse_proxy(server, "Windows", "socks5")
    bypass = split_bypass(str(values.get("ProxyOverride", "")))
    return SystemProxy("Windows", proxy, bypass, pac=bool(values.get("AutoConfigURL")))


def from_macos(text: str) -> SystemProxy:
    """The output of `scutil --proxy`. Deeper levels describe single interfaces."""
    values = dict(re.findall(r"^  (\w+) : (.*)$", text, re.MULTILINE))
    proxy = None
    for prefix, scheme in (("HTTPS", "http"), ("SOCKS", "socks5")):
        if proxy is None and values.get(f"{prefix}Enable") == "1":
            address = _address(values.get(f"{prefix}Proxy", ""), values.get(f"{prefix}Port", ""))
            proxy = parse_proxy(address, "macOS", scheme)
    bypass = tuple(re.findall(r"^    \d+ : (\S+)$", text, re.MULTILINE))
    return SystemProxy("macOS", proxy, bypass, pac=values.get("ProxyAutoConfigEnable") == "1")


def from_gnome(text: str) -> SystemProxy:
    """The output of `gsettings list-recursively org.gnome.system.proxy`."""
    rows = re.findall(r"^org\.gnome\.system\.proxy\.?(\w*) (\S+) (.*)$", text, re.MULTILINE)
    values = {(group, key): value for group, key, value in rows}

    def string(group: str, key: str) -> str:
        return re.sub(r"\\(.)", r"\1", values.get((group, key), "")[1:-1])

    mode = string("", "mode")
    # GNOME sends HTTPS through the HTTP proxy when it has none of its own.
    group = next((each for each in ("https", "http", "socks") if string(each, "host")), None)
    if mode != "manual" or group is None:
        return SystemProxy("GNOME", pac=mode == "auto")
    address = _address(string(group, "host"), values.get((group, "port"), ""))
    proxy = parse_proxy(address, "GNOME", "socks5" if group == "socks" else "http")
    if group != "socks" and values.get(("http", "use-authentication")) == "true":
        user, password = string("http", "authentication-user"), string("http", "authentication-password")
        proxy = replace(proxy, user=user, password=password)
    hosts = re.findall(r"'([^']*)'", values.get(("", "ignore-hosts"), ""))
    return SystemProxy("GNOME", proxy, split_bypass(",".join(hosts)))


def from_kde(text: str) -> SystemProxy:
    """The file kioslaverc, where a space separates host and port."""
    section = text.partition("[Proxy Settings]")[2].partition("\n[")[0]
    rows = re.findall(r"^(\w+)(?:\[\$\w+\])?[ \t]*=(.*)$", section, re.MULTILINE)
    values = {key: value.strip() for key, value in rows}
    mode = values.get("ProxyType")
    key = next((each for each in ("httpsProxy", "socksProxy") if values.get(each)), None)
    if mode != "1" or key is None:
        return SystemProxy("KDE", pac=mode in ("2", "3"))
    proxy = parse_proxy(":".join(values[key].split()), "KDE", "socks5" if key == "socksProxy" else "http")
    bypass = split_bypass(values.get("NoProxyFor", ""))
    return SystemProxy("KDE", proxy, bypass, only_listed=values.get("ReversedException") == "true")


def _address(host: str, port: str) -> str:
    # People paste whole URLs into host fields.
    scheme, separator, name = host.rstrip("/").rpartition("://")
    return scheme + separator + authority(name, int(port) if port.isdecimal() else 0)
