"""Preparing and judging a bundle, at the size of DSH's web profile and at ten times that."""

import tempfile
import time
from pathlib import Path

from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.compaction.verdict import judge
from tests.benchmarks.measure import Row, allocated_mib, interleaved
from tests.support.dsh import DshHome
from tests.support.presets import large_bundle, large_dump, survey_of


def milliseconds(work, clock=time.process_time):
    def measure():
        start = clock()
        work()
        return (clock() - start) * 1000

    return measure


def jobs(lines):
    dump, bundle = large_dump(lines), large_bundle(lines)
    return {"prepare": lambda: prepare(survey_of(dump)), "verdict": lambda: judge(bundle)}


def growth():
    tenth = jobs(1200)
    for name, work in jobs(12_000).items():
        medians = interleaved(milliseconds(work), milliseconds(tenth[name]), runs=3)
        title = f"Bundle {name}, CPU: 12,000 lines"
        yield Row(title, *medians, "a tenth of it", within=15, allocated=allocated_mib(work))


def on_the_real_dsh(folder):
    dsh = DshHome(folder)
    ours, peer = interleaved(
        milliseconds(lambda: prepare(take_survey(dsh.profile("web"))), time.perf_counter),
        milliseconds(lambda: dsh.dump("web"), time.perf_counter),
        runs=5,
    )
    return Row("Read the web profile and prepare its four presets", ours, peer, "dsh --dump-config")


def run():
    yield from growth()
    with tempfile.TemporaryDirectory() as name:
        yield on_the_real_dsh(Path(name))
