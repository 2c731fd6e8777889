"""Preparing and judging a bundle, at the size of DSH's web profile and at ten and forty times that."""

import asyncio
import tempfile
import time
import tracemalloc
from pathlib import Path

import yaml

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.compaction.bundle import write_bundle
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.compaction.verdict import judge
from tests.benchmarks.measure import Row, interleaved
from tests.benchmarks.stalls import watching_stalls
from tests.support import window as ui
from tests.support.dsh import DshHome
from tests.support.presets import large_bundle, large_dump, survey_of


class PeerLoader(yaml.CSafeLoader):
    pass


PeerLoader.add_constructor("tag:yaml.org,2002:js", PeerLoader.construct_scalar)


def milliseconds(work, clock=time.process_time):
    def measure():
        start = clock()
        work()
        return (clock() - start) * 1000

    return measure


def peak_mib(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def in_memory(lines, runs):
    dump, bundle = large_dump(lines), large_bundle(lines)
    jobs = {"prepare": lambda: prepare(survey_of(dump)), "verdict": lambda: judge(bundle)}

    def only_load():
        return [yaml.load(data, PeerLoader) for data in (bundle.original, bundle.patch)]

    *ours, peer = interleaved(*map(milliseconds, (*jobs.values(), only_load)), runs=runs)
    for (name, work), figure in zip(jobs.items(), ours, strict=True):
        work_name = f"Bundle {name}, {lines:,} lines (CPU)"
        yield Row(work_name, figure, peer, "PyYAML's C loader, loading only", peak_mib=peak_mib(work))


def on_the_real_dsh(folder):
    dsh = DshHome(folder)
    ours, peer = interleaved(
        milliseconds(lambda: prepare(take_survey(dsh.profile("web"))), time.perf_counter),
        milliseconds(lambda: dsh.dump("web"), time.perf_counter),
        runs=5,
    )
    return Row("Read the web profile and prepare its four presets", ours, peer, "dsh --dump-config")


async def stall_during_the_verdict(folder):
    write_bundle(large_bundle(50_000), folder / "bundle", None)
    provider = Provider(Home(folder / "home", "http://127.0.0.1:9"))
    async with ui.open_window(provider, "compaction", environ={"PATH": ""}) as window:
        window.open_bundle(folder / "bundle")
        await ui.sees(window, "Install waits")
        bar, banner = window.page.pane.viewer.view.verticalScrollBar(), window.page.pane.banner
        async with watching_stalls() as stalls:
            while "Install waits" in banner.text.text():
                bar.setValue((bar.value() + 3) % bar.maximum())
                await asyncio.sleep(0.016)
    await provider.aclose()
    return Row("Longest stall while scrolling during a 50,000-line verdict", stalls.longest_ms)


def run():
    for lines, runs in ((1200, 9), (12_000, 5), (50_000, 1)):
        yield from in_memory(lines, runs)
    with tempfile.TemporaryDirectory() as name:
        yield on_the_real_dsh(Path(name))
        yield ui.run(stall_during_the_verdict(Path(name)))
