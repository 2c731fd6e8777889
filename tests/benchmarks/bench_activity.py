"""The Activity page: opening it on a million attempts, and how far it lags behind the real DSH."""

import asyncio
import itertools
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

from siwc_desktop.core.home import Home
from siwc_desktop.core.usage.periods import DAY, Period
from siwc_desktop.core.usage.writer import append
from siwc_desktop.simulator import Gate, Pause, Reply
from siwc_desktop.ui.shell.sample_usage import sample_usage
from tests.benchmarks.measure import SHORT, Row
from tests.benchmarks.stalls import Stalls, started_window
from tests.support import window as windows
from tests.support.hosts import MODEL, SdkHost
from tests.support.waiting import until
from tests.support.world import temporary_world

ATTEMPTS = 10_000 if SHORT else 1_000_000
RUNS = 1 if SHORT else 5


def write_attempts(path):
    """Spread evenly over the last 29 days, so that the page has to count every one."""
    now = time.time()
    samples = itertools.cycle(sample_usage(now, ["a1", "b2"], ["orion", "vega", "lyra", "text"]))
    times = (now - 29 * DAY * (1 - number / ATTEMPTS) for number in range(ATTEMPTS))
    append(path, (entry._replace(at=at) for at, entry in zip(times, samples, strict=False)))


async def visit(home, stalls):
    async with started_window(home, "policy") as window, stalls.watching():
        start = time.perf_counter()
        window.go("activity")
        await until(lambda: window.page.name == "activity" and window.page.usage.overview)
        await windows.settle()
        elapsed = time.perf_counter() - start
        assert window.page.usage.overview.periods[Period.THIRTY_DAYS].total.requests == ATTEMPTS
    return elapsed * 1000


async def measure(home):
    work, stalls = f"Activity page, {ATTEMPTS:,} attempts", Stalls()
    median = statistics.median([await visit(home, stalls) for _ in range(RUNS)])
    return [Row(work, median, under=300), *stalls.rows(work)]


async def follow(world, host):
    """From sending a message in DSH to its row, and from killing the bridge to the end of that row."""
    shown, dropped = [], []
    async with started_window(world.home, "activity") as window:
        now = window.page.now
        for _ in range(RUNS):
            world.simulator.script(Reply(Pause(until=Gate()), "Never sent."))
            session, start = host.session(), time.perf_counter()
            turn = asyncio.ensure_future(asyncio.to_thread(session.run, "Hello"))
            await windows.sees(now, MODEL)
            shown.append(time.perf_counter() - start)
            await windows.sees(now, "Receiving the reply")
            [killed], start = now.processes.rows, time.perf_counter()
            host.bridge().kill()
            await until(lambda killed=killed: killed not in now.processes.rows)
            dropped.append(time.perf_counter() - start)
            await turn
            await windows.sees(now, "No request is running")
    return [
        Row("Activity page: a hanging request shows, worst", max(shown) * 1000, under=1000),
        Row("Activity page: a killed bridge drops out, worst", max(dropped) * 1000, under=2000),
    ]


def run():
    with temporary_world() as world, SdkHost(world.dsh) as host:
        host.session().run("DSH's first turn loads its own code.")
        yield from windows.run(follow(world, host))
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder), "http://127.0.0.1:9")
        # Elsewhere, or making the attempts would set this process's peak memory.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_attempts, (home.usage_file,))
        yield from windows.run(measure(home))
