"""The Timing page, from opening it to its painted figures, against `json.loads` on each line."""

import asyncio
import gc
import json
import os
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.timing.log import record_files
from siwc_desktop.core.timing.summary import summarize
from tests.benchmarks.measure import Row
from tests.benchmarks.stalls import watching_stalls
from tests.support import window as windows
from tests.support.timing import assorted, completed, store
from tests.support.waiting import until

RUNS = 5


def parse_each_line(folder):
    start = time.perf_counter()
    for path in record_files(folder):
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                json.loads(line)
    return (time.perf_counter() - start) * 1000


async def visit(home, count):
    """The time to open the page, its longest stall, and the longest stall when one more record arrives."""
    provider = Provider(home)
    async with windows.open_window(provider, "policy") as window:
        await window.warmed.wait()
        await asyncio.sleep(0.6)  # The other pages are still being imported.
        gc.collect()
        gc.freeze()  # As the program does after its start.
        async with watching_stalls() as opening:
            start = time.perf_counter()
            window.go("timing")
            await until(lambda: window.page.name == "timing" and window.page.summary)
            await windows.settle()
            elapsed = (time.perf_counter() - start) * 1000
        before = window.page.summary.attempts
        assert before >= count
        async with watching_stalls() as following:
            provider.timing.write(completed())
            await until(lambda: window.page.summary.attempts > before)
    await provider.aclose()
    return elapsed, opening.longest_ms, opening.longest_cpu_ms, following.longest_ms


def peak_mib(folder):
    tracemalloc.start()
    summarize(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


async def measure(home, count):
    folder = home.root / "timing"
    store(folder, assorted(count))
    rounds = [(parse_each_line(folder), *await visit(home, count)) for _ in range(RUNS)]
    peer, ours, opening, opening_cpu, following = zip(*rounds, strict=True)
    work = f"Timing page, {count:,} records"
    return [
        Row(
            work,
            statistics.median(ours),
            statistics.median(peer),
            "json.loads on each line",
            within=2 if count == 100_000 else None,
            peak_mib=peak_mib(folder),
        ),
        Row(f"{work}: longest stall while opening", statistics.median(opening), under=16),
        Row(f"{work}: the same in CPU time", statistics.median(opening_cpu), under=16),
        Row(f"{work}: worst stall, first opening included", max(opening + following), under=50),
        Row(f"{work}: longest stall on a new record", statistics.median(following), under=16),
    ]


def run():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    for count in (100_000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            yield from windows.run(measure(Home(Path(folder), "http://127.0.0.1:9"), count))
