import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QScrollArea

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.timing.summary import TimingHistory
from siwc_desktop.simulator import Fault
from tests.support.timing import assorted, completed, failed, store, timed_out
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


async def test_it_is_off_until_asked_and_then_shows_real_attempts_live(signed_in):
    async with open_window(signed_in, "timing") as window:
        await signed_in.probe(None)
        await click(window, "Start recording")
        await sees(window, "Waiting for the first request")
        assert window.page.switch.isChecked()

        await signed_in.probe(None)
        await sees(window, "1–1 of 1")
        assert "–" not in text_of(window.page).splitlines()
        assert "Answered: 1" in window.page.report.scatter.accessibleDescription()

        await click(window, "Record timing")
        await until(lambda: signed_in.read_settings().policy_values == {})


async def test_real_headers_timeouts_are_plotted_and_explained(signed_in, simulator):
    hasty = {"timing": True, "responseHeadersTimeoutMs": 20}
    await signed_in._parts.settings.update(lambda stored: stored.with_policy(hasty))
    simulator.fail("responses", Fault(hang=True), times=3)
    for _ in range(3):
        with pytest.raises(SiwcError, match="SIWC_RESPONSE_HEADERS_TIMEOUT"):
            await signed_in.probe(None)
    async with open_window(signed_in, "timing") as window:
        await sees(window, "3 requests reached the 20 ms headers limit")
        assert "Timed out: 3" in window.page.report.scatter.accessibleDescription()


async def test_figures_advice_and_the_way_to_its_remedy(provider):
    store(provider._parts.timing.folder, [timed_out(size=40_000)] * 3 + [completed()] * 5)
    async with open_window(provider, "timing") as window:
        await sees(window, "A busy model can take longer to begin")
        shown = text_of(window)
        assert "8\nAttempts\n62%\nCompleted\n1.8 s\nMedian first content\n90%\nCache hit rate" in shown
        assert (
            "Headers: Median 800 ms, p95 800 ms, Attempts 5"
            in window.page.report.stages.accessibleDescription()
        )
        assert "TIMEOUT: Share 38%, Attempts 3" in window.page.report.outcomes.accessibleDescription()
        assert (
            window.page.report.scatter.accessibleDescription()
            == "Answered: 5; Timed out: 3; Headers timeout: 60 s"
        )
        assert find(window, "Go to Request policy")

        await provider._parts.settings.update(
            lambda stored: stored.with_policy({"responseHeadersTimeoutMs": "45s"})
        )
        await until(lambda: "45 s" in window.page.report.scatter.accessibleDescription())
        assert not window.page.report.advice.isVisible()


async def test_the_keyboard_chooses_an_attempt_and_older_pages_hold_still(provider):
    store(provider._parts.timing.folder, [*assorted(18), timed_out(), completed()])
    async with open_window(provider, "timing") as window:
        await sees(window, "1–8 of 20")
        attempts = window.page.report.attempts
        assert "10,000 tokens in (9,000 cached)" in attempts.facts.text()
        QTest.keyClick(attempts.list, Qt.Key.Key_Down)
        assert attempts.facts.text().endswith(" · TIMEOUT\nChatGPT did not begin to answer in time.")
        assert ", TIMEOUT, Request built 5 ms, End 60 s" in attempts.list.currentItem().text()

        await click(window, "Older attempts")
        listed = attempts.list.records
        provider._parts.timing.write(completed())
        await sees(window, "10–17 of 21")
        assert attempts.list.records == listed


async def test_export_and_clear(provider, tmp_path):
    store(provider._parts.timing.folder, assorted(30))
    async with open_window(provider, "timing") as window:
        await sees(window, "of 30")
        await pick(window, "More timing actions", "Export…")
        await choose_path(window, tmp_path / "out.csv")
        await until(lambda: window.toasts.text == "Exported 30 records")
        assert len((tmp_path / "out.csv").read_text().splitlines()) == 31

        await pick(window, "More timing actions", "Clear…")
        await click(await dialog(window), "Clear")
        await sees(window, "See where the time goes")
        assert not list(provider._parts.timing.folder.glob("*.jsonl"))


