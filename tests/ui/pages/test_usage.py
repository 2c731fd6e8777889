import asyncio
import csv
from datetime import date

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from siwc_desktop.base.codes import Code
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.periods import DAY, HOUR, Period, midnight
from siwc_desktop.core.usage.writer import append
from siwc_desktop.ui.pages.activity import usage_section, words
from siwc_desktop.ui.pages.activity.chart import grid_step
from siwc_desktop.ui.pages.activity.words import compact, stopwatch
from tests.support.waiting import until
from tests.support.window import (
    choose_path,
    click,
    dialog,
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
    monkeypatch.setattr(usage_section, "_LEDGER_SECONDS", 0.02)


@pytest.fixture
async def page(provider):
    provider._parts.clock = lambda: NOW
    async with open_window(provider, "activity", size=(800, 560), environ={"PATH": ""}) as window:
        await sees(window, "Waiting for the first request")
        yield window.page


def used(ago, tokens, model="orion", purpose=Purpose.CHAT, **fields):
    return Entry(NOW - ago, "", model, "web", purpose, input_tokens=tokens, **fields)


async def record(page, *entries):
    before = page.usage.overview
    await asyncio.to_thread(append, page.provider.home.usage_file, entries)
    await until(lambda: page.usage.overview != before)
    await settle()


async def test_a_period_and_a_split_choose_the_figures_and_outlive_new_records(page):
    await record(
        page,
        used(HOUR, 1000, cached_tokens=900, output_tokens=200),
        used(8 * HOUR, 3000, "vega", Purpose.COMPACTION),
        used(2 * DAY, 50_000, "vega"),
        used(10 * DAY, 2_000_000),
    )
    report = page.usage.report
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
    chart, table = page.usage.report.chart, page.usage.report.table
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
    page.usage.switch.setFocus()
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
    page.usage.report.tiles[Period.THIRTY_DAYS].setFocus()
    press(Qt.Key.Key_Left)
    assert page.usage.report.table.accessibleName() == "This week"

    (chart := page.usage.report.chart).setFocus()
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
        assert page.usage.report.isVisible()
        await pick(page, "More usage actions", "Clear…")
        await click(await dialog(window), answer)
    await click(page, "Start recording")
    await sees(page, "Waiting for the first request")
    assert page.usage.switch.isChecked()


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
    amounts = (0, 0.01, 0.96, 2.34, 9.96, 1234)
    assert list(map(words.credits, amounts)) == [
        *("about 0 credits", "under 0.1 credits", "about 1 credit"),
        *("about 2.3 credits", "about 10 credits", "about 1.23K credits"),
    ]
