"""Starting hidden, and the switch that does so at login."""

import sys
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from siwc_desktop.base.autostart import Autostart
from siwc_desktop.base.places import Reader, use_reader
from siwc_desktop.core.provider import Provider
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.shell import presence
from siwc_desktop.ui.shell import window as window_module
from siwc_desktop.ui.shell.window import Window
from tests.support.autostart import *  # noqa: F403 (fixtures)
from tests.support.waiting import until
from tests.support.window import click, dialog, find, open_window, pick, sees

pytestmark = pytest.mark.qt_log_ignore("systemTrayWindowChanged", extend=True)
in_files = pytest.mark.skipif(sys.platform == "win32", reason="it would write to the user's registry")


@pytest.fixture
def desktop(monkeypatch):
    state = {"tray": False, "looks": 0}

    def has_tray():
        state["looks"] += 1
        return state["tray"]

    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", has_tray)
    monkeypatch.setattr(presence, "_TICK_SECONDS", 0.02)
    return state


@asynccontextmanager
async def started_hidden(provider, page):
    window = Window(Context(provider, {"PATH": ""}), page, in_tray=True)
    try:
        await window.warmed.wait()
        window.presence = presence.Presence(window)
        window.run(window.presence.run())
        yield window
    finally:
        await window.aclose()
        await window.context.harness.aclose()
        use_reader(Reader.OTHER)
        window.deleteLater()


@pytest.mark.parametrize(("page", "text"), [("account", "Manage usage"), ("network", "Run checks")])
async def test_a_hidden_start_shows_nothing_but_an_icon_in_a_late_tray(signed_in, desktop, page, text):
    async with started_hidden(signed_in, page) as window:
        await until(lambda: desktop["looks"] > 2)
        desktop["tray"] = True
        tray = await until(lambda: window.presence.tray)
        assert [each for each in QApplication.topLevelWidgets() if each.isVisible()] == []
        tray.icon.activated.emit(QSystemTrayIcon.ActivationReason.Trigger)
        await sees(window, text)
        await until(lambda: not window.presence.tray)  # The setting is off.


async def test_with_no_tray_it_waits_in_the_task_bar_until_one_comes(provider, desktop, monkeypatch):
    monkeypatch.setattr(window_module, "_TRAY_WAIT_SECONDS", 0)
    async with started_hidden(provider, "account") as window:
        await until(lambda: window.isVisible() and window.isMinimized())
        desktop["tray"] = True
        await until(window.isHidden)
        desktop["tray"] = False
        await until(window.isVisible)
        window.showNormal()
        await sees(window, "Continue with ChatGPT")


async def preferences(window):
    await pick(window, "Main menu", "Preferences…")
    return await dialog(window)


@in_files
async def test_the_switch_shows_and_changes_what_the_system_has(provider, login_entries):
    real = Provider(provider.home._replace(sandbox_url=None), endpoints=provider.endpoints)
    entry = Autostart(real.home.root)
    async with aclosing(real), open_window(real, "timing", environ={"PATH": ""}) as window:
        await click(switches := await preferences(window), "Start at login")
        await until(lambda: entry.is_on() and real.read_settings().tray)
        await click(switches, "Close")

        switches = await preferences(window)
        await until(find(switches, "Start at login").isChecked)
        await click(switches, "Start at login")
        await until(lambda: login_entries() == [])

        Path(entry.location).mkdir()
        await click(switches, "Start at login")
        await sees(switches, "Cannot write")
        assert not find(switches, "Start at login").isChecked()


async def test_a_sandbox_cannot_start_at_login(provider):
    async with open_window(provider, "timing", environ={"PATH": ""}) as window:
        await sees(switches := await preferences(window), "Not available in the demo or a sandbox.")
        assert not find(switches, "Start at login").isEnabled()


async def test_each_notification_about_tasks_is_a_choice_under_the_switch_for_all(provider):
    def saved():
        settings = provider.read_settings()
        return [settings.notify_stopped, settings.notify_needs_you, settings.notify_finished]

    titles = ("Notify when a task stops", "Notify when a task needs you", "Notify when a long task finishes")
    async with open_window(provider, "timing", environ={"PATH": ""}) as window:
        switches = await preferences(window)
        for count, title in enumerate(titles, 1):
            await click(switches, title)
            await until(lambda count=count: saved() == [False] * count + [True] * (3 - count))
        await click(switches, "Notifications")
        assert not any(find(switches, title).isEnabled() for title in titles)
