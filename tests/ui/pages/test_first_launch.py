"""From a first launch to a repaired DSH, and what Get started says along the way."""

import asyncio

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from siwc_desktop.simulator import approve
from siwc_desktop.ui.kit.buttons import Button
from tests.support.waiting import until
from tests.support.window import click, dialog, find, go, open_window, sees, text_of

REPAIR = "Review the compaction repair"
STOCK_BACKEND_AGAIN = """
- id: preset-standard
  config:
    id: standard
    plugins: [{id: compaction-basic, name: '@deepseek-ai/dsh-compaction-basic'}]
"""


async def enter(window, name):
    """Press Enter once the focus has come to this button by itself."""
    await until(lambda: (button := find(window, name, Button)) and window.focusWidget() is button)
    QTest.keyClick(window.focusWidget(), Qt.Key.Key_Return)


async def test_enter_leads_through_every_step_and_an_overridden_repair_is_not_done(provider, dsh_home):
    async with open_window(provider, environ=dsh_home.env) as window:
        await sees(window, "Connect…")
        assert not find(window, "Review…")
        find(window, "Continue with ChatGPT").setFocus()
        await enter(window, "Continue with ChatGPT")
        await asyncio.to_thread(approve, (await until(lambda: window.opened))[0])
        await enter(await dialog(window), "Got it")
        await enter(window, "Connect…")
        await enter(window, "Install…")
        await enter(await dialog(window), "Install")
        await enter(window, "Go to Compaction")
        await enter(window, "Review repair")
        await click(window, "Install…")
        await enter(await dialog(window), "Install")
        await sees(window, "Compaction works on your plan")
        await go(window, "account")
        await sees(window, "Everything is set up")

        (dsh_home.path / "profiles" / "web" / "cordis.patch.yml").write_text(STOCK_BACKEND_AGAIN)
        window.page.reload()
        await until(lambda: (row := find(window, REPAIR)) and "Needs attention" in text_of(row))
        assert "Done" in text_of(find(window, "Connect DSH"))


async def test_a_click_puts_no_focus_ring_on_the_next_step(provider):
    async with open_window(provider, "models") as window:
        await click(window, "Go to Account")
        await sees(window, "Continue with ChatGPT")
        assert window.focusWidget() is window


async def test_a_tall_window_stretches_no_row(provider):
    async with open_window(provider, size=(1000, 700)) as window:
        row = find(window, "Where tokens are kept")
        height = row.height()
        window.resize(1000, 1400)
        await until(lambda: window.page.height() > 1300)
        await go(window, "account")
        assert row.height() == height
