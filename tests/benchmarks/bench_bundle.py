"""Preparing and judging a bundle, at the size of DSH's web profile and at ten times that."""

import tempfile
import time
from pathlib import Path

import yaml

from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.compaction.verdict import judge
from tests.benchmarks.measure import Row, allocated_mib, interleaved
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


def in_memory(lines, runs):
    dump, bundle = large_dump(lines), large_bundle(lines)
    jobs = {"prepare": lambda: prepare(survey_of(dump)), "verdict": lambda: judge(bundle)}

    def only_load():
        return [yaml.load(data, PeerLoader) for data in (bundle.original, bundle.patch)]

    *ours, peer = interleaved(*map(milliseconds, (*jobs.values(), only_load)), runs=runs)
    for (name, work), figure in zip(jobs.items(), ours, strict=True):
        work_name = f"Bundle {name}, {lines:,} lines (CPU)"
        yield Row(work_name, figure, peer, "PyYAML's C loader, loading only", allocated=allocated_mib(work))


def on_the_real_dsh(folder):
    dsh = DshHome(folder)
    ours, peer = interleaved(
        milliseconds(lambda: prepare(take_survey(dsh.profile("web"))), time.perf_counter),
        milliseconds(lambda: dsh.dump("web"), time.perf_counter),
        runs=5,
    )
    return Row("Read the web profile and prepare its four presets", ours, peer, "dsh --dump-config")


def run():
    for lines, runs in ((1200, 9), (12_000, 3)):
        yield from in_memory(lines, runs)
    with tempfile.TemporaryDirectory() as name:
        yield on_the_real_dsh(Path(name))
