"""The system route: each operating system's format, and following the setting as it changes."""

import os
import shutil
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.core.network import system
from siwc_desktop.core.network import system_formats as formats
from siwc_desktop.core.network.proxies import Proxy, ProxyKind, is_bypassed, parse_proxy, split_bypass
from siwc_desktop.core.network.routes import Reason
from siwc_desktop.core.network.system import ProxySource, SystemSetting
from tests.support.proxies import SocksProxy
from tests.support.routing import fetch

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="a Linux desktop's setting")


@pytest.mark.parametrize(
    ("text", "proxy"),
    [
        ("proxy.example:3128", Proxy(ProxyKind.HTTP, "proxy.example", 3128)),
        (' "HTTP://proxy.example/" ', Proxy(ProxyKind.HTTP, "proxy.example", 80)),
        ("socks://[::1]:7890/", Proxy(ProxyKind.SOCKS5, "::1", 7890)),
        ("http://corp%5Cme:p@s/s#@proxy:8", Proxy(ProxyKind.HTTP, "proxy", 8, "corp\\me", "p@s/s#")),
    ],
)
def test_proxy_addresses(text, proxy):
    assert parse_proxy(text, "X") == proxy
    assert "p@s" not in f"{proxy} {proxy!r}"


@pytest.mark.parametrize(
    "text",
    ["socks4://me:secret@a:1", "http://me:secret@", "me:secret@a:99999", "a b:1", "a:0", "a..b:1", "[::1"],
)
def test_a_bad_address_is_named_by_its_source_alone(text):
    with pytest.raises(NetworkError, match=r"PROXY_(INVALID|UNSUPPORTED).*ALL_PROXY") as caught:
        formats.from_environment({"ALL_PROXY": text})
    assert "secret" not in str(caught.value)


def test_https_proxy_wins_and_http_proxy_does_not_count():
    assert formats.from_environment({"HTTPS_PROXY": "a:1", "ALL_PROXY": "socks4://b:2"}).proxy.host == "a"
    assert formats.from_environment({"HTTP_PROXY": "a:1", "HTTPS_PROXY": " "}).proxy is None


@pytest.mark.parametrize(
    ("entries", "host", "bypassed"),
    [
        ("*", "api.siwc.test", True),
        ("siwc.test", "api.siwc.test", True),
        (".SIWC.test", "api.siwc.test", True),
        ("*.siwc.test", "api.siwc.test", True),
        ("api.siwc.test:443", "api.siwc.test", True),
        ("api.siwc.test:80", "api.siwc.test", False),
        ("iwc.test,.,<local>,127.*", "api.siwc.test", False),
        ("<local>", "intranet", True),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.*", "10.1.2.3", True),
        ("[fe80::1]", "fe80::1", True),
        ("fe80::/10", "10.1.2.3", False),
    ],
)
def test_bypass_lists(entries, host, bypassed):
    assert is_bypassed(host, 443, split_bypass(entries)) is bypassed


@given(st.text(), st.text("ab.:/[]@*-%1 =;", max_size=20))
def test_no_text_breaks_a_parser(anything, plausible):
    for text in (anything, plausible):
        assert is_bypassed("a.test", 443, [*split_bypass(text), "a.test"])
        try:
            proxy = formats.from_windows({"ProxyEnable": 1, "ProxyServer": text}).proxy
        except SiwcError as error:
            proxy = error.code
        assert proxy in (None, "PROXY_INVALID", "PROXY_UNSUPPORTED") or 0 < proxy.port < 65536


@pytest.mark.parametrize(
    ("enabled", "server", "proxy"),
    [
        (1, "127.0.0.1:7890", "http://127.0.0.1:7890"),
        (1, "http=a:1;https=b:2;socks=c:3", "http://b:2"),
        (1, "socks=c:3", "socks5://c:3"),
        (1, "http=a:1", "None"),
        (0, "127.0.0.1:7890", "None"),
    ],
)
def test_windows(enabled, server, proxy):
    found = formats.from_windows(
        {"ProxyEnable": enabled, "ProxyServer": server, "ProxyOverride": "127.*;<local>"}
    )
    assert (str(found.proxy), found.bypass, found.pac) == (proxy, ("127.*", "<local>"), False)
    assert formats.from_windows({"AutoConfigURL": "http://wpad.test/proxy.pac"}).pac


@pytest.mark.skipif(sys.platform != "win32", reason="the Windows registry")
async def test_the_registry_is_read(monkeypatch):
    import winreg

    name = rf"Software\siwc-test-{os.getpid()}"
    monkeypatch.setattr(system, "_KEY", name)
    setting = SystemSetting(system.platform_source())
    assert (await setting.current()).proxy is None
    try:
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, name) as key:
            winreg.SetValueEx(key, "ProxyEnable", 0, winreg.REG_DWORD, 1)
            winreg.SetValueEx(key, "ProxyServer", 0, winreg.REG_SZ, "127.0.0.1:7890")
        assert str((await setting.current()).proxy) == "http://127.0.0.1:7890"
    finally:
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, name)


