"""Commands from spawn to exit, on a usual data folder and on one ten times as large."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from siwc_desktop import __version__
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.writer import append
from siwc_desktop.simulator import Simulator
from tests.benchmarks.bench_commands import SIWC, milliseconds
from tests.benchmarks.measure import Row, interleaved
from tests.support.accounts import sign_in_blocking
from tests.support.commands import environment
from tests.support.usage import assorted

COMMANDS = (
    "status",
    "usage --since 30d --by day",
    "usage export {folder}/usage.csv",
    "accounts",
    "models",
    "settings export {folder}/settings.json",
    "settings import {folder}/settings.json --yes",
)


def fill(home, scale):
    """For each `scale`: 2 accounts, 10,000 attempts, 10 context sizes, and 2 running DSHs of 4 requests."""
    now = time.time()
    for _ in range(2 * scale):
        sign_in_blocking(home, new=True)
    append(home.usage_file, assorted(10_000 * scale, now, 29 * DAY))
    sizes = {f"model-{number}": 100_000 for number in range(10 * scale)}
    Provider(home)._parts.settings.update_blocking(lambda stored: replace(stored, context_overrides=sizes))
    requests = tuple(LiveRequest(id_, "model-1", Purpose.CHAT, Stage.STREAMING, now, now) for id_ in range(4))
    files = [LiveFile(home.running_folder) for _ in range(2 * scale)]
    for number, file in enumerate(files):
        file.write(Process(1, str(number), os.getpid(), now, __version__, Host(f"p{number}"), requests))
    return files


def measure(scale):
    with tempfile.TemporaryDirectory() as folder, Simulator() as simulator:
        home = Home(Path(folder, "data"), simulator.url, "file")
        files, env = fill(home, scale), environment(home, DSH_HOME=folder)
        commands = ([SIWC, *(word.format(folder=folder) for word in each.split())] for each in COMMANDS)
        figures = interleaved(*(partial(milliseconds, each, env) for each in commands), runs=3)
        for file in files:
            file.remove()
        return [*figures, milliseconds([SIWC, "reset", "--yes"], env)]


def run():
    names = [each.partition(" {")[0] for each in (*COMMANDS, "reset")]
    for name, usual, large in zip(names, measure(1), measure(10), strict=True):
        yield Row(f"`siwc {name}`, ten times the data", large, usual, "usual data", within=10)
