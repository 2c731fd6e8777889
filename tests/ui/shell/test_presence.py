"""The sidebar's badges, the tray icon and notifications."""

import asyncio
import itertools
import json
import sys
import threading
import time
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCloseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from siwc_desktop.base import files
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.core.responses.request.conversation import Message, Request, TextBlock
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.ledger import Ledger
from siwc_desktop.core.usage.live import Host
from siwc_desktop.core.usage.notices import NoticeKind, save_event
from siwc_desktop.core.usage.writer import append
from siwc_desktop.simulator import Failed, Gate, Pause, Reply, approve, faults
from siwc_desktop.ui.shell import presence as module
from siwc_desktop.ui.shell import tray
from siwc_desktop.ui.shell.presence import Presence
from tests.support.accounts import sign_in
from tests.support.notifications import notification_service, private_bus
from tests.support.tasks import store_tasks, task
from tests.support.waiting import until
from tests.support.window import click, dialog, find, go, open_window, pick, sees, settle

# The offscreen platform says this of every tray icon.
pytestmark = pytest.mark.qt_log_ignore("systemTrayWindowChanged", extend=True)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="D-Bus is Linux's")


@pytest.fixture(autouse=True)
def _quick_ticks(monkeypatch):
    monkeypatch.setattr(module, "_TICK_SECONDS", 0.02)


@pytest.fixture
def desktop(monkeypatch):
    """Qt's offscreen platform has no tray, so `desktop["tray"]` answers for it."""
    state = {"tray": True}
    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", lambda: state["tray"])
    return state


@asynccontextmanager
async def running(provider, page="timing", environ=None):
    await provider.acknowledge_plan_notice()
    async with open_window(provider, page, environ=environ or {"PATH": ""}) as window:
        await window.warmed.wait()
        window.presence = Presence(window)
        window.run(window.presence.run())
        await settle()
        yield window


async def ask(provider, purpose=None):
    model = (await provider.catalog()).models[0].slug
    async for _ in provider.stream(Request(model, [Message("user", [TextBlock("canary")])], purpose=purpose)):
        pass


async def reach_the_limit(provider, simulator):
    simulator.fail("responses", faults.usage_limit())
    with pytest.raises(SiwcError, match="USAGE_LIMIT_REACHED"):
        await ask(provider)


async def end_sign_in(provider):
    await provider._parts.accounts.update(lambda stored: stored.with_grant_ended(stored.active_id))


def badges(window):
    return [item.accessibleName() for item in window.sidebar.items.values() if item.badge]


def entries(window):
    return {action.text(): action for action in window.presence.tray.menu.actions() if action.text()}


def press_close_button(window):
    QApplication.sendEvent(window.windowHandle(), QCloseEvent())


async def test_badges_follow_the_account_and_the_settings(signed_in, simulator):
    async with running(signed_in) as window:
        unconnected = "Harness: DSH is not connected yet"
        await until(lambda: badges(window) == [unconnected])
        plain = window.sidebar.items["account"].grab().toImage()
        await reach_the_limit(signed_in, simulator)
        await until(lambda: badges(window) == ["Account: Usage limit reached", unconnected])
        assert window.sidebar.items["account"].grab().toImage() != plain
        await end_sign_in(signed_in)
        await window.change_language("en")
        await until(lambda: badges(window) == ["Account: Sign-in ended", unconnected])
        signed_in.home.settings_file.write_bytes(b"{")
        await until(lambda: "Request policy: The settings file is invalid" in badges(window))


async def test_badges_read_dsh_once_and_follow_what_the_pages_read(signed_in, dsh_home, monkeypatch):
    await asyncio.to_thread(dsh_home.install, signed_in.home, "sdk")
    async with running(signed_in, environ=dsh_home.env) as window:
        harness, ticks = window.context.harness, []
        first = await until(lambda: harness.last_status)
        monkeypatch.setattr(window, "set_has_tray", ticks.append)
        await until(lambda: len(ticks) > 5)
        assert harness.last_status is first
        assert harness.idle
        assert badges(window) == []

        (dsh_home.path / "profiles" / "sdk" / "package.json").write_text("{")
        await go(window, "harness")
        await until(lambda: badges(window) == ["Harness: A profile needs attention"])


