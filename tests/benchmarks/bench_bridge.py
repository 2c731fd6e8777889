"""What the bridge costs: to start, to keep, and in each turn of the real DSH."""

import statistics
import subprocess
import sys
import time
from functools import partial

from siwc_desktop.simulator import Gate, Pause, Reply, Text
from tests.benchmarks.canned import Stream, in_bulk, playing
from tests.benchmarks.measure import Row, interleaved, resident_mib
from tests.support.bridge import BridgeClient, prompt
from tests.support.hosts import SdkHost, other_provider_rows
from tests.support.world import temporary_world

OPENAI_READY = "import openai; openai.OpenAI(api_key='unused'); print(flush=True)"
IDLE_SECONDS = 10
#: Seven kB of English, Chinese and code. A hundred prompts of it make the large history.
PARAGRAPH = (
    ('The "cache" key is wrong, 缓存键不对:\n\tkey = (user.id, path)\n' * 110).encode()[:7000].decode()
)
DELTAS = 50_000


def run():
    with temporary_world() as world:
        world.simulator.set_recording(False)
        yield from start_and_idle(world.home)
        yield lone_deltas(world)
        yield from turns(world)


def start_and_idle(home):
    def ours():
        started = time.perf_counter()
        with BridgeClient(home) as bridge:
            assert bridge.greet()["state"]["models"]
            return (time.perf_counter() - started) * 1000

    def theirs():
        started = time.perf_counter()
        with subprocess.Popen([sys.executable, "-I", "-c", OPENAI_READY], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            return (time.perf_counter() - started) * 1000

    with BridgeClient(home) as bridge:
        bridge.greet()
        assert bridge.call("stream", prompt("Hello")).failure is None
        process = bridge.usage
        before = sum(process.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        idle = (sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS * 100
        mib = resident_mib(process.pid)

    yield Row("Bridge start to ready, signed in", *interleaved(ours, theirs), "openai client", faster=2)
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


def turns(world):
    """A server that answers at once, as the peer does, takes the place of the simulator and its checks."""
    world.simulator.__exit__()
    other = partial(SdkHost, world.dsh, other_provider_rows(world.dsh), provider="other", model="fine")

    def answering(deltas):
        return playing({"v1": in_bulk(Stream().text(deltas).complete())}, world.simulator.port)

    with SdkHost(world.dsh) as ours, other() as theirs:
        with answering(["Other answer."]):
            yield warm_turn("small", ours, theirs, prompts=0, allowance=10)
            yield warm_turn("700 kB of history", ours, theirs, prompts=100, allowance=25)
        with answering(["word"] * DELTAS):
            (milliseconds,) = interleaved(lambda: timed_turn(ours.session(), "word" * DELTAS), runs=3)
            yield Row(f"DSH turn of {DELTAS:,} deltas", milliseconds)


def warm_turn(name, ours, theirs, prompts, allowance):
    sessions = ours.session(), theirs.session()
    for session in sessions:
        for text in ["Warm up."] * 10 + [PARAGRAPH] * prompts:
            session.run(text)
    medians = interleaved(*(partial(timed_turn, session) for session in sessions), runs=41)
    mib = resident_mib(ours.bridge().pid)
    return Row(f"Warm DSH turn, {name}", *medians, "in-process adapter", adds=allowance, resident=mib)


def timed_turn(session, expected="Other answer."):
    started = time.perf_counter()
    turn = session.run("Go on.")
    elapsed = time.perf_counter() - started
    assert turn.text == expected
    assert not turn.data("compaction/start")
    return elapsed * 1000
