"""The Timing page, from opening it to its painted figures, against `json.loads` on each line."""

import json
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

from siwc_desktop.core.home import Home
from siwc_desktop.core.timing.summary import summarize
from siwc_desktop.core.timing.writer import record_files
from tests.benchmarks.measure import Row, allocated_mib
from tests.benchmarks.stalls import Stalls, started_window
from tests.support import window as windows
from tests.support.timing import STARTED, assorted, completed, store
from tests.support.waiting import until

RUNS = 3


def write_records(folder, count):
    store(folder, assorted(count))


def parse_each_line(folder):
    start = time.perf_counter()
    for path in record_files(folder):
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                json.loads(line)
    return (time.perf_counter() - start) * 1000


async def visit(home, count, stalls):
    """The time to open the page in a new window. `stalls` also watches one more record arrive."""
    async with started_window(home, "policy") as window, stalls.watching():
        start = time.perf_counter()
        window.go("timing")
        await until(lambda: window.page.name == "timing" and window.page.summary)
        await windows.settle()
        elapsed = time.perf_counter() - start
        before = window.page.summary.attempts
        assert before >= count
        window.context.provider._parts.timing.write(completed())
        await until(lambda: window.page.summary.attempts > before)
    return elapsed * 1000


async def filter_once(home, count, stalls):
    """The time to show the last 30 days. The files are new, so none is skipped: the worst case."""
    async with started_window(home, "timing") as window:
        page = await until(lambda: window.pages.get("timing"))
        everything = await until(lambda: page.summary)
        window.context.provider._parts.clock = lambda: STARTED + count * 47
        async with stalls.watching():
            start = time.perf_counter()
            page.period.activated.emit(page.period.count() - 1)
            await until(lambda: page.summary is not everything)
            await windows.settle()
            elapsed = time.perf_counter() - start
        assert page.summary.attempts >= min(count, 30 * 86_400 // 47)
    return elapsed * 1000


async def measure(home, count, within):
    folder, stalls = home.root / "timing", Stalls()
    # Elsewhere, or making the records would set this process's peak memory.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(write_records, (folder, count))
    rounds = [(await visit(home, count, stalls), parse_each_line(folder)) for _ in range(RUNS)]
    opening, parsing = map(statistics.median, zip(*rounds, strict=True))
    filtering = statistics.median([await filter_once(home, count, stalls) for _ in range(RUNS)])
    work = f"Timing page, {count:,} records"
    stall_rows = stalls.rows(work)  # First, because tracing allocations raises the resident peak.
    memory = allocated_mib(lambda: summarize(folder))
    return [
        Row(work, opening, parsing, "json.loads on each line", within=within, allocated=memory),
        Row(f"{work}, choosing a period", filtering, parsing, "json.loads on each line", within=within),
        *stall_rows,
    ]


def run():
    for count, within in ((10_000, None), (100_000, 2)):
        with tempfile.TemporaryDirectory() as folder:
            yield from windows.run(measure(Home(Path(folder), "http://127.0.0.1:9"), count, within))
