"""Runs the named benchmarks, or all of them, each in a process of its own, and prints one table."""

import importlib
import multiprocessing
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def rows_of(name):
    return list(importlib.import_module(f"tests.benchmarks.bench_{name}").run())


def cells(row):
    result, target, met = row.verdict()
    return [
        row.work,
        f"{row.ours:,.1f} {row.unit}",
        "" if row.peer is None else f"{row.peer:,.1f} {row.unit} ({row.peer_name})",
        result,
        {None: "", True: f"{target}: met", False: f"{target}: **missed**"}[met],
        "" if row.peak_mib is None else f"{row.peak_mib:.0f} MiB",
    ]


def main(names):
    if unknown := set(names) - set(NAMES):
        sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}. There are: {', '.join(NAMES)}.")
    print(f"{sys.platform} {platform.machine()}, {os.cpu_count()} cores, Python {sys.version.split()[0]}")
    print("\n| Work | Median | Peer | Result | Target | Peak memory |\n|---|--:|--:|--:|---|--:|")
    for name in names or NAMES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for row in pool.submit(
                importlib.import_module("tests.benchmarks.__main__").rows_of, name
            ).result():
                print("| " + " | ".join(cells(row)) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
