"""The list of tasks and the limit's notice, on stored tasks. test_day.py has them on the real DSH."""

import asyncio
import time
from datetime import datetime, timedelta
from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from siwc_desktop.base import watch
from siwc_desktop.core.responses.request.conversation import Root
from siwc_desktop.core.tasks.database import Attempted
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.live import Host
from siwc_desktop.core.usage.writer import append
from siwc_desktop.simulator import approve, faults
from siwc_desktop.ui.kit.focus import tab_position
from tests.support.accounts import sign_in
from tests.support.tasks import store_tasks, task
from tests.support.waiting import until
from tests.support.window import click, dialog, find, open_window, pick, sees, text_of, type_into, visible

LIMIT = "USAGE_LIMIT_REACHED"


@pytest.fixture
async def page(signed_in, monkeypatch):
    monkeypatch.setattr(watch, "_INTERVAL_SECONDS", 0.02)
    await signed_in.acknowledge_plan_notice()
    signed_in.announce_host(Host("web", dsh_home="/dsh", port=3080))
    async with open_window(signed_in, "activity", size=(800, 560), environ={"PATH": ""}) as window:
        await sees(window, "No tasks yet")
        yield window.page


def own(page, task_id, state="done", **fields):
    provider = page.provider
    return task(
        task_id,
        state,
        **{"owner": provider.process.id, "account": provider.read_accounts().active_id} | fields,
    )


async def store(page, *changes):
    before = page.tasks.found
    await asyncio.to_thread(store_tasks, page.provider.home, *changes)
    await until(lambda: page.tasks.found != before)


def order(page):
    return list(page.tasks.rows.rows)


async def test_rows_keep_their_place_and_a_subagent_sits_under_its_parent(page):
    await store(page, own(page, "new", "running", ago=100), own(page, "old", ago=200, title="<b>Old</b>"))
    assert "<b>Old</b>" in text_of(page.tasks).splitlines()
    (toggle := find(page, "Details of new")).setFocus()
    await store(
        page,
        own(page, "old", "needs-you", ago=5),
        own(page, "child", ago=4, parent="old"),
        own(page, "newest", ago=1),
    )
    assert order(page) == ["newest", "new", "old", "child"]
    assert page.window().focusWidget() is toggle
    await sees(page.tasks.rows.rows["old"], "shop · personal@example.com · sample-1.5-vega · 1 subagent")
    await click(page, "Open old in DSH")
    assert page.window().opened == ["http://127.0.0.1:3080/#siwc-session=old"]


async def test_an_old_task_that_needs_the_user_is_shown_among_many(page):
    many = [own(page, f"t{number}", ago=100 + number) for number in range(40)]
    await store(page, *many, own(page, "asks", "needs-you", ago=9000))
    await until(lambda: order(page) == [*(f"t{number}" for number in range(6)), "asks"])
    await click(page.tasks, "Show more")
    await until(lambda: len(order(page)) == 27)
    assert order(page)[-2:] == ["t25", "asks"]


async def test_a_row_opens_to_the_cause_the_step_and_its_requests(page):
    outcomes = ("SERVICE_UNAVAILABLE", "OK", "TIMEOUT")
    entries = [
        Entry(time.time() - 50 + n, "", "orion", "web", Purpose.CHAT, each) for n, each in enumerate(outcomes)
    ]
    stopped = own(page, "a", "stopped", code="SIWC_RESPONSE_HEADERS_TIMEOUT")
    await asyncio.to_thread(append, page.provider.home.usage_file, entries)
    await store(page, own(page, "a", "running"), *(Attempted("a", each) for each in entries), stopped)
    row = page.tasks.rows.rows["a"]
    await until(lambda: row.title.width() > 50)
    QTest.mouseClick(row.title, Qt.MouseButton.LeftButton)
    for text in (
        "did not begin to answer in time.",
        "Go to Request policy",
        "/work/shop",
        "Ended the task",
        "Recovered",
    ):
        await sees(row, text)
    assert (
        max(each.mapTo(page, each.rect().topRight()).x() for each in visible(row, QAbstractButton))
        < page.width()
    )
    await sees(page.endings, "TIMEOUT")
    await sees(page.failures, "SERVICE_UNAVAILABLE")
    assert "TIMEOUT" not in text_of(page.failures)
    assert page.failures.mapTo(page, page.failures.rect().topRight()).x() < page.width() - 20
    await click(row, "Continue")
    await sees(page, "DSH is not running with the profile web.")


