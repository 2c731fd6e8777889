"""Runs the named benchmarks, or all of them, each in a process of its own, and prints one table."""

import compileall
import importlib
import multiprocessing
import os
import platform
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import siwc_desktop
from tests.benchmarks.display import display

#: `plan` counts credits, not time, so it has its own options and table.
NAMES = sorted(
    {path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")} - {"plan"}
)


def print_rows(name):
    for row in importlib.import_module(f"tests.benchmarks.bench_{name}").run():
        print("| " + " | ".join(cells(row)) + " |", flush=True)


def cells(row):
    result, target, met = row.verdict()
    return [
        row.work,
        f"{row.ours:,.1f} {row.unit}",
        "" if row.peer is None else f"{row.peer:,.1f} {row.unit} ({row.peer_name})",
        result,
        {None: "", True: f"{target}: met", False: f"{target}: **missed**"}[met],
        row.memory(),
    ]


def main(arguments):
    if arguments[:1] == ["plan"]:
        importlib.import_module("tests.benchmarks.bench_plan").main(arguments[1:])
        return
    names = [each for each in arguments if each != "--short"]
    if "--short" in arguments:
        os.environ["BENCH_SHORT"] = "1"
    if unknown := set(names) - set(NAMES):
        known = f"{', '.join(NAMES)}; and plan, which runs alone"
        sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}. There are: {known}.")
    print(f"{sys.platform} {platform.machine()}, {os.cpu_count()} cores, Python {sys.version.split()[0]}")
    print("\n| Work | Median | Peer | Result | Target | Peak memory |\n|---|--:|--:|--:|---|--:|", flush=True)
    started = time.perf_counter()
    # An installed app has its byte code, as every peer does, but a checkout may have none.
    compileall.compile_dir(Path(siwc_desktop.__file__).parent, quiet=1)
    # Another process cannot find a function of `__main__`.
    measure = importlib.import_module("tests.benchmarks.__main__").print_rows
    failed = []
    with display():
        for name in names or NAMES:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                if error := pool.submit(measure, name).exception():
                    traceback.print_exception(error)
                    failed.append(name)
    print(f"\nThis took {time.perf_counter() - started:.0f} s.")
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