MACOS = """<dictionary> {
  ExceptionsList : <array> {
    0 : *.local
    1 : 169.254/16
  }
  HTTPSEnable : 1
  HTTPSPort : 7890
  HTTPSProxy : 127.0.0.1
  ProxyAutoConfigEnable : 0
  SOCKSEnable : 1
  SOCKSPort : 7891
  SOCKSProxy : 127.0.0.1
  __SCOPED__ : <dictionary> {
    en0 : <dictionary> {
      HTTPSPort : 1
    }
  }
}
"""


def test_macos():
    found = formats.from_macos(MACOS)
    assert (str(found.proxy), found.bypass, found.pac) == (
        "http://127.0.0.1:7890",
        ("*.local", "169.254/16"),
        False,
    )
    assert str(formats.from_macos(MACOS.replace("HTTPSEnable : 1", "HTTPSEnable : 0")).proxy).endswith(
        ":7891"
    )
    assert formats.from_macos(MACOS.replace("ConfigEnable : 0", "ConfigEnable : 1")).pac


async def in_use(provider):
    return await provider._parts.network.route(provider.endpoints.api)


@linux_only
async def test_kdes_setting_is_followed_as_it_changes(far_provider, http_proxy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "KDE")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def configure(*lines):
        text = "\r\n".join(["[Proxy Settings]", *lines, "", "[Other]", "ProxyType=0"])
        (tmp_path / "kioslaverc").write_text(text, encoding="utf-8-sig")

    assert (await in_use(far_provider)).proxy is None
    manual = "ProxyType=1", f"httpsProxy=http://127.0.0.1 {http_proxy.port}"
    configure(*manual)
    assert (await fetch(far_provider)).status_code == 200
    configure(*manual, "NoProxyFor=siwc.test")
    assert (await in_use(far_provider)).reason is Reason.BYPASSED
    configure(*manual, "NoProxyFor=siwc.test", "ReversedException=true")
    assert (await in_use(far_provider)).source == "KDE"
    configure("ProxyType=2")
    with pytest.raises(NetworkError, match=r"PROXY_PAC_UNSUPPORTED.*PAC script"):
        await fetch(far_provider)


@linux_only
@pytest.mark.skipif(not shutil.which("gsettings"), reason="needs gsettings")
async def test_gnomes_setting_is_followed_as_it_changes(far_provider, http_proxy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "ubuntu:GNOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("GSETTINGS_BACKEND", "keyfile")

    def configure(group, **values):
        for key, value in values.items():
            command = [
                "gsettings",
                "set",
                f"org.gnome.system.proxy{group}",
                key.replace("_", "-"),
                str(value),
            ]
            subprocess.run(command, check=True, env=os.environ)

    assert (await in_use(far_provider)).proxy is None
    with SocksProxy() as socks:
        configure(".socks", host="127.0.0.1", port=socks.port)
        configure("", mode="manual")
        await fetch(far_provider)
        assert len(socks.tunnels) == 1
    http_proxy.login = ("me", "it's")
    configure(".http", use_authentication="true", authentication_user="me", authentication_password='"it\'s"')
    configure(".https", host="127.0.0.1", port=http_proxy.port)
    await fetch(far_provider)
    assert len(http_proxy.tunnels) == 1
    configure("", ignore_hosts=["localhost", "*.siwc.test"])
    assert (await in_use(far_provider)).reason is Reason.BYPASSED
    configure("", mode="auto")
    with pytest.raises(NetworkError, match="PROXY_PAC_UNSUPPORTED"):
        await fetch(far_provider)


@linux_only
@pytest.mark.skipif(not shutil.which("gsettings", path=os.defpath), reason="needs the system's gsettings")
async def test_the_systems_gsettings_wins_over_one_earlier_on_path(far_provider, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "GNOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("GSETTINGS_BACKEND", "keyfile")
    for group, key, value in (
        (".https", "host", "127.0.0.1"),
        (".https", "port", "7890"),
        ("", "mode", "manual"),
    ):
        subprocess.run(["gsettings", "set", f"org.gnome.system.proxy{group}", key, value], check=True)
    condas = tmp_path / "gsettings"
    condas.write_text("#!/bin/sh\necho \"org.gnome.system.proxy mode 'none'\"\n")
    condas.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert (await in_use(far_provider)).way == "http://127.0.0.1:7890"


async def test_the_setting_is_read_off_the_loop_and_not_for_each_request():
    readers, now, stamp = [], [0], [0]

    def read():
        readers.append(threading.current_thread())
        return formats.SystemProxy(str(len(readers)))

    setting = SystemSetting(ProxySource(lambda: stamp[0], read), clock=lambda: now[0])
    assert {(await setting.current()).source for _ in range(50)} == {"1"}
    stamp[0] += 1
    assert (await setting.current()).source == "2"

    now[0] += 60
    assert (await setting.current()).source == "2"
    await setting.aclose()
    assert (await setting.current()).source == "3"
    assert threading.current_thread() not in readers


async def test_an_unreadable_setting_is_not_taken_for_no_proxy():
    def read():
        raise PermissionError

    with pytest.raises(NetworkError, match="PROXY_SETTING_UNREADABLE"):
        await SystemSetting(ProxySource(lambda: 0, read)).current()