async def test_the_switches_are_saved_and_take_effect(provider, desktop):
    def saved():
        stored = (
            json.loads(provider.home.settings_file.read_bytes())
            if provider.home.settings_file.exists()
            else {}
        )
        return {key: stored[key] for key in ("tray", "notifications") if key in stored}

    async with running(provider) as window:
        assert window.presence.tray is None
        await pick(window, "Main menu", "Preferences…")
        switches = await dialog(window)
        for expected in ({"tray": True, "notifications": False}, {"tray": False, "notifications": True}):
            await click(switches, "Tray icon")
            await click(switches, "Notifications")
            await until(lambda expected=expected: saved() == expected)
            await until(lambda expected=expected: bool(window.presence.tray) == expected["tray"])

        provider.home.settings_file.write_bytes(b"{")
        await click(switches, "Tray icon")
        await sees(switches, "cannot be understood")
        assert not find(switches, "Tray icon").isChecked()


async def test_closing_hides_in_the_tray_and_quitting_quits(provider, desktop):
    async def quits():
        await until(window.closed.is_set)
        window.closed.clear()

    await provider.set_tray(True)
    async with running(provider) as window:
        await until(window.isActiveWindow)
        QTest.keyClick(window, Qt.Key.Key_Q, Qt.KeyboardModifier.ControlModifier)
        await quits()
        QTest.keyClick(window, Qt.Key.Key_W, Qt.KeyboardModifier.ControlModifier)
        await until(window.isHidden)
        entries(window)["Open SIWC Desktop"].trigger()
        assert window.isVisible()
        press_close_button(window)
        await until(window.isHidden)
        assert not window.closed.is_set()
        entries(window)["Quit"].trigger()
        await quits()
        QApplication.sendEvent(QApplication.instance(), QEvent(QEvent.Type.Quit))  # As macOS's Dock does.
        await quits()


async def test_without_its_tray_the_window_waits_in_the_task_bar_and_closing_then_quits(provider, desktop):
    await provider.set_tray(True)
    async with running(provider) as window:
        press_close_button(window)
        await until(window.isHidden)
        for has_tray in (False, True, False):
            desktop["tray"] = has_tray
            await until(window.isHidden if has_tray else window.isVisible)
        assert window.isMinimized()
        window.showNormal()
        await until(lambda: not window.in_tray)
        await pick(window, "Main menu", "Preferences…")
        await sees(await dialog(window), "This desktop has no tray now")
        await click(await dialog(window), "Close")
        press_close_button(window)
        await until(window.closed.is_set)


async def test_the_tray_chooses_the_account_for_new_sessions_and_stops_nothing(signed_in, simulator, desktop):
    await sign_in(signed_in, partial(approve, account="pro"), new=True)
    first, second = signed_in.read_accounts().accounts
    await signed_in.select_account(first.id)
    await signed_in.label_account(first.id, "R&D")
    await signed_in.set_tray(True)
    async with running(signed_in) as window:
        assert window.presence.tray.icon.toolTip() == "SIWC Desktop: Signed in with ChatGPT"
        press_close_button(window)
        await until(window.isHidden)
        entries(window)[second.label].trigger()
        await until(lambda: entries(window)[second.label].isChecked())
        assert signed_in.read_accounts().active_id == second.id
        assert window.isHidden()

        simulator.script(Reply(Pause(until=(gate := Gate())), "Done."))
        reply = asyncio.ensure_future(ask(signed_in))
        await until(gate.reached.is_set)
        window.presence.tray.menu.aboutToShow.emit()
        assert "1 request is running" in entries(window)
        assert list(entries(window))[-5:-2] == ["Account for new sessions", "R&&D", second.label]
        entries(window)["R&&D"].trigger()
        await until(lambda: entries(window)["R&&D"].isChecked())
        gate.release()
        await reply
        assert (window.isHidden(), len(simulator.requests("responses"))) == (True, 1)

        await signed_in.select_account(second.id)
        await end_sign_in(signed_in)
        await until(lambda: f"{second.label} · Sign-in ended" in entries(window))
        assert window.presence.tray.icon.toolTip() == "SIWC Desktop: Sign-in ended"


