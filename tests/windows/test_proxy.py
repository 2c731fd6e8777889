"""The system proxy, in a registry key of the test's own."""

import os
import winreg

import pytest

from siwc_desktop.base.errors import NetworkError
from siwc_desktop.core.network import routes, system
from tests.support.proxies import HOST
from tests.support.routing import *  # noqa: F403 (fixtures)
from tests.support.routing import fetch


@pytest.fixture
def internet_settings(dns, monkeypatch):
    name = rf"Software\siwc-test-{os.getpid()}"
    monkeypatch.setattr(system, "_KEY", name)
    monkeypatch.setattr(routes, "platform_source", system.platform_source)
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, name) as key:
        yield key
    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, name)


async def test_requests_follow_the_setting_as_it_changes(
    internet_settings, far_provider, far_service, http_proxy
):
    with pytest.raises(NetworkError, match="DNS_"):
        await fetch(far_provider)
    winreg.SetValueEx(internet_settings, "ProxyServer", 0, winreg.REG_SZ, f"127.0.0.1:{http_proxy.port}")
    winreg.SetValueEx(internet_settings, "ProxyEnable", 0, winreg.REG_DWORD, 1)
    assert (await fetch(far_provider)).status_code == 200
    assert http_proxy.tunnels == [(HOST, far_service.port)]
    winreg.SetValueEx(internet_settings, "ProxyOverride", 0, winreg.REG_SZ, f"<local>;{HOST}")
    with pytest.raises(NetworkError, match="DNS_"):
        await fetch(far_provider)
