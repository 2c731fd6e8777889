"""Launch to first paint, and the longest stalls of the window's event loop."""

import asyncio
import copy
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import aclosing, contextmanager
from pathlib import Path

import psutil

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Reply, Simulator, Text
from tests.benchmarks.measure import Row, interleaved
from tests.support.accounts import sign_in
from tests.support.commands import environment

FRAME_MS = 16

# Both contenders report on the loop's first turn after their window has been painted and flushed.
_REPORT = """
import os, sys, time
def report():
    os.write(1, (" ".join([*sys.modules, str(time.process_time())]) + "\\n").encode())
    os.read(0, 1)
    os._exit(0)
"""
_EMPTY = """
import asyncio
from PySide6.QtWidgets import QApplication, QMainWindow
import qasync
class Window(QMainWindow):
    def paintEvent(self, event):
        asyncio.get_running_loop().call_soon(report)
async def main():
    window = Window()
    window.resize(1000, 720)
    window.show()
    await asyncio.Event().wait()
app = QApplication([])
asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(app)).run(main())
"""
# The real command, with the window's `painted` event swapped for the report.
_OURS = """
import asyncio
class Event(asyncio.Event):
    def set(self):
        if sys._getframe(1).f_code.co_qualname == "Window.paintEvent":
            asyncio.get_running_loop().call_soon(report)
        else:
            super().set()
asyncio.Event = Event
from siwc_desktop.ui.main import main
main([])
"""


@contextmanager
def _display():
    """Variables for a real X server where there can be one, because the offscreen platform flatters."""
    if sys.platform != "linux":
        yield {"QT_QPA_PLATFORM": ""}
        return
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield {"DISPLAY": f":{server.stdout.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
        finally:
            server.terminate()


def _launch(program, env, samples):
    started = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _REPORT + program], env=env, **pipes) as process:
        modules = process.stdout.readline().decode().split()
        wall = (time.perf_counter() - started) * 1000
        assert modules, "the window was never painted"
        assert not {"httpx", "keyring", "cryptography"} & set(modules), "first paint needs neither"
        samples.append((float(modules[-1]) * 1000, psutil.Process(process.pid).memory_info().rss / 2**20))
    return wall


def _first_paint(home, folder, display):
    # An installed app has its byte code.
    env = environment(home, **display, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(folder / "cache"))
    if sys.platform == "linux":  # Users set no SIWC_HOME, and finding the default takes time.
        env.update(SIWC_HOME="", XDG_DATA_HOME=str(folder))
    ours, empty = [], []
    walls = interleaved(lambda: _launch(_OURS, env, ours), lambda: _launch(_EMPTY, env, empty), runs=15)
    (our_cpu, our_mib), (empty_cpu, _) = (
        map(statistics.median, zip(*each[1:], strict=True)) for each in (ours, empty)
    )
    yield Row("Launch to first paint, signed in", *walls, "empty qasync window", within=1.5, peak_mib=our_mib)
    yield Row("The same, in CPU time", our_cpu, empty_cpu, "empty qasync window", within=1.5)
    yield Row("Resident at first paint", our_mib, unit="MiB", under=100)


def _large_catalog(sample, instructions):
    """Just under 8 MiB of entries like the first one, each with this much text that we do not use."""
    entry = copy.deepcopy(sample["models"][0]) | {"base_instructions": "x" * instructions}
    count = ((8 << 20) - 4096) // (len(json.dumps(entry)) + 16)
    return {"models": [entry | {"slug": f"model-{n}", "display_name": f"Model {n}"} for n in range(count)]}


async def _stalls(home, simulator):
    from siwc_desktop.ui.pages.registry import PAGES
    from tests.benchmarks.stalls import watching_stalls
    from tests.support.window import find, go, open_window, type_into

    rows = []

    def add(work, stalls):
        rows.append(Row(f"Longest stall: {work}", stalls.longest_ms, under=FRAME_MS))
        rows.append(Row("The same, in the UI thread's CPU time", stalls.longest_cpu_ms, under=FRAME_MS))

    async def press(name):
        """Click, and wait for the button to get its name back."""
        button = find(window, name)
        async with watching_stalls() as stalls:
            button.click()
            await asyncio.sleep(0.01)
            while button.text() != name:
                await asyncio.sleep(0.01)
        assert window.page.error is None
        return stalls

    async with aclosing(Provider(home)) as provider, open_window(provider) as window:
        await window.warmed.wait()
        await asyncio.sleep(1)
        for visit in ("first visit to each page", "switching pages"):
            async with watching_stalls() as stalls:
                for name in (*list(PAGES)[1:], "account"):
                    await go(window, name)
                    await asyncio.sleep(0.3)
            add(visit, stalls)

        await go(window, "models")
        simulator.script(Reply(Text(["word "] * 2000), pace=0.001))
        add("streaming 2,000 deltas", await press("Test this model"))
        sample = simulator.catalog
        for instructions in (20_000, 0):
            simulator.catalog = _large_catalog(sample, instructions)
            count = len(simulator.catalog["models"])
            add(f"an 8 MiB catalog of {count:,} models", await press("Refresh"))
            assert len(provider.catalogs.cached().models) == count
        search = find(window, "Search models")
        async with watching_stalls() as stalls:
            type_into(search, "model 1")
        add("searching it", stalls)
    return rows


async def _prepare(home):
    async with aclosing(Provider(home)) as provider:
        await sign_in(provider)
        await provider.acknowledge_plan_notice()
        await provider.catalogs.refresh()


def run():
    from tests.support.window import run as run_on_qt

    with tempfile.TemporaryDirectory() as name, Simulator(record=False) as simulator, _display() as display:
        home = Home(
            Path(name, "siwc-desktop"), simulator.url, "keyring" if sys.platform == "win32" else "file"
        )
        asyncio.run(_prepare(home))
        yield from _first_paint(home, Path(name), display)
        os.environ.update(QT_QPA_PLATFORM="offscreen", DSH_HOME=str(Path(name, "dsh")))
        yield from run_on_qt(_stalls(home, simulator))