async def test_the_tray_has_the_five_hours_of_the_active_account_read_on_a_thread(
    signed_in, desktop, monkeypatch
):
    def used(account, hours_ago, model="gpt-5.5"):
        at = signed_in.clock() - hours_ago * 3600
        entry = Entry(at, account.id, model, "web", Purpose.CHAT, "OK", 1, 100_000, 80_000, 2000)
        append(signed_in.home.usage_file, [entry])

    def usage():
        return [text for text in entries(window) if text.startswith("Last 5 hours")]

    first, second = signed_in.read_accounts().active, await sign_in(signed_in, new=True)
    threads, read = set(), Ledger.five_hours
    monkeypatch.setattr(
        Ledger, "five_hours", lambda *given: threads.add(threading.get_ident()) or read(*given)
    )
    await signed_in.set_tray(True)
    async with running(signed_in) as window:
        await until(lambda: usage() == ["Last 5 hours: no requests"])
        used(first, 6)
        used(second, 1, "of-no-known-rate")
        used(first, 1)
        await until(lambda: usage() == ["Last 5 hours: 22K uncached tokens, about 5 credits"])
        await signed_in.select_account(second.id)
        await until(lambda: usage() == ["Last 5 hours: 22K uncached tokens"])
        assert next(iter(entries(window))) == f"Signed in with ChatGPT · {second.label}"
        signed_in._parts.clock = lambda: time.time() + 5 * 3600
        await until(lambda: usage() == ["Last 5 hours: no requests"])
        await signed_in.set_usage_recording(False)
        await until(lambda: usage() == [])
    assert threading.get_ident() not in threads


async def test_tasks_that_need_attention_are_in_the_tray_and_open_in_activity(signed_in, desktop):
    signed_in.announce_host(Host("web"))
    live = {"owner": signed_in.process.id}
    await signed_in.set_tray(True)
    async with running(signed_in) as window:
        press_close_button(window)
        await until(window.isHidden)
        calm = window.presence.tray.icon.icon().pixmap(64).toImage()
        tasks = [
            task("asks", "needs-you", title="<b>Q&A</b>", ago=900, **live),
            task("paused", "paused", code=Code.USAGE_LIMIT_REACHED),
            task("failed", "stopped", code=Code.TIMEOUT, title="Long\t" * 40, ago=300),
            task("old", "stopped", code=Code.TIMEOUT, ago=200_000),
            task("stopped by the user", "stopped"),
            task("runs", "running", **live),
            task("done"),
        ]
        store_tasks(signed_in.home, *tasks)
        await until(lambda: "Activity: 3 tasks need attention" in badges(window))
        listed = [text for text in entries(window) if " · " in text]
        assert listed == ["Needs you · <b>Q&&A</b>", "Paused · paused", f"Stopped · {'Long ' * 9}Lon…"]
        icon = window.presence.tray.icon
        assert icon.toolTip() == "SIWC Desktop: Signed in with ChatGPT · 3 tasks need attention"
        assert icon.icon().pixmap(64).toImage() != calm

        entries(window)[listed[2]].trigger()
        await sees(window, explain(Code.TIMEOUT).next_step)
        assert window.page.name == "activity"

        more = [task(f"more {number}", "paused", code=Code.SIGNED_OUT) for number in range(4)]
        store_tasks(signed_in.home, *more)
        await until(lambda: "2 more tasks" in entries(window))
        await signed_in.tasks.dismiss([*tasks, *more])
        store_tasks(signed_in.home, task("asks", ago=0))
        await until(lambda: not any(each.startswith("Activity") for each in badges(window)))


@linux_only
@pytest.mark.parametrize(
    ("kind", "choice", "title"),
    [
        (NoticeKind.TASK_STOPPED, "notify_stopped", "A task has stopped"),
        (NoticeKind.TASK_NEEDS_YOU, "notify_needs_you", "A task needs you"),
        (NoticeKind.TASK_FINISHED, "notify_finished", "A task is done"),
    ],
)
async def test_a_task_is_notified_by_its_own_choice(signed_in, monkeypatch, kind, choice, title):
    def happens(each):
        save_event(signed_in.home.accounts_folder, each, next(times), Code.PROXY_UNREACHABLE)

    times = itertools.count()
    kinds = (NoticeKind.TASK_STOPPED, NoticeKind.TASK_NEEDS_YOU, NoticeKind.TASK_FINISHED)
    store_tasks(signed_in.home, task("canary", "stopped", code=Code.PROXY_UNREACHABLE, folder="/canary"))
    await signed_in.set_notifying(**{choice: False})
    async with notification_service(monkeypatch) as service, running(signed_in) as window:
        for each in kinds:
            happens(each)
        await until(lambda: len(service.shown) == 2)
        await signed_in.set_notifying(**{choice: True})
        happens(kind)
        await until(lambda: service.shown[-1].title == title)
        assert [each.title == title for each in service.shown] == [False, False, True]
        assert not any(private in str(service.shown) for private in ("@", "canary", "failed with"))
        await service.click(2)
        await until(lambda: window.page.name == "activity")


