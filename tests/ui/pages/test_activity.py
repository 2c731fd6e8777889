import asyncio
import csv
import threading
from datetime import date

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.ledger import Ledger
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.periods import DAY, HOUR, Period, midnight
from siwc_desktop.core.usage.writer import append
from siwc_desktop.dsh.restarts import Restart, app_stamp
from siwc_desktop.simulator import Gate, Pause, Reply
from siwc_desktop.ui.pages.activity import page as module
from siwc_desktop.ui.pages.activity.chart import grid_step
from siwc_desktop.ui.pages.activity.words import compact, stopwatch
from tests.support.hosts import MODEL, SdkHost, change_installed_contract
from tests.support.waiting import until
from tests.support.window import (
    choose_path,
    click,
    dialog,
    find,
    go,
    open_window,
    pick,
    sees,
    settle,
    text_of,
)

#: A Wednesday, at noon.
NOW = midnight(date(2026, 3, 18)) + 12 * HOUR


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(module, "_LIVE_SECONDS", 0.02)
    monkeypatch.setattr(module, "_LEDGER_SECONDS", 0.02)


@pytest.fixture
async def page(provider):
    provider._parts.clock = lambda: NOW
    async with open_window(provider, "activity", size=(800, 560), environ={"PATH": ""}) as window:
        await sees(window, "Waiting for the first request")
        yield window.page


def used(ago, tokens, model="orion", purpose=Purpose.CHAT, **fields):
    return Entry(NOW - ago, "", model, "web", purpose, input_tokens=tokens, **fields)


async def record(page, *entries):
    before = page.overview
    await asyncio.to_thread(append, page.provider.home.usage_file, entries)
    await until(lambda: page.overview != before)
    await settle()


async def test_a_hanging_request_of_the_real_dsh_shows_until_its_bridge_is_killed(
    signed_in, simulator, dsh_home
):
    await signed_in.acknowledge_plan_notice()
    await asyncio.to_thread(dsh_home.install, signed_in.home, "sdk")
    simulator.script(Reply(Pause(until=(gate := Gate())), "Never sent."))
    host = SdkHost(dsh_home)
    async with open_window(signed_in, "activity", environ=dsh_home.env) as window:
        await sees(window, "No connected DSH is running")
        await asyncio.to_thread(host.__enter__)
        try:
            turn = asyncio.ensure_future(asyncio.to_thread(lambda: host.session().run("Hello")))
            await until(gate.reached.is_set, 90)
            row = await until(lambda: find(window.page.now, "sdk"))
            for text in (f"{MODEL} · Chat", "Running", "DSH 0.2.1", "Receiving the reply"):
                await sees(row, text)
            await sees(await go(window, "harness"), "\nRunning")

            now = (await go(window, "activity")).now
            [killed] = now.processes.rows
            host.bridge().kill()
            await until(lambda: killed not in now.processes.rows)
            assert (await turn).text  # DSH starts a new bridge, and tries again.
            await until(lambda: window.page.report.isVisible())

            await asyncio.to_thread(change_installed_contract, dsh_home, note="changed")
            for name in ("harness", "activity"):
                await sees(await go(window, name), "The plugin changed after this DSH started.")
                assert "Needs a restart" in text_of(window.page)
        finally:
            gate.release()
            await asyncio.to_thread(host.__exit__)
        await sees(window, "No connected DSH is running")


async def test_waits_retries_and_a_needed_restart_are_shown_and_the_age_ticks(page):
    def request(number, stage, **fields):
        return LiveRequest(number, "<b>orion", Purpose.CHAT, stage, NOW - 75, NOW, **fields)

    retry = request(2, Stage.WAITING_TO_RETRY, last_failure=Code.SERVICE_UNAVAILABLE, retry_at=NOW + 8)
    requests = (request(1, Stage.WAITING_FOR_NETWORK), retry)
    file = LiveFile(page.provider.home.running_folder)
    try:
        file.write(
            Process(
                1, "a", 1, NOW, "0.0.1", Host("web", "0.2.1", loaded={Restart.APP: app_stamp()}), requests
            )
        )
        await sees(page, "Needs a restart")
        shown = text_of(page.now)
        assert {"<b>orion · Chat", "Waiting for the network", "1:15"} <= set(shown.splitlines())
        assert "overloaded or has a fault. Next attempt in about 8 s." in shown
        page.provider._parts.clock = lambda: NOW + 2
        await sees(page, "1:17")

        many = tuple(request(number, Stage.STREAMING) for number in range(50))
        file.write(Process(1, "a", 1, NOW, __version__, Host("web", "0.2.1"), many))
        await sees(page, "38 more requests")
        assert "restart" not in text_of(page.now)
    finally:
        file.remove()


