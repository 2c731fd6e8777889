"""Memory with 16 long sessions at work at once in the real DSH. It reads PSS, so it runs on Linux only."""

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import inputs
from tests.benchmarks.measure import MIB, SHORT, Row, resident_mib
from tests.benchmarks.sides import HTTP, PI_AI, WEBSOCKET, arena

SESSIONS = 16
ROUNDS = 6 if SHORT else 30


def run():
    if sys.platform != "linux":
        return
    with arena() as place:
        with place.side(PI_AI) as side:
            peer = statistics.median(side.pss_mib() for _ in rounds(side))
        for name in (HTTP, WEBSOCKET):
            with place.side(name) as side:
                bridge = side.host.bridge()
                samples = [(side.pss_mib(), bridge.memory_info().rss / MIB) for _ in rounds(side)]
                peak = resident_mib(bridge.pid)
            whole, own = zip(*samples, strict=True)
            # The first third is the warm-up.
            third = ROUNDS // 3
            gained = statistics.median(own[-third:]) - statistics.median(own[third:-third])
            work = f"{SESSIONS} sessions of 1 MB, {name}"
            yield Row(f"{work}: the bridge's peak memory", peak, unit="MiB", under=150)
            yield Row(f"{work}: gained in {third * SESSIONS} more turns", gained, unit="MiB", under=3)
            yield Row(f"{work}: PSS of DSH and its children", statistics.median(whole), peer, PI_AI, "MiB")


def rounds(side):
    """Yields after each round, in which every session takes a turn at the same time."""
    chats = [side.chat(inputs.code(10, 100_000, start=number * 250_001)) for number in range(SESSIONS)]
    with ThreadPoolExecutor(SESSIONS) as pool:
        for _ in range(ROUNDS):
            list(pool.map(lambda chat: chat.say("Go on."), chats))
            yield
    for chat in chats:
        chat.step()
