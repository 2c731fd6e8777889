"""What every benchmark shares. A `bench_*` module has a `run()` that yields rows."""

import statistics
from dataclasses import dataclass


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
    peak_mib: float | None = None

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
            return "", f"under {self.under:g} {self.unit}", self.ours < self.under
        return "", "", None


def interleaved(*contenders, runs=9):
    """Call each contender in turn, after one warm-up round, and give the median of what each returned."""
    rounds = [[contender() for contender in contenders] for _ in range(runs + 1)]
    return [statistics.median(samples) for samples in zip(*rounds[1:], strict=True)]


def percentile(samples, fraction):
    ordered = sorted(samples)
    return ordered[min(len(ordered) - 1, int(len(ordered) * fraction))]
