"""One bridge under long use. A crossed answer or a failed turn stops the run."""

import time

from tests.benchmarks.measure import Row
from tests.support.bridge import BridgeClient
from tests.support.soak import Footprint, echo_turns, long_session
from tests.support.world import temporary_world

TURNS = 10_000
AT_ONCE = 64


def run():
    with temporary_world() as world:
        world.simulator.set_recording(False)
        yield from many_streams(world)
        yield from one_session(world)


def many_streams(world):
    with BridgeClient(world.home) as bridge:
        bridge.greet()
        echo_turns(bridge, world.simulator, 1000, AT_ONCE)
        warm = Footprint.of(bridge.usage)
        started = time.perf_counter()
        echo_turns(bridge, world.simulator, TURNS, AT_ONCE)
        seconds = time.perf_counter() - started
        last = Footprint.of(bridge.usage)
    work = f"{TURNS:,} turns, {AT_ONCE} at once"
    yield Row(f"{work}: time, simulator included", seconds, unit="s", resident=last.mib)
    yield from growth(work, warm, last)


def one_session(world):
    result = long_session(world.dsh, world.simulator, turns=200, threshold_ratio=0.2)
    assert result.checkpoints >= 3
    work = f"200 DSH turns with tool calls and {result.checkpoints} checkpoints"
    peak = max(footprint.mib for footprint in result.footprints)
    yield Row(f"{work}: largest request", result.largest_request / 1000, unit="kB", resident=peak)
    # By then the history has been at its largest once.
    yield from growth(work, result.footprints[60], result.footprints[-1])


def growth(work, warm, last):
    yield Row(f"{work}: bridge memory gained once warm", last.mib - warm.mib, unit="MiB", under=3)
    yield Row(f"{work}: descriptors gained", last.descriptors - warm.descriptors, unit="open", under=1)
