"""What the bridge costs: to keep, and how soon it passes a delta on."""

import statistics
import time

from siwc_desktop.simulator import Gate, Pause, Reply, Text
from tests.benchmarks.measure import Row, resident_mib
from tests.support.bridge import BridgeClient, prompt
from tests.support.world import temporary_world

IDLE_SECONDS = 10


def run():
    with temporary_world() as world:
        world.simulator.set_recording(False)
        yield from at_rest(world.home)
        yield lone_deltas(world)


def at_rest(home):
    with BridgeClient(home) as bridge:
        bridge.greet()
        assert bridge.call("stream", prompt("Hello")).failure is None
        process = bridge.usage
        before = sum(process.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        idle = (sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS * 100
        mib = resident_mib(process.pid)

    yield Row("Bridge peak memory, after a turn", mib, unit="MiB", under=60)
    yield Row("Bridge CPU while idle", idle, unit="% of a core", under=0.5)


def lone_deltas(world):
    """The service sends nothing more until each delta has come out, so any wait for a batch would show."""
    gates, times = [Gate() for _ in range(51)], []
    world.simulator.script(Reply(Text([each for gate in gates for each in (Pause(until=gate), "word")])))
    with BridgeClient(world.home) as bridge:
        bridge.greet()
        call = bridge.start("stream", prompt("Hello"))
        for count, gate in enumerate(gates, 1):
            gate.wait_reached()
            time.sleep(0.03)  # A fast stream is read in batches. The `cpu` benchmark times that hold.
            started = time.perf_counter()
            gate.release()
            while call.text != "word" * count:
                bridge.step()
            times.append((time.perf_counter() - started) * 1000)
    return Row("A lone delta, from the service through the bridge", statistics.median(times), under=2)
