"""A keystroke on the Request policy page: the key event, the checks, the layout and the paint."""

import asyncio
import os
import tempfile
import time
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from siwc_desktop.core.home import Home
from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.provider import Provider
from tests.benchmarks.measure import Row, percentile
from tests.support import window as windows

# Each passes through valid and invalid states, so that problems appear and vanish.
FORM_ENTRIES = ("90s", "2 min", "1500ms", "4 min 30 s", "soon", "0.5ms")
TEXT_ENTRIES = ("  maxRetry: always", "  colour: [1, 2]", "# a comment")


async def keystrokes(widget, entries, rounds):
    times = []
    widget.setFocus()
    for entry in entries * rounds:
        for key in (*entry, *[Qt.Key.Key_Backspace] * len(entry)):
            start, cpu = time.perf_counter(), time.thread_time()
            QTest.keyClick(widget, key)
            for _ in range(3):  # A layout asks for the next, and the last one for the paint.
                QApplication.sendPostedEvents()
            times.append(((time.perf_counter() - start) * 1000, (time.thread_time() - cpu) * 1000))
            await asyncio.sleep(0.003)
    return times


async def measure(folder):
    provider = Provider(Home(folder, "http://127.0.0.1:9"))
    everything = {key: each.default for key, each in SETTINGS.items()}
    await provider.settings.update(lambda stored: stored.with_policy(everything))
    async with windows.open_window(provider, "policy") as window:
        await window.warmed.wait()
        await asyncio.sleep(1)  # The other pages are still being imported.
        field = windows.find(window, "Headers timeout")
        windows.type_into(field, "")
        form = await keystrokes(field, FORM_ENTRIES, 8)
        await windows.click(window, "YAML")
        text = await keystrokes(window.page.source, TEXT_ENTRIES, 6)
    await provider.aclose()
    return {"form": form, "text view": text}


def run():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as folder:
        results = windows.run(measure(Path(folder)))
    for view, samples in results.items():
        times, cpu = zip(*samples, strict=True)
        yield Row(f"Policy keystroke in the {view}, p99 of CPU time", percentile(cpu, 0.99), under=16)
        yield Row(f"Policy keystroke in the {view}, p99", percentile(times, 0.99), under=16)
        yield Row(f"Policy keystroke in the {view}, worst", max(times), under=50)
