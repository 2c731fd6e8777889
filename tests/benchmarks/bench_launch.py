"""From the start of the process to the window's first paint, beside an empty qasync window."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from siwc_desktop.simulator import Simulator
from tests.benchmarks.measure import Row, interleaved, resident_mib
from tests.benchmarks.signed_in import signed_in_home
from tests.support.commands import environment

# Both contenders report on the loop's first turn after their window has been painted and flushed.
_REPORT = """
import os, sys
def report():
    os.write(1, (" ".join(sys.modules) + "\\n").encode())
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


def launch(program, env, peaks):
    started = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _REPORT + program], env=env, **pipes) as process:
        modules = process.stdout.readline().decode().split()
        elapsed = time.perf_counter() - started
        assert modules, "the window was never painted"
        assert not {"httpx", "keyring", "cryptography", "yaml"} & set(modules), (
            "first paint needs none of these"
        )
        peaks.append(resident_mib(process.pid))
    return elapsed * 1000


def run():
    with tempfile.TemporaryDirectory() as folder, Simulator(record=False) as simulator:
        env = environment(signed_in_home(Path(folder, "siwc-desktop"), simulator))
        if sys.platform == "linux":  # Users set no SIWC_HOME, and finding the default takes time.
            env.update(SIWC_HOME="", XDG_DATA_HOME=folder)
        peaks = []
        times = interleaved(partial(launch, _OURS, env, peaks), partial(launch, _EMPTY, env, []), runs=21)
    yield Row("Launch to first paint, signed in", *times, "empty qasync window", within=1.7)
    yield Row("Peak memory at first paint", max(peaks), unit="MiB", under=100)
