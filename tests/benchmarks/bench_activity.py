"""The Activity page: opening it on full records, and how far it lags behind the real DSH."""

import asyncio
import itertools
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from siwc_desktop.core.home import Home
from siwc_desktop.core.tasks.database import Attempted
from siwc_desktop.core.usage.periods import DAY, Period
from siwc_desktop.core.usage.writer import append
from siwc_desktop.simulator import Gate, Pause, Reply
from siwc_desktop.ui.shell.sample_usage import sample_usage
from tests.benchmarks.measure import SHORT, Row
from tests.benchmarks.stalls import Stalls, started_window
from tests.support import window as windows
from tests.support.commands import environment
from tests.support.hosts import SdkHost
from tests.support.tasks import store_tasks, task
from tests.support.waiting import until
from tests.support.world import temporary_world

ATTEMPTS = 10_000 if SHORT else 1_000_000
TASKS = 100 if SHORT else 10_000
RUNS = 1 if SHORT else 5


def write_records(home):
    """Spread evenly over the last 29 days, so that the page has to count every one."""
    now = time.time()
    samples = itertools.cycle(sample_usage(now, ["a1", "b2"], ["orion", "vega", "lyra", "text"]))
    times = (now - 29 * DAY * (1 - number / ATTEMPTS) for number in range(ATTEMPTS))
    entries = [entry._replace(at=at) for at, entry in zip(times, samples, strict=False)]
    append(home.usage_file, entries)
    states = itertools.cycle(["done"] * 16 + ["stopped"] * 3 + ["paused"])
    changes = []
    for number, state in zip(range(TASKS), states, strict=False):
        own = entries[number * ATTEMPTS // TASKS : number * ATTEMPTS // TASKS + 50]
        parent = f"t{number - 1}" if number % 5 == 1 else None
        code = None if state == "done" else "USAGE_LIMIT_REACHED"
        changes += [task(f"t{number}", state, ago=now - own[0].at, parent=parent, code=code)]
        changes += [Attempted(f"t{number}", entry) for entry in own]
    store_tasks(home, *changes)


async def visit(home, stalls):
    async with started_window(home, "policy") as window, stalls.watching():
        start = time.perf_counter()
        window.go("activity")
        await until(
            lambda: (
                window.page.name == "activity" and window.page.usage.overview and window.page.tasks.rows.rows
            )
        )
        await windows.settle()
        elapsed = time.perf_counter() - start
        assert window.page.usage.overview.periods[Period.THIRTY_DAYS].total.requests == ATTEMPTS
    return elapsed * 1000


async def measure(home):
    work, stalls = f"Activity page, {ATTEMPTS:,} attempts and {TASKS:,} tasks", Stalls()
    median = statistics.median([await visit(home, stalls) for _ in range(RUNS)])
    return [Row(work, median, under=300), *stalls.rows(work), *commands(home)]


def commands(home):
    for words in (["tasks"], ["tasks", "--json"]):
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            command = [sys.executable, "-m", "siwc_desktop", *words]
            subprocess.run(command, env=environment(home), check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - start)
        yield Row(f"siwc {' '.join(words)}, {TASKS:,} tasks", statistics.median(times) * 1000)


async def follow(world, host):
    """From sending a message in DSH to its row, and from killing the bridge to the end of that row."""
    shown, dropped = [], []
    async with started_window(world.home, "activity") as window:
        now = window.page.now
        for _ in range(RUNS):
            world.simulator.script(Reply(Pause(until=(gate := Gate())), "Never sent."))
            session, start = host.session(), time.perf_counter()
            turn = asyncio.ensure_future(asyncio.to_thread(session.run, "Hello"))
            await until(lambda session=session: session.id in window.page.tasks.rows.rows)
            shown.append(time.perf_counter() - start)
            await until(gate.reached.is_set)
            [killed], start = now.processes.rows, time.perf_counter()
            host.bridge().kill()
            await until(lambda killed=killed: killed not in now.processes.rows)
            dropped.append(time.perf_counter() - start)
            await turn
            await windows.sees(now, "No request is running")
    return [
        Row("Activity page: a new task shows, worst", max(shown) * 1000, under=1000),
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
            pool.apply(write_records, (home,))
        yield from windows.run(measure(home))
