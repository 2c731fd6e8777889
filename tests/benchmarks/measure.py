"""What every benchmark shares. A `bench_*` module has a `run()` that yields rows."""

import os
import statistics
import sys
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import psutil

MIB = 1 << 20
#: Set by `--short`, which takes one sample of each row: enough to see that a benchmark works.
SHORT = "BENCH_SHORT" in os.environ


@dataclass(frozen=True)
class Row:
    """One result. Give at most one of the four targets."""

    work: str
    ours: float
    peer: float | None = None
    peer_name: str = ""
    unit: str = "ms"
    #: The peer must take at least this many times as long as we do.
    faster: float | None = None
    #: We may take at most this many times as long as the peer.
    within: float | None = None
    #: We may take at most this much longer than the peer.
    adds: float | None = None
    #: Our own figure must stay below this.
    under: float | None = None
    #: From `resident_mib`, for work that has a process to itself.
    resident: float | None = None
    #: From `allocated_mib`, for work that shares its process with the peer.
    allocated: float | None = None

    def verdict(self):
        """The comparison, the target, and whether it was met (None without a target)."""
        if self.faster:
            ratio = self.peer / self.ours
            return f"{ratio:.1f}x faster", f"{self.faster:g}x faster", ratio >= self.faster
        if self.within:
            ratio = self.ours / self.peer
            return f"{ratio:.2f}x", f"within {self.within:g}x", ratio <= self.within
        if self.adds:
            added = self.ours - self.peer
            return f"{added:+.1f} {self.unit}", f"adds at most {self.adds:g} {self.unit}", added <= self.adds
        if self.under:
            return "", f"under {self.under:g} {self.unit}".strip(), self.ours < self.under
        return f"{self.ours / self.peer:.2f}x" if self.peer else "", "", None

    def memory(self):
        if self.resident is not None:
            return f"{self.resident:.0f} MiB"
        return "" if self.allocated is None else f"{self.allocated:.1f} MiB allocated"


def interleaved(*contenders, runs=9):
    """Call each contender in turn, after one warm-up round, and give the median of what each returned."""
    rounds = [[contender() for contender in contenders] for _ in range(2 if SHORT else runs + 1)]
    return [statistics.median(samples) for samples in zip(*rounds[1:], strict=True)]


def rotated(*contenders, runs):
    """Each round starts with another contender. Each returns some figures, and gets their medians back."""
    samples = [[] for _ in contenders]
    for first in range(1 if SHORT else runs):
        for offset in range(len(contenders)):
            index = (first + offset) % len(contenders)
            samples[index].append(contenders[index]())
    return [[statistics.median(figure) for figure in zip(*each, strict=True)] for each in samples]


def percentile(samples, fraction):
    ordered = sorted(samples)
    return ordered[min(len(ordered) - 1, int(len(ordered) * fraction))]


def resident_mib(pid):
    """The most memory that a running process has held. macOS tells only what it holds now."""
    if sys.platform == "linux":
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024
    memory = psutil.Process(pid).memory_info()
    return getattr(memory, "peak_wset", memory.rss) / MIB


def allocated_mib(work):
    """The most that Python had allocated for `work` at one time, in a run that is not timed."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / MIB
