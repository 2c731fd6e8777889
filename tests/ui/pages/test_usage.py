import asyncio
import csv
import time
from datetime import date
from functools import partial

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from siwc_desktop.core.tasks.database import Edit, save
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.periods import DAY, HOUR, Period, midnight
from siwc_desktop.core.usage.writer import append
from siwc_desktop.simulator import approve
from siwc_desktop.ui.pages.activity import usage_section, words
from siwc_desktop.ui.pages.activity.chart import grid_step
from siwc_desktop.ui.pages.activity.words import compact, stopwatch
from tests.support.accounts import sign_in
from tests.support.usage import record_task
from tests.support.waiting import until
from tests.support.window import (
    choose_path,
    click,
    dialog,
    find,
    open_window,
    pick,
    sees,
    settle,
    text_of,
)

#: A Wednesday, at noon.
NOW = midnight(date(2026, 3, 18)) + 12 * HOUR
LIMIT = "USAGE_LIMIT_REACHED"


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(usage_section, "_LEDGER_SECONDS", 0.02)


@pytest.fixture
async def page(provider):
    provider._parts.clock = lambda: NOW
    async with open_window(provider, "activity", size=(800, 560), environ={"PATH": ""}) as window:
        await sees(window, "Waiting for the first request")
        yield window.page


def used(ago, tokens, model="orion", purpose=Purpose.CHAT, account="", **fields):
    return Entry(NOW - ago, account, model, "web", purpose, input_tokens=tokens, **fields)


async def record(page, *entries):
    before = page.usage.reading
    await asyncio.to_thread(append, page.provider.home.usage_file, entries)
    await until(lambda: page.usage.reading != before)
    await settle()


async def drawn(page):
    """Wait until the report is of what is chosen, and give its table's lines."""
    usage = page.usage
    await until(lambda: usage.reading.selection == usage.report.selection(usage.account.value()))
    await settle()
    return usage.report.table.accessibleDescription().splitlines()


async def choose(page, name):
    await click(page.usage.report, name)
    return await drawn(page)


def shown(table):
    return [(row.name, *(cell.shown for cell in row.cells)) for row in table.rows]


async def test_it_opens_on_the_active_accounts_five_hours_beside_its_earlier_limits(page):
    provider, usage, report = page.provider, page.usage, page.usage.report
    provider._parts.clock = time.time
    await sign_in(provider)
    first = provider.read_accounts().active
    await record(page, used(40 * DAY, 1, account=first.id))
    assert not usage.account.isVisible()
    await sign_in(provider, partial(approve, account="pro"), new=True)
    await provider.select_account(second := provider.read_accounts().accounts[1].id)
    provider._parts.clock = lambda: NOW + 1200

    def own(ago, tokens, **fields):
        return used(ago, tokens, "gpt-6.1-sol", account=second, **fields)

    await record(
        page,
        *(own(3 * DAY + HOUR, 4_000_000), own(3 * DAY, 0, outcome=LIMIT)),
        *(own(DAY + 6 * HOUR, 1_000_000), own(DAY + HOUR, 2_000_000), own(DAY, 0, outcome=LIMIT)),
        *(own(5 * HOUR - 600, 7), own(5 * HOUR - 1800, 100_000), own(0, 9_000_000, cached_tokens=8_500_000)),
        used(60, 30_000, account=first.id),
    )
    await until(lambda: usage.account.value() == second and report.tiles[Period.FIVE_HOURS].figure == "600K")
    assert report.tiles[Period.FIVE_HOURS].accessibleName().endswith("8,500,000 more from the cache")
    assert [(bar.title, *bar.parts) for bar in report.chart.bars] == [
        *(("07:20–08:00", 100_000), ("08:00–09:00", 0), ("09:00–10:00", 0)),
        *(("10:00–11:00", 0), ("11:00–12:00", 0), ("12:00–12:20", 500_000)),
    ]
    assert shown(report.table) == [("gpt-6.1-sol", "2", "600K", "8.5M", "0", "51")]
    assert shown(report.limits.table) == [
        *(("Now", "600K", "51"), ("17 Mar 12:00", "2M", "100"), ("15 Mar 12:00", "4M", "200"))
    ]
    for text in ("not a quota", "2M tokens in 5 hours, 7M in 7 days", "Codex rate card of Nov 2026"):
        assert text in text_of(usage)
    assert not find(report, "Account")
    assert page.window().width() == 800
    assert report.limits.geometry().right() < report.width() <= page.width()

    await provider.select_account(first.id)
    await sees(usage, "ChatGPT does not tell apps")
    assert shown(report.table) == [("orion", "1", "30K", "0", "0")]
    assert not report.limits.isVisible()
    assert "Credits" not in text_of(usage)

    QTest.keyClick(usage.account, Qt.Key.Key_End)
    assert usage.account.currentText() == "All accounts"
    await drawn(page)
    await choose(page, "Account")
    await provider.select_account(second)
    await record(page, used(50, 1000, account=first.id))
    assert [row[2:] for row in shown(report.table)] == [
        *(("600K", "8.5M", "0", "51"), ("31K", "0", "0", "–"), ("631K", "8.5M", "0", "–"))
    ]
    assert "a model's rate is unknown" in text_of(usage)
    assert not report.limits.isVisible()
    QTest.keyClick(usage.account, Qt.Key.Key_Home)
    assert (await drawn(page))[0].startswith("orion: Requests 2")