async def test_the_ledger_is_read_off_the_thread_and_nothing_is_read_out_of_view(page, monkeypatch):
    provider, window, threads, looks = page.provider, page.window(), [], []
    overview = Ledger.overview
    monkeypatch.setattr(
        Ledger, "overview", lambda ledger: threads.append(threading.current_thread()) or overview(ledger)
    )
    await record(page, used(0, 5))
    assert threads
    assert threading.main_thread() not in threads

    monkeypatch.setattr(provider, "running", lambda: looks.append("live") or [])
    monkeypatch.setattr(Ledger, "stamp", lambda _: looks.append("ledger"))
    for leave, come_back in (
        (window.showMinimized, window.showNormal),
        (lambda: window.go("timing"), lambda: window.go("activity")),
    ):
        leave()
        await until(lambda: not page._live.running and not page._ledger.running)
        looks.clear()
        come_back()
        await until(lambda: set(looks) == {"live", "ledger"})


async def test_a_period_and_a_split_choose_the_figures_and_outlive_new_records(page):
    await record(
        page,
        used(HOUR, 1000, cached_tokens=900, output_tokens=200),
        used(8 * HOUR, 3000, "vega", Purpose.COMPACTION),
        used(2 * DAY, 50_000, "vega"),
        used(10 * DAY, 2_000_000),
    )
    report = page.report
    assert [tile.figure for tile in report.tiles.values()] == ["1.2K", "4.2K", "54.2K", "2.05M"]
    assert report.chart.names == ["orion", "vega"]
    assert [bar.parts for bar in report.chart.bars[-3:]] == [[0, 50_000], [0, 0], [1200, 3000]]

    await click(page, "Today")
    # The larger comes first, and each keeps the look that it has in the chart.
    assert [(line.name, line.series) for line in report.table.lines] == [("vega", 1), ("orion", 0)]
    assert "Cache hit rate\n22%\nCompactions\n1" in text_of(report)
    await click(page, "Purpose")
    await record(page, used(60, 7000))
    assert report.tiles[Period.TODAY].accessibleName() == "Today: 11,200 tokens, 3 requests"
    assert report.table.accessibleDescription().splitlines() == [
        "Chat: Requests 2, Input 8,000, Output 200, Tokens 8,200",
        "Compaction: Requests 1, Input 3,000, Output 0, Tokens 3,000",
    ]


async def test_many_models_are_folded_without_losing_a_token(page):
    await record(page, *(used(60, 100 - number, f"m{number}") for number in range(30)))
    chart, table = page.report.chart, page.report.table
    assert chart.names == ["m0", "m1", "m2", "m3", "All others"]
    assert len(table.lines) == 11
    assert sum(chart.bars[-1].parts) == sum(each.totals.tokens for each in table.lines) == sum(range(71, 101))


