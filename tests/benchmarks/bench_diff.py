"""The diff viewer: launch against Meld, and frame times. It needs Xvfb, so it runs on Linux only.

Our launch is timed from outside, until the colour of an added line is on the X server's screen.
"""

import mmap
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import psutil

from siwc_desktop.core.resources import RESOURCES
from siwc_desktop.dsh.compaction.bundle import ORIGINAL, PATCH, read_bundle
from siwc_desktop.dsh.compaction.composition import Composition
from siwc_desktop.dsh.compaction.names import PINNED_DSH
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import Survey
from siwc_desktop.dsh.diff import Diff, Side
from siwc_desktop.ui.widgets.diff.colours import Colours
from siwc_desktop.ui.widgets.diff.viewer import DiffViewer
from tests.benchmarks.measure import Row, interleaved, percentile
from tests.support.window import application

PATIENCE = 120
QUIET_SECONDS = 0.6


def write_bundle(folder, lines):
    """A bundle made by the real code, from copies of a sample preset that fill about `lines` lines."""
    head, preset, _ = (RESOURCES / "sample-profile.yml").read_text("utf-8").split("\n- id: preset-", 2)
    preset = f"\n- id: preset-{preset}"
    copies = (preset.replace("coding", f"coding-{n}") for n in range(round(lines / preset.count("\n"))))
    composition = Composition(f"{head}{''.join(copies)}\n")
    folder.mkdir()
    for name, data in prepare(Survey("bench", PINNED_DSH, composition, composition, [])).bundle.files.items():
        (folder / name).write_bytes(data)
    return folder


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)  # Meld has a worker that would outlive it.


@contextmanager
def x_screen(folder):
    """Starts an X server for this process and its children, and gives its pixels."""
    options = ("-displayfd", "1", "-screen", "0", "1280x900x24", "-noreset", "-fbdir", folder)
    with running("Xvfb", *options, stdout=subprocess.PIPE, text=True) as server:
        os.environ |= {"DISPLAY": f":{server.stdout.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
        with (folder / "Xvfb_screen0").open("rb") as file:
            yield mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def wait_until(condition):
    give_up = time.perf_counter() + PATIENCE
    while not condition():
        assert time.perf_counter() < give_up, "the screen never showed what was waited for"
        time.sleep(0.004)


def settled_at(process):
    """The moment after which a process used next to no CPU for a while."""
    watched, since, used = psutil.Process(process.pid), time.perf_counter(), 0
    while time.perf_counter() - since < QUIET_SECONDS:
        time.sleep(0.02)
        if (now := sum(watched.cpu_times()[:2])) - used > 0.025:
            since, used = time.perf_counter(), now
    assert process.poll() is None, "the program stopped"
    return since


def launch_ours(bundle, screen, peaks):
    colour = Colours().line[Side.NEW]
    added_line = bytes([colour.blue(), colour.green(), colour.red(), 255]) * 16
    wait_until(lambda: screen.find(added_line, 0) < 0)
    start = time.perf_counter()
    with running(sys.executable, "-m", "siwc_desktop.ui.main", bundle) as process:
        wait_until(lambda: screen.find(added_line, 0) >= 0)
        painted = time.perf_counter()
        # Memory is read once the verdict has been computed as well.
        settled_at(process)
        status = Path(f"/proc/{process.pid}/status").read_text()
        peaks.append(int(status.partition("VmHWM:")[2].split()[0]) / 1024)
    return (painted - start) * 1000


def launch_meld(bundle):
    start = time.perf_counter()
    with running("meld", bundle / ORIGINAL, bundle / PATCH) as process:
        return (settled_at(process) - start) * 1000


def frame_times(old, new):
    """Milliseconds for each scroll step and its paint: wheel notches, pages and jumps, folded and not."""
    app, chance, times = application(), random.Random(1), []
    viewer = DiffViewer(run=print)
    viewer.resize(1260, 880)
    viewer.set_diff(Diff(old, new), "Before", "After")
    viewer.show()
    while not viewer.windowHandle().isExposed():
        app.processEvents()
    app.processEvents()
    bar = viewer.view.verticalScrollBar()
    for folded in (True, False):
        viewer.view.document.fold_unchanged(folded)
        viewer.view.refresh()
        steps = [3 * bar.singleStep()] * 100 + [bar.pageStep()] * 50
        for step in steps + [chance.randrange(bar.maximum()) for _ in range(50)]:
            start = time.perf_counter()
            bar.setValue((bar.value() + step) % bar.maximum())
            app.processEvents()
            times.append((time.perf_counter() - start) * 1000)
    viewer.close()
    return times


def chinese_texts():
    chance = random.Random(2)
    characters = [chr(0x4E00 + 7 * n) for n in range(1500)]
    old = [f"提示{n}: {''.join(chance.choices(characters, k=chance.randrange(300)))}\n" for n in range(5000)]
    return "".join(old), "".join(line.replace(characters[0], "改") for line in old)


def scrolling_in(texts):
    """Qt must let go of the X server before it stops, so the frames are drawn by a process of their own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(frame_times, *texts).result()


def run():
    if sys.platform != "linux":
        return
    with tempfile.TemporaryDirectory() as name, x_screen(folder := Path(name)) as screen:
        os.environ |= {
            "HOME": name,
            "SIWC_HOME": str(folder / "siwc"),
            "DSH_HOME": str(folder / "dsh"),
            "SIWC_SANDBOX_URL": "http://127.0.0.1:9",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/absent",
            "GSETTINGS_BACKEND": "memory",
            "GDK_BACKEND": "x11",
            "NO_AT_BRIDGE": "1",
            # An installed app has its byte code; the warm-up round writes it.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(folder / "cache"),
        }
        texts = {"long Chinese lines": chinese_texts()}
        for lines, faster, runs in ((1200, 4, 5), (50_000, 8, 3)):
            bundle, peaks = write_bundle(folder / str(lines), lines), []
            texts[f"{lines:,} lines"] = read_bundle(bundle).comparison[:2]
            times = interleaved(
                partial(launch_ours, bundle, screen, peaks), partial(launch_meld, bundle), runs=runs
            )
            yield Row(f"Launch to painted diff, {lines:,} lines", *times, "Meld, settled", faster=faster)
            yield Row(f"Peak memory with the verdict, {lines:,} lines", max(peaks), unit="MiB", under=200)
        for title, pair in texts.items():
            frames = scrolling_in(pair)
            yield Row(f"Diff scrolling, {title}: p99 frame", percentile(frames, 0.99), under=16)
            yield Row(f"Diff scrolling, {title}: worst frame", max(frames), under=50)
