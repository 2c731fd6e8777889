"""Keystrokes on the Request policy page: the key event, the checks, the layout and the paint."""

import asyncio
import tempfile
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from siwc_desktop.core.home import Home
from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.provider import Provider
from tests.benchmarks.stalls import Stalls, started_window
from tests.support import window as windows

# Each passes through valid and invalid states, so that problems appear and vanish.
FORM_ENTRIES = ("90s", "2 min", "1500ms", "4 min 30 s", "soon", "0.5ms")
TEXT_ENTRIES = ("  maxRetry: always", "  colour: [1, 2]", "# a comment")


async def keystrokes(widget, entries):
    stalls = Stalls()
    widget.setFocus()
    async with stalls.watching():
        for entry in entries:
            for key in (*entry, *[Qt.Key.Key_Backspace] * len(entry)):
                QTest.keyClick(widget, key)
                await asyncio.sleep(0.015)
    return stalls


async def measure(home):
    async with started_window(home, "policy") as window:
        field = windows.find(window, "Headers timeout")
        windows.type_into(field, "")
        form = await keystrokes(field, FORM_ENTRIES * 4)
        await windows.click(window, "YAML")
        text = await keystrokes(window.page.source, TEXT_ENTRIES * 3)
    return form.rows("Policy keystroke in the form") + text.rows("Policy keystroke in the text view")


def run():
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder), "http://127.0.0.1:9")
        everything = {key: each.default for key, each in SETTINGS.items()}
        Provider(home)._parts.settings.update_blocking(lambda stored: stored.with_policy(everything))
        yield from windows.run(measure(home))