@linux_only
async def test_each_event_is_notified_once_and_a_click_opens_its_page(signed_in, simulator, monkeypatch):
    await reach_the_limit(signed_in, simulator)  # Before the app starts, so it is old news.
    async with notification_service(monkeypatch) as service, running(signed_in) as window:
        await ask(signed_in)
        window.notice_changes()
        for _ in range(2):
            await reach_the_limit(signed_in, simulator)
            window.notice_changes()
        await until(lambda: service.shown)
        signed_in._parts.tracker.serve(Host("canary-profile"))
        simulator.script(Reply(Failed("context_length_exceeded")))
        with pytest.raises(SiwcError):
            await ask(signed_in, Purpose.COMPACTION)
        signed_in._parts.tracker.summary_failed(None, "canary-model", Code.CONTEXT_WINDOW_EXCEEDED)
        await until(lambda: service.shown[-1].title == "Compaction failed")
        await end_sign_in(signed_in)
        await until(lambda: service.shown[-1].title == "The sign-in has ended")
        assert [each.title for each in service.shown[:-1]] == ["Usage limit reached", "Compaction failed"]
        assert not any(private in str(service.shown) for private in ("@", "canary"))
        await service.click(2)
        await until(lambda: window.page.name == "account")


@linux_only
async def test_nothing_is_notified_while_the_switch_is_off(signed_in, simulator, monkeypatch):
    await signed_in.set_notifications(False)
    async with notification_service(monkeypatch) as service, running(signed_in) as window:
        save_event(signed_in.home.accounts_folder, NoticeKind.TASK_NEEDS_YOU, 1)
        await reach_the_limit(signed_in, simulator)
        await until(lambda: "Account: Usage limit reached" in badges(window))
        await signed_in.set_notifications(True)
        await end_sign_in(signed_in)
        await until(lambda: service.shown)
        assert [each.title for each in service.shown] == ["The sign-in has ended"]


@linux_only
async def test_a_desktop_without_notifications_is_no_error(qapp, monkeypatch):
    from siwc_desktop.ui.shell.freedesktop import notify

    async with private_bus(monkeypatch):
        assert not await notify("No", "service")
    assert not await notify("No", "bus")
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
    assert not await notify("No", "address")


async def test_on_windows_and_macos_a_notification_brings_its_own_icon(qapp, monkeypatch):
    shown = []
    monkeypatch.setattr(QSystemTrayIcon, "showMessage", lambda *arguments: shown.append(arguments))
    clicked = asyncio.ensure_future(tray.notify(None, "Title", "Text"))
    [(icon, title, text, _)] = await until(lambda: shown)
    assert (icon.isVisible(), title, text) == (True, "Title", "Text")
    icon.messageClicked.emit()
    assert await clicked
    assert not icon.isVisible()


async def test_no_poll_sleeps_on_a_file_that_windows_refuses(signed_in, monkeypatch):
    refused, sleeps, really_open = [], [], Path.open

    def refuse(path, *arguments, **options):
        if path.name != "accounts.json" or threading.current_thread() is not threading.main_thread():
            return really_open(path, *arguments, **options)
        refused.append(path)
        raise PermissionError

    async with running(signed_in, "policy") as window:
        await until(lambda: window.context.harness.last_status and window.context.harness.idle)
        await settle()
        with monkeypatch.context() as windows:
            windows.setattr(files, "sys", SimpleNamespace(platform="win32"))
            windows.setattr(files, "time", SimpleNamespace(sleep=sleeps.append))
            windows.setattr(Path, "open", refuse)
            await until(lambda: len(refused) >= 10)
    assert sleeps == []


@linux_only
async def test_a_key_that_loaded_is_read_again_only_once_a_dsh_has_started(signed_in, monkeypatch):
    monkeypatch.setattr(module, "_PROBE_TICKS", 1)
    (key,) = (signed_in.home.accounts_folder / "keys").iterdir()
    probes, probe, looks, look = [], signed_in.probe_secret_store, [], signed_in.running

    async def counted_probe():
        await probe()
        probes.append(1)

    monkeypatch.setattr(signed_in, "probe_secret_store", counted_probe)
    monkeypatch.setattr(signed_in, "running", lambda: looks.append(1) or look())
    async with running(signed_in) as window:
        await until(lambda: probes and len(looks) > 3)
        assert len(probes) == 1
        moved = key.rename(key.with_name("elsewhere"))
        signed_in.announce_host(Host("web"))
        await until(lambda: "Account: Sign-in ended" in badges(window))
        moved.rename(key)
        await until(lambda: "Account: Sign-in ended" not in badges(window))
