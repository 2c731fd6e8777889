"""From a first launch to a connected DSH, and what Get started says along the way."""

import asyncio
import re

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox

from siwc_desktop.dsh.host.packages import add_package
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from siwc_desktop.dsh.plugin.state import plugin_status
from siwc_desktop.simulator import approve
from siwc_desktop.ui.kit.buttons import Button
from tests.support.waiting import until
from tests.support.window import click, dialog, find, go, open_window, sees, text_of


async def enter(window, name):
    """Press Enter once the focus has come to this button by itself."""
    await until(lambda: (button := find(window, name, Button)) and window.focusWidget() is button)
    QTest.keyClick(window.focusWidget(), Qt.Key.Key_Return)


async def test_four_presses_lead_to_a_tested_dsh_on_the_plan(provider, dsh_home):
    pressed = []

    async def press(root, name):
        pressed.append(name)
        assert not re.search("[Uu]sing (your )?ChatGPT", text_of(window))
        await enter(root, name)

    async with open_window(provider, environ=dsh_home.env) as window:
        await sees(window, "Connect…")
        find(window, "Continue with ChatGPT").setFocus()
        await press(window, "Continue with ChatGPT")
        await asyncio.to_thread(approve, (await until(lambda: window.opened))[0])
        await press(await dialog(window), "Got it")
        await press(window, "Connect…")
        question = await dialog(window)
        assert find(question, "Make ChatGPT the default model", QCheckBox).isChecked()
        assert str(dsh_home.profile("acp").manifest_path) in text_of(question)
        assert dsh_home.snapshot() == {}
        await press(question, "Connect")
        await until(lambda: "passed the self-test" in text_of(window), timeout=150)
        assert len(pressed) == 4
        for name in ("web", "headless", "acp"):
            assert "Default model: Sample-2.1-Orion" in text_of(find(window, name))

        await go(window, "account")
        await sees(window, "Using ChatGPT plan")
        assert "choose a model" not in text_of(window)
        assert "Get started" not in text_of(window)
        assert "DSH is connected in" not in text_of(await go(window, "harness"))


async def test_after_an_app_update_one_click_updates_every_profile(signed_in, dsh_home):
    await signed_in.acknowledge_plan_notice()
    home, names = signed_in.home, ("web", "sdk")
    current = plugin_package(current_launcher(home))
    for name in names:
        add_package(
            home.root, dsh_home.profile(name), current._replace(files={**current.files, "old.js": b""})
        )
    async with open_window(signed_in, environ=dsh_home.env) as window:
        await sees(window, "The plugin in DSH has an update")
        assert "Using ChatGPT plan" in text_of(window)
        assert "In DSH, choose a model" in text_of(window)
        assert "Needs attention" not in text_of(window)
        await click(window, "Update all profiles")
        await sees(window, "The plugin is up to date in web, sdk.")
    assert [plugin_status(home, read_profile(dsh_home.profile(name))).staleness for name in names] == [(), ()]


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
