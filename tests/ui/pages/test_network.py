from contextlib import aclosing
from datetime import datetime

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QScrollArea

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED
from siwc_desktop.core.network.system import ProxySource, SystemSetting
from siwc_desktop.core.network.system_formats import SystemProxy
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import RouteMode
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.diagnostics.doctor import Check
from siwc_desktop.diagnostics.findings import Verdict
from siwc_desktop.simulator import Fault, Reply, Usage, faults
from tests.support.routing import *  # noqa: F403
from tests.support.routing import change_network, closed_port
from tests.support.waiting import until
from tests.support.window import choose_path, click, dialog, find, open_window, sees, text_of, type_into
from tests.support.wine import not_under_wine


def open_page(provider):
    return open_window(provider, "network", size=(800, 560), environ={})


def saved(provider):
    return provider.read_settings().network


async def test_a_pasted_address_is_tried_then_saved_from_the_keyboard(far_provider, proxy):
    proxy.login = ("me", "pw")
    async with open_page(far_provider) as window:
        await click(window, "HTTP")
        host = find(window, "Proxy host")
        type_into(host, proxy.url.replace("//", "//me:pw@"))
        assert (host.text(), find(window, "Proxy port").text()) == ("127.0.0.1", str(proxy.port))
        QTest.keyClick(host, Qt.Key.Key_Return)
        await until(lambda: saved(far_provider).route == proxy.scheme)
        await sees(window, f"Through {proxy.url}")

        password = find(window, "Proxy password")
        assert (password.text(), password.placeholderText()) == ("", "Saved")
        stamp = far_provider.read_settings().network.password_stamp
        assert await far_provider._parts.vault.proxy_password(stamp) == "pw"
        assert find(window, "Test and save") is None
        area = window.page.findChild(QScrollArea)
        assert area.widget().width() <= area.viewport().width()


async def test_a_route_that_fails_is_saved_only_on_request(far_provider):
    async with open_page(far_provider) as window:
        await click(window, "SOCKS5")
        assert "Enter a port" not in text_of(window)
        await click(window, "Test and save")
        await sees(window, "Enter a port")
        type_into(find(window, "Proxy host"), f"127.0.0.1:{closed_port()}")
        await click(window, "Test and save")
        await sees(window, "PROXY_UNREACHABLE")
        assert saved(far_provider).route is RouteMode.SYSTEM
        await click(window, "Save anyway")
        await until(lambda: saved(far_provider).route is RouteMode.SOCKS5)


async def test_an_edit_stops_the_trial_of_what_was_there_before(provider, simulator):
    simulator.fail("models", Fault(hang=True))
    async with open_page(provider) as window:
        await click(window, "Direct")
        await click(window, "Test and save")
        (record,) = await until(lambda: simulator.requests("models"))
        await click(window, "HTTP")
        await until(lambda: record.disconnected)
        assert saved(provider).route is RouteMode.SYSTEM


