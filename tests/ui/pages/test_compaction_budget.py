"""One budget, shown and changed on two pages."""

import asyncio

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from tests.support.hosts import MODEL
from tests.support.waiting import until
from tests.support.window import click, find, go, open_window, sees, text_of, type_into


@pytest.fixture
async def window(signed_in, dsh_home):
    await asyncio.to_thread(dsh_home.install, signed_in.home, "web")
    async with open_window(signed_in, "compaction", environ=dsh_home.env) as opened:
        await sees(opened, "When to compact")
        yield opened


def field(window):
    return find(window.page, "Compact at", QLineEdit)


def enter(window, text):
    type_into(field(window), text)
    QTest.keyClick(field(window), Qt.Key.Key_Return)


async def saved(window, **values):
    await until(lambda: window.context.provider.read_settings().policy_values == values)


async def test_a_budget_is_saved_alone_and_a_slip_never_is(window, siwc):
    await asyncio.to_thread(siwc, "policy", "set", "maxRetries=2")
    enter(window, "150")
    await sees(window, "Must be 0, or at least 20,000.")
    await saved(window, maxRetries=2)
    await click(window, "Use 150,000")
    await saved(window, maxRetries=2, compactAtTokens=150_000)

    enter(window, "30k")
    await sees(window, "30,000 is so low that summaries cost more than they save.")
    assert field(window).text() == "30,000"
    enter(window, "soon")
    await sees(window, "such as 150k or 150,000")
    QTest.keyClick(field(window), Qt.Key.Key_Escape)
    assert field(window).text() == "30,000"

    await click(window, "Use the default for Compact at")
    await saved(window, maxRetries=2)
    await until(lambda: "so low" not in text_of(window))
    assert field(window).text() == ""


async def test_typing_outlives_a_new_reading_and_is_saved_on_leaving(window):
    field(window).setFocus()
    type_into(field(window), "15")
    window.page.shown()
    await window.page.loading.wait()
    assert window.focusWidget() is field(window)
    QTest.keyClicks(field(window), "0k")
    await go(window, "policy")
    await saved(window, compactAtTokens=150_000)
    assert field(window).text() == "150,000"


@pytest.mark.parametrize("page", ["compaction", "policy"])
async def test_each_page_follows_other_processes_and_says_who_decides(window, siwc, page):
    await go(window, page)
    await sees(window, "the model works from a summary sooner and more often")
    await asyncio.to_thread(siwc, "models", "set", MODEL, "context=400k")
    await sees(window, "The default does not apply where you set the context size: Sample-")
    await asyncio.to_thread(siwc, "models", "saver", "on")
    await sees(window, "The saver set this number.")
    assert field(window).text() == "120,000"

    enter(window, "0")
    if page == "policy":
        await click(window, "Save")
    await saved(window, compactAtTokens=0)
    await sees(window, "DSH decides")
    assert not window.context.provider.read_settings().saver.compaction
