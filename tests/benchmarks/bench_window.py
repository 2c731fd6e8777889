"""Stalls of the window's event loop: after launch, between pages, in a stream, with large catalogs."""

import asyncio
import json
import multiprocessing
import tempfile
from contextlib import contextmanager
from pathlib import Path

from siwc_desktop.simulator import Reply, Simulator, Text
from siwc_desktop.ui.pages.registry import PAGES
from tests.benchmarks.signed_in import signed_in_home
from tests.benchmarks.stalls import Stalls, started_window
from tests.support import window as windows
from tests.support.waiting import until

DELTAS = 2000
#: How much text each model has that we do not use. The second makes thousands of small entries.
INSTRUCTIONS = (20_000, 0)


def large_catalog(sample, instructions):
    """Just under 8 MiB of entries like the first one."""
    entry = sample["models"][0] | {"base_instructions": "x" * instructions}
    count = ((8 << 20) - 4096) // (len(json.dumps(entry)) + 16)
    return {"models": [entry | {"slug": f"model-{n}", "display_name": f"Model {n}"} for n in range(count)]}


def serve(root, pipe):
    with Simulator(record=False) as simulator:
        pipe.send(signed_in_home(root, simulator))
        simulator.respond_with(lambda _: Reply(Text(["word "] * DELTAS), pace=0.001))
        sample = simulator.catalog
        while (instructions := pipe.recv()) is not None:
            simulator.catalog = large_catalog(sample, instructions)
            pipe.send(len(simulator.catalog["models"]))


@contextmanager
def service(root):
    """A simulator in another process, or its work would count as ours. Gives the home and the pipe."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(root, theirs))
    process.start()
    theirs.close()
    try:
        yield ours.recv(), ours
    finally:
        ours.send(None)
        process.join()


async def tour(window, rounds, pause):
    stalls = Stalls()
    async with stalls.watching():
        for name in [*(name for name in PAGES if name != "account"), "account"] * rounds:
            await windows.go(window, name)
            await asyncio.sleep(pause)
    return stalls


async def press(window, name, stalls):
    """Click, and wait for the button to get its name back."""
    button = windows.find(window, name)
    async with stalls.watching():
        button.click()
        await asyncio.sleep(0.01)
        await until(lambda: button.text() == name)
    assert window.page.error is None


async def models(window, pipe):
    await windows.go(window, "models")
    await press(window, "Test this model", streaming := Stalls())
    rows = streaming.rows(f"Streaming {DELTAS:,} deltas")
    for instructions in INSTRUCTIONS:
        pipe.send(instructions)
        count, refreshing = pipe.recv(), Stalls()
        for _ in range(5):
            await press(window, "Refresh", refreshing)
        assert len(window.context.provider._parts.catalogs.cached().models) == count
        rows += refreshing.rows(f"An 8 MiB catalog of {count:,} models")
    search, searching = windows.find(window, "Search models"), Stalls()
    async with searching.watching():
        for text in ("m", "model", "model 1", "model 12", "nothing", ""):
            windows.type_into(search, text)
            await asyncio.sleep(0.05)
    return rows + searching.rows("Searching it")


async def measure(home, pipe):
    starting = Stalls()
    async with started_window(home, "account", starting) as window:
        return [
            *starting.rows("Start-up work after the first paint"),
            *(await tour(window, 1, 0.3)).rows("Page switch, first visits"),
            *(await tour(window, 10, 0.05)).rows("Page switch"),
            *await models(window, pipe),
        ]


def run():
    with tempfile.TemporaryDirectory() as folder, service(Path(folder)) as (home, pipe):
        yield from windows.run(measure(home, pipe))