@not_under_wine("Wine accepts a certificate whose issuer it does not know")
async def test_a_ca_file_mends_a_certificate_error(far_provider, http_proxy, authority, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", http_proxy.url)
    await change_network(far_provider, ca_file="")
    async with open_page(far_provider) as window:
        await sees(window, "from HTTPS_PROXY")
        await click(window, "Test")
        await sees(window, "CERTIFICATE_UNTRUSTED")
        await click(window, "Choose…")
        await choose_path(window, authority.path)
        await click(window, "Test and save")
        await until(lambda: saved(far_provider).ca_file == str(authority.path))


async def test_a_pac_script_is_named_and_leads_to_the_fields(far_provider):
    far_provider._parts.network.router.system = SystemSetting(
        ProxySource(lambda: 0, lambda: SystemProxy("Windows", pac=True))
    )
    async with open_page(far_provider) as window:
        await sees(window, "PAC script")
        await click(window, "Enter a proxy")
        assert window.focusWidget() is find(window, "Proxy host")


async def test_another_process_is_followed_but_never_over_an_edit(provider):
    async with open_page(provider) as window:
        form = window.page.form
        await change_network(provider, route=RouteMode.DIRECT)
        await until(lambda: form.draft().route is RouteMode.DIRECT)
        await click(window, "HTTP")
        await change_network(provider, route=RouteMode.SYSTEM)
        await until(lambda: form.saved.route is RouteMode.SYSTEM)
        assert form.draft().route is RouteMode.HTTP

        window.go("policy")
        await click(await dialog(window), "Discard")
        await until(lambda: window.page.name == "policy")
        assert form.draft().route is RouteMode.SYSTEM


async def test_one_click_checks_everything_and_the_report_can_be_copied(signed_in, simulator):
    simulator.fail("discovery", faults.cloudflare(403), times=None)
    async with open_page(signed_in) as window:
        await click(window, "Run checks")
        await click(window, "Copy report")
        assert window.page.doctor.rows[Check.ACCOUNT].finding.verdict is Verdict.PASSED
        assert "Cloudflare stopped" in text_of(window)
        assert "Needs attention: Sign-in host, DSH version." in text_of(window)
        report = QGuiApplication.clipboard().text()
        assert "CLOUDFLARE_CHALLENGE, HTTP 403" in report
        assert "example.com" not in report


async def test_the_checks_can_be_stopped(provider, simulator):
    simulator.fail("models", Fault(hang=True))
    async with open_page(provider) as window:
        await click(window, "Run checks")
        await until(lambda: simulator.requests("models"))
        viewport = window.page.findChild(QScrollArea).viewport()
        await until(lambda: window.page.doctor.mapTo(viewport, QPoint()).y() == 2)  # Scrolled to the top.
        await click(window, "Stop")
        await sees(window, "The checks were stopped.")
        assert "Checking…" not in text_of(window)


@pytest.mark.parametrize(("answer", "requests"), [("Cancel", 0), ("Send 2 requests", 2)])
async def test_a_live_check_asks_first(signed_in, simulator, answer, requests):
    async with open_page(signed_in) as window:
        await click(window, "Summary check")
        question = await dialog(window)
        assert "2 small requests" in text_of(question)
        await click(question, answer)
        await until(lambda: not find(window, "Stop"))
        assert len(simulator.requests("responses")) == requests
        assert ("from the checkpoint alone" in text_of(window)) is bool(requests)


async def test_the_transports_are_compared_and_one_click_switches(signed_in, simulator):
    simulator.respond_with(lambda record: Reply("7", usage=Usage(2000, 1, 1800 if record.message else 0)))
    async with open_page(signed_in) as window:
        await click(window, "Compare…")
        await click(await dialog(window), "Cancel")
        assert simulator.requests("responses") == []
        await click(window, "Compare…")
        await click(await dialog(window), "Send 10 requests")
        await sees(window, "WebSocket did better")
        assert {"0 of 4", "4 of 4", "90%"} <= set(text_of(window).splitlines())
        await click(window, "Use WebSocket")
        await sees(window, "It is the one in use.")
        assert (saved(signed_in).transport, find(window, "Use WebSocket")) == ("websocket", None)
        assert "unsaved changes" not in text_of(window)

        simulator.fail("socket", Fault(426))
        await click(window, "Compare…")
        await click(await dialog(window), "Send 10 requests")
        await sees(window, "did not take the request over WebSocket")
        assert "did better" not in text_of(window)


async def test_tab_visits_the_controls_from_top_to_bottom(signed_in):
    await signed_in._parts.catalogs.get()
    async with open_page(signed_in) as window:
        await click(window, "HTTP")
        find(window, "Test").setFocus()
        visited = []
        for _ in range(14):
            QTest.keyClick(window.focusWidget(), Qt.Key.Key_Tab)
            visited.append(window.focusWidget().accessibleName() or window.focusWidget().text())
        assert visited[0] in ("System", "HTTP")
        assert visited[1:] == [
            *("Proxy host", "Proxy port", "Proxy user name", "Proxy password", "Choose…"),
            *("Transport", "Compare…"),
            *("Run checks", "Model for the live checks", "Full check", "Summary check"),
            *("Revert", "Test and save"),
        ]


async def test_live_checks_wait_for_a_sign_in(provider):
    async with open_page(provider) as window:
        assert not find(window, "Full check").isEnabled()
        assert "No ChatGPT account is signed in" in text_of(window)


@pytest.mark.skipif(not FILE_STORE_OFFERED, reason="it deletes the key file")
async def test_a_lost_proxy_password_leads_to_its_field(far_provider, http_proxy):
    await far_provider._parts.vault.set_proxy_password("pw", "stamp")
    address = {"proxy_host": "127.0.0.1", "proxy_port": http_proxy.port, "proxy_user": "me"}
    await change_network(far_provider, route=RouteMode.HTTP, password_stamp="stamp", **address)
    for key in far_provider.home.root.rglob("*.key"):
        key.unlink()
    later = Provider(far_provider.home, endpoints=far_provider.endpoints)
    async with aclosing(later), open_page(later) as window:
        await click(window, "Test")
        await click(window, "Enter the password")
        assert window.focusWidget() is find(window, "Proxy password")


async def test_results_are_dated_and_none_stays_green_through_a_later_outage(signed_in):
    def request(stage, at):
        waiting = LiveRequest(1, "model", Purpose.CHAT, stage, at, at, last_failure=Code.PROXY_UNREACHABLE)
        live.write(Process(1, "a", 1, at, __version__, Host("web"), (waiting,)))

    now, live = signed_in.clock(), LiveFile(signed_in.home.running_folder)
    signed_in._parts.clock = lambda: now
    dated = f"Checked at {datetime.fromtimestamp(now):%Y-%m-%d %H:%M}."
    async with open_page(signed_in) as window:
        await click(window, "Test")
        await sees(window, "The simulator answers")
        await click(window, "Run checks")
        await sees(window, "Copy report")
        assert text_of(window).count(dated) == 2
        try:
            request(Stage.WAITING_FOR_NETWORK, now - 5)
            await sees(window, "DSH is waiting for the network\nThe proxy does not answer.")
            assert text_of(window).count(dated) == 2  # They are newer than the failure.
            request(Stage.WAITING_FOR_NETWORK, now + 1)
            await sees(window, "Not checked since the connection failed")
            assert not any(old in text_of(window) for old in (dated, "The simulator answers", "Sign-in host"))
            request(Stage.STREAMING, now + 2)
            await until(lambda: "waiting for the network" not in text_of(window))
        finally:
            live.remove()
        await click(window, "Run checks")
        await sees(window, "Sign-in host")
