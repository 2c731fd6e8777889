"""Launch to a painted diff, beside Meld. It reads an X server's pixels, so it runs on Linux only.

Both launches are timed from outside, until the colour of a changed line is on the X server's screen.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from siwc_desktop import RESOURCES
from siwc_desktop.base.diff import Side
from siwc_desktop.dsh.compaction.bundle import ORIGINAL
from siwc_desktop.dsh.compaction.composition import Composition
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import Survey
from siwc_desktop.dsh.contract import PATCH, PINNED_DSH
from siwc_desktop.ui.diff.painting import Colours
from tests.benchmarks.display import pixels
from tests.benchmarks.measure import Row, interleaved, resident_mib

TIMEOUT_SECONDS = 120
QUIET_SECONDS = 0.6
#: An inserted line and a changed one, in Meld's light scheme.
MELD_COLOURS = ("#d0ffa3", "#bdddff")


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


def wait_until(condition):
    give_up = time.perf_counter() + TIMEOUT_SECONDS
    while not condition():
        assert time.perf_counter() < give_up, "the screen never showed what was waited for"
        time.sleep(0.004)


def wait_until_quiet(process):
    """Until it has used next to no CPU for a while."""
    watched, since, used = psutil.Process(process.pid), time.perf_counter(), 0
    while time.perf_counter() - since < QUIET_SECONDS:
        time.sleep(0.02)
        if (now := sum(watched.cpu_times()[:2])) - used > 0.025:
            since, used = time.perf_counter(), now
    assert process.poll() is None, "the program stopped"


@contextmanager
def painted(screen, colours, *command):
    """Gives the running program, and the milliseconds until it showed a stretch of one of `colours`."""
    stretches = [(bytes.fromhex(colour[1:])[::-1] + b"\xff") * 16 for colour in colours]

    def shown():
        return any(screen.find(stretch, 0) >= 0 for stretch in stretches)

    wait_until(lambda: not shown())
    start = time.perf_counter()
    with running(*command) as process:
        wait_until(shown)
        yield process, (time.perf_counter() - start) * 1000


def launch_ours(bundle, screen, peaks):
    command = Path(sys.executable).with_name("siwc-desktop"), bundle
    with painted(screen, [Colours().line[Side.NEW].name()], *command) as (process, milliseconds):
        # Memory is read once the verdict has been computed as well.
        wait_until_quiet(process)
        peaks.append(resident_mib(process.pid))
    return milliseconds


def launch_meld(bundle, screen):
    with painted(screen, MELD_COLOURS, "meld", bundle / ORIGINAL, bundle / PATCH) as (_, milliseconds):
        return milliseconds


def run():
    if sys.platform != "linux":
        return
    with tempfile.TemporaryDirectory() as folder, pixels() as screen:
        os.environ |= {
            "HOME": folder,
            "XDG_DATA_HOME": folder,
            "SIWC_HOME": "",
            "DSH_HOME": f"{folder}/dsh",
            "SIWC_SANDBOX_URL": "http://127.0.0.1:9",
            "GSETTINGS_BACKEND": "memory",
            "NO_AT_BRIDGE": "1",
        }
        for lines, runs in ((1200, 7), (50_000, 3)):
            bundle, peaks = write_bundle(Path(folder, str(lines)), lines), []
            times = interleaved(
                partial(launch_ours, bundle, screen, peaks), partial(launch_meld, bundle, screen), runs=runs
            )
            yield Row(f"Launch to painted diff, {lines:,} lines", *times, "Meld", faster=2)
            yield Row(f"Peak memory with the verdict, {lines:,} lines", max(peaks), unit="MiB", under=200)