async def test_moving_a_task_asks_first(page):
    work = await sign_in(page.provider, partial(approve, account="pro"), new=True)
    await store(page, own(page, "a"), *(own(page, f"s{n}", parent="a") for n in range(5)))
    for count in (6, 1):
        await click(page, "Details of a")
        assert len(order(page)) == count
    page.show_task("a")
    for answer, expected in (("Cancel", None), ("Move", work.id)):
        await pick(page.tasks, "More for this task", "Move to work@example.com…")
        await sees(await dialog(page.window()), "whole history goes to that account")
        await click(await dialog(page.window()), answer)
        await until(lambda expected=expected: page.provider.session_account(Root("a")) == expected)
    await sees(page.tasks, "shop · work@example.com")


async def test_the_limit_notice_lists_schedules_checks_and_dismisses(page, simulator):
    provider, notice = page.provider, page.limits
    await provider._parts.sessions.note_limit(provider.read_accounts().active_id, True)
    by_hand = own(page, "by hand", "paused", code=LIMIT, continues=False, profile="headless")
    await store(page, own(page, "first", "paused", code=LIMIT), by_hand)
    await sees(notice, "--session-id by hand")
    assert "said to try again" not in text_of(notice)
    assert tab_position(find(notice, "Manage usage")) == tab_position(notice)

    find(notice, "Continue: first").setFocus()
    await store(page, own(page, "second", "paused", code=LIMIT, ago=500))
    await until(lambda: find(notice, "Continue: second"))
    assert page.window().focusWidget() is find(notice, "Continue: first")
    await store(page, own(page, "second", ago=500))
    await until(lambda: not find(notice, "Continue: second"))

    await click(notice, "Continue at…")
    asked = await dialog(page.window())
    find(asked, "Day").setCurrentIndex(1)
    type_into(find(asked, "Time"), "25:00")
    assert not find(asked, "Set time").isEnabled()
    type_into(find(asked, "Time"), "7:05")
    await click(asked, "Set time")
    await sees(notice, "Continues: Tomorrow 07:05")
    tomorrow = (datetime.now() + timedelta(1)).replace(hour=7, minute=5, second=0, microsecond=0)
    assert provider.orders.scheduled() == {"first": tomorrow.timestamp()}
    await click(notice, "Cancel: first")
    await until(lambda: not provider.orders.scheduled())

    simulator.fail("responses", faults.usage_limit())
    await click(notice, "Check now")
    await sees(notice, "The limit has not reset yet.")
    await click(notice, "Check now")
    await sees(notice, "2 tasks are paused")
    assert len(simulator.requests("responses")) == 2
    await click(notice, "Dismiss")
    await until(lambda: not notice.isVisible())
    assert text_of(page.tasks).splitlines().count("Paused") == 2
    await click(page.tasks, "Continue all paused tasks")
    await sees(page, "DSH is not running")


async def test_a_damaged_file_and_recording_off_are_said(page):
    page.provider.home.tasks_file.parent.mkdir(exist_ok=True)
    page.provider.home.tasks_file.write_bytes(b"Not a database. " * 100)
    await sees(page.tasks, "To start again, clear the records of usage and tasks")
    await page.provider.set_usage_recording(False)
    await page.provider.clear_usage()
    await sees(page.tasks, "Tasks are not recorded")