async def test_a_period_and_a_split_choose_the_figures_and_outlive_new_records(page):
    await record(
        page,
        used(HOUR, 1000, cached_tokens=900, output_tokens=200),
        used(8 * HOUR, 3000, "vega", Purpose.COMPACTION),
        used(2 * DAY, 50_000, "vega"),
        used(10 * DAY, 2_000_000),
    )
    report = page.usage.report
    assert [tile.figure for tile in report.tiles.values()] == ["300", "3.3K", "53.3K", "2.05M"]

    await choose(page, "Today")
    assert report.chart.names == ["orion", "vega"]
    assert [(bar.parts, bar.pale) for bar in report.chart.bars[-3:]] == [
        *(([0, 50_000], True), ([0, 0], True), ([300, 3000], False))
    ]
    # The larger comes first, and each keeps the look that it has in the chart.
    assert [(row.name, row.series) for row in report.table.rows] == [
        ("vega", 1),
        ("orion", 0),
        ("Total", None),
    ]
    assert "Cache hit rate\n22%\nCompactions\n1" in text_of(report)
    await choose(page, "Purpose")
    await record(page, used(60, 7000))
    assert report.tiles[Period.TODAY].accessibleName() == "Today: 10,300 tokens, 900 more from the cache"
    assert await drawn(page) == [
        "Chat: Requests 2, New input 7,100, Cached 900, Output 200",
        "Compaction: Requests 1, New input 3,000, Cached 0, Output 0",
        "Total: Requests 3, New input 10,100, Cached 900, Output 200",
    ]


async def test_tasks_are_read_only_for_their_splits_and_their_damage_hides_nothing_else(page):
    home, report = page.provider.home, page.usage.report
    record_task(home, "old", "Last week", "/work/site", used(6 * DAY, 9000))
    record_task(home, "t", "<b>Fix it", "/work/api", used(90, 500))
    record_task(home, "sub", "Search", "/work/api", used(80, 200), parent="t")
    await record(page, used(60, 30, purpose=Purpose.CHECK))
    await choose(page, "Project")
    assert [row[:3] for row in shown(report.table)] == [
        *(("api", "2", "700"), ("No recorded project", "1", "30"), ("Total", "3", "730"))
    ]
    await choose(page, "Task")
    await choose(page, "Today")
    assert report.chart.names == ["<b>Fix it", "No recorded task", "All others"]
    assert [bar.parts for bar in report.chart.bars if any(bar.parts)] == [[0, 0, 9000], [700, 30, 0]]
    save(home.tasks_file, [Edit({"title": "Renamed"}, "id", "t")], NOW)
    await until(lambda: report.table.rows[0].name == "Renamed")

    (damaged := home.root / "damaged").write_bytes(b"not a database" * 100)
    damaged.replace(home.tasks_file)
    await sees(report, "is damaged")
    assert [row[:3] for row in shown(report.table)] == [("orion", "3", "730")]
    await choose(page, "Model")
    assert "damaged" not in text_of(report)


async def test_the_costliest_comes_first_where_every_rate_is_known(page):
    await record(page, used(60, 2_000_000, "gpt-6-luna"), used(60, 100_000, "gpt-6-astra"))
    assert [(row[0], row[-1]) for row in shown(page.usage.report.table)] == [
        *(("gpt-6-astra", "25"), ("gpt-6-luna", "5"), ("Total", "30"))
    ]


async def test_many_models_are_folded_without_losing_a_token(page):
    await record(page, *(used(0, 100 - number, f"m{number}") for number in range(30)))
    chart, lines = page.usage.report.chart, page.usage.reading.lines
    assert chart.names == ["m0", "m1", "m2", "m3", "All others"]
    assert len(lines) == 11
    assert sum(chart.bars[-1].parts) == sum(each.totals.tokens for each in lines) == sum(range(71, 101))


async def test_the_keyboard_reaches_every_control_and_each_day(page):
    def press(key):
        QTest.keyClick(QApplication.focusWidget(), key)
        assert not QApplication.focusWidget().visibleRegion().isEmpty()
        return QApplication.focusWidget()

    usage = page.usage
    await record(page, used(60, 1500, account="a"), used(DAY, 40, "vega", account="b"), used(DAY, 2))
    await until(page.window().isActiveWindow)
    usage.account.setFocus()
    stops = [press(Qt.Key.Key_Tab) for _ in range(6)]
    assert [each.accessibleName() or each.text() for each in stops] == [
        "Record usage and tasks",
        "More usage actions",
        "Last 5 hours: 1,500 tokens, 0 more from the cache",
        "Model",
        "Tokens by hour",
        "Manage usage",
    ]
    for _ in range(3):
        press(Qt.Key.Key_Backtab)
    press(Qt.Key.Key_Right)
    await drawn(page)
    assert usage.report.table.accessibleName() == "Today"

    press(Qt.Key.Key_Tab)
    chart = press(Qt.Key.Key_Tab)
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
    assert chart.chosen == "2026-03-18"


async def test_export_the_off_switch_and_clear(page, tmp_path):
    window = page.window()
    await record(page, used(60, 10), used(50, 20))
    await pick(page, "More usage actions", "Export…")
    await choose_path(window, tmp_path / "用量.csv")
    await until(lambda: window.toasts.text == "Exported 2 records")
    assert len(list(csv.DictReader((tmp_path / "用量.csv").read_text("utf-8-sig").splitlines()))) == 2

    await click(page, "Record usage and tasks")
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