async def test_the_keyboard_reaches_every_control_and_each_day(page):
    def press(key):
        QTest.keyClick(QApplication.focusWidget(), key)
        assert not QApplication.focusWidget().visibleRegion().isEmpty()
        return QApplication.focusWidget()

    await record(page, used(60, 1500), used(DAY, 40, "vega"), used(DAY, 2), used(9, 0, outcome=Code.TIMEOUT))
    await until(page.window().isActiveWindow)
    page.switch.setFocus()
    stops = [press(Qt.Key.Key_Tab) for _ in range(6)]
    assert [each.accessibleName() or each.text() for each in stops] == [
        "More usage actions",
        "Last 30 days: 1,542 tokens, 4 requests",
        "Model",
        "Tokens by day",
        "Manage usage",
        "Check the network",
    ]
    page.scroll_to_top()
    page.report.tiles[Period.THIRTY_DAYS].setFocus()
    press(Qt.Key.Key_Left)
    assert page.report.table.accessibleName() == "This week"

    (chart := page.report.chart).setFocus()
    assert chart.accessibleDescription() == "Wed, 18 Mar: 1,500 tokens. orion 1,500"
    today = chart.grab().toImage()
    press(Qt.Key.Key_Left)
    await record(page, used(1, 1))
    assert chart.accessibleDescription() == "Tue, 17 Mar: 42 tokens. orion 2, vega 40"
    assert chart.grab().toImage() != today
    for key in (Qt.Key.Key_Home, Qt.Key.Key_Left):
        assert press(key).accessibleDescription() == "Tue, 17 Feb: 0 tokens."
    assert chart.hasMouseTracking()
    # QTest.mouseMove would nest an event loop, in which other tasks lose their wake-ups.
    at, none = QPointF(chart.width() - 20, 60), Qt.MouseButton.NoButton
    move = QMouseEvent(QMouseEvent.Type.MouseMove, at, at, none, none, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(chart, move)
    assert chart.chosen == date(2026, 3, 18)


async def test_failures_have_their_next_step_and_a_limit_shows_what_came_before(page):
    codes = (Code.DNS_FAILED, Code.DNS_FAILED, Code.SIGN_IN_REQUIRED, Code.RATE_LIMIT, "FROM_THE_FUTURE")
    failures = [used(60 * minutes, 0, outcome=code) for minutes, code in enumerate(codes, 1)]
    limit = used(HOUR, 0, outcome=Code.USAGE_LIMIT_REACHED)._replace(account="ab")
    before = [each._replace(account="ab") for each in (used(DAY, 9000), used(2 * HOUR, 1000))]
    await record(page, *before, limit, *failures)
    assert "1K tokens in 5 hours, 10K in 7 days" in text_of(page)
    shown = text_of(page.failures)
    assert (
        "could not be looked up.\nCheck that this computer is online, or set a proxy on the Network" in shown
    )
    assert "2 times, last 1 minute ago · web · orion · Chat · DNS_FAILED" in shown
    assert "FROM_THE_FUTURE" not in shown
    await click(page, "Show all 5")
    await click(page.failures, "Manage usage")
    assert page.window().opened == [USAGE_URL]

    (button := find(page.failures, "Go to Account")).setFocus()
    await record(page, used(1, 0, outcome=Code.SIGN_IN_REQUIRED))
    assert page.window().focusWidget() is button
    assert "FROM_THE_FUTURE" in text_of(page.failures)
    await click(page, "Check the network")
    await until(lambda: page.window().page.name == "network")


async def test_the_limit_notice_keeps_the_focus_while_it_grows_older(signed_in):
    await signed_in.acknowledge_plan_notice()
    await signed_in._parts.sessions.note_limit(signed_in.read_accounts().active_id, True)
    async with open_window(signed_in, "activity", environ={"PATH": ""}) as window:
        await sees(window.page, "Usage limit reached")
        (button := find(window.page, "Dismiss")).setFocus()
        later = signed_in.clock() + 130
        signed_in._parts.clock = lambda: later
        window.page.redraw()
        await sees(window.page, "2 minutes ago")
        assert window.focusWidget() is button


async def test_export_the_off_switch_and_clear(page, tmp_path):
    window = page.window()
    await record(page, used(60, 10), used(50, 20))
    await pick(page, "More usage actions", "Export…")
    await choose_path(window, tmp_path / "用量.csv")
    await until(lambda: window.toasts.text == "Exported 2 records")
    assert len(list(csv.DictReader((tmp_path / "用量.csv").read_text("utf-8-sig").splitlines()))) == 2

    await click(page, "Record usage")
    await sees(page, "These figures leave out everything since")
    assert not page.provider.read_settings().record_usage
    for answer in ("Cancel", "Clear"):
        assert page.report.isVisible()
        await pick(page, "More usage actions", "Clear…")
        await click(await dialog(window), answer)
    await click(page, "Start recording")
    await sees(page, "Waiting for the first request")
    assert page.switch.isChecked()


async def test_a_damaged_ledger_is_explained_and_can_be_cleared(page):
    await record(page, used(60, 10))
    (damaged := page.provider.home.root / "damaged").write_bytes(b"not a database" * 100)
    damaged.replace(page.provider.home.usage_file)
    await sees(page, "The usage records cannot be read")
    assert "No connected DSH is running" in text_of(page)
    await click(page, "Clear…")
    await click(await dialog(page.window()), "Clear")
    await sees(page, "Waiting for the first request")


def test_figures_are_short_and_the_grid_is_round():
    numbers = (0, 999, 1000, 12_345, 999_499, 999_500, 2_500_000_000)
    assert list(map(compact, numbers)) == ["0", "999", "1K", "12.3K", "999K", "1M", "2.5B"]
    assert list(map(stopwatch, (-3, 59.9, 3725))) == ["0:00", "0:59", "1:02:05"]
    assert list(map(grid_step, (0, 4, 5, 39, 41, 11_000_000))) == [1, 1, 2, 10, 20, 5_000_000]