async def test_odd_and_damaged_records_still_fit_the_smallest_window(provider):
    odd = [failed(f"{'W' * 60}{number}", size=2**50 * (number % 2), end=number * 1e8) for number in range(20)]
    path = store(provider._parts.timing.folder, [completed(headers=0.0, size=1), *odd])
    path.write_bytes(b"damaged\n" + path.read_bytes())
    async with open_window(provider, "timing", size=(800, 560)) as window:
        await sees(window, "1 line was skipped")
        await settle()
        area = window.page.findChild(QScrollArea)
        assert not area.widget().grab().isNull()
        assert area.widget().width() <= area.viewport().width()
        assert "All others" in window.page.report.outcomes.accessibleDescription()


async def test_an_unreadable_file_is_reported_until_it_can_be_read(provider):
    obstacle = provider._parts.timing.folder / "timing-00000002-0a1b2c3d.jsonl"
    store(provider._parts.timing.folder, [completed()])
    obstacle.mkdir()
    async with open_window(provider, "timing") as window:
        await sees(window, "FILE_UNREADABLE")
        obstacle.rmdir()
        await sees(window, "1–1 of 1")


async def test_coming_back_counts_each_record_once(provider):
    store(provider._parts.timing.folder, assorted(5000))
    async with open_window(provider, "timing") as window:
        await go(window, "policy")
        provider._parts.timing.write(completed())
        await go(window, "timing")
        await sees(window, "5,001\nAttempts")


async def test_the_fitting_policy_is_one_key_press_and_so_is_the_way_back(provider):
    store(provider._parts.timing.folder, [timed_out(size=40_000)] * 3)
    async with open_window(provider, "timing") as window:
        await sees(window, "Headers timeout: 60 s → 2 min\nRetries: 5 → 1")
        assert "did not begin to answer in time" in window.page.report.outcomes.accessibleDescription()
        button = find(window, "Raise the limit")
        button.setFocus()
        provider._parts.timing.write(timed_out(size=40_000))
        await sees(window, "4 requests of ordinary size")
        assert window.focusWidget() is button

        QTest.keyClick(button, Qt.Key.Key_Return)
        await until(lambda: window.focusWidget() is find(window, "Undo"))
        assert provider.read_settings().policy_values == {
            "responseHeadersTimeoutMs": 120_000,
            "maxRetries": 1,
        }
        QTest.keyClick(window.focusWidget(), Qt.Key.Key_Return)
        await until(lambda: window.focusWidget() is find(window, "Raise the limit"))
        assert provider.read_settings().policy_values == {}

        await click(window, "Raise the limit")
        await sees(window, "Undo")
        await provider.edit_policy(lambda saved: {("requestPolicy", "responseHeadersTimeoutMs"): "45s"})
        await until(lambda: not window.page.report.advice.isVisible())


async def test_a_period_filters_the_page_and_an_empty_one_leads_back(provider):
    now = provider.clock()
    store(provider._parts.timing.folder, [completed(at=now - 3 * 86_400), completed(at=now - 7200)])
    async with open_window(provider, "timing") as window:
        await sees(window, "2\nAttempts")
        QTest.keyClick(window.page.period, Qt.Key.Key_Down)
        await sees(window, "No attempts in this period")
        QTest.keyClick(window.page.period, Qt.Key.Key_Down)
        await sees(window, "1\nAttempts")
        QTest.keyClick(window.page.period, Qt.Key.Key_Up)
        await click(window, "Show all records")
        await sees(window, "2\nAttempts")
        assert window.page.period.currentText() == "All records"


async def test_a_slow_read_does_not_leave_another_periods_figures_on_show(provider, monkeypatch):
    def slow_steps(history):
        while not finish.wait(0.01):
            yield
        yield from catch_up(history)

    finish, catch_up = threading.Event(), TimingHistory.catch_up
    store(provider._parts.timing.folder, [completed(at=provider.clock())])
    async with open_window(provider, "timing") as window:
        await sees(window, "1\nAttempts")
        monkeypatch.setattr(TimingHistory, "catch_up", slow_steps)
        QTest.keyClick(window.page.period, Qt.Key.Key_Down)
        await sees(window, "Reading the records…")
        assert not window.page.report.isVisible()
        finish.set()
        await sees(window, "1\nAttempts")
