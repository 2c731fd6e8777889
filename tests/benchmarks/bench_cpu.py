"""On loopback, the CPU time of a turn in the real DSH with its children, beside DSH's own adapter.

It reads other processes' clocks, so it runs on Linux only.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

from tests.benchmarks import inputs
from tests.benchmarks.measure import Row, rotated
from tests.benchmarks.sides import HTTP, PI_AI, arena
from tests.benchmarks.stand_in import ANSWER
from tests.support.hosts import module_rows

WORD = " word"
DELTAS = 300
PACE_SECONDS = 0.01


def run():
    if sys.platform != "linux":
        return
    with arena() as place:
        sides = place.side(HTTP), place.side(PI_AI)
        with sides[0], sides[1]:
            yield from compare("5 MB of code", [side.chat(inputs.code(100, 50_000)) for side in sides], 0.8)
            photos = inputs.photos(10)
            yield from compare("10 photos", [side.chat(images=photos) for side in sides], 0.7)
            # Nothing is tuned on these two. They show whether a gain holds for other input.
            chinese, screenshots = inputs.chinese(60, 50_000), inputs.screenshots(6)
            yield from compare("3 MB of Chinese", [side.chat(chinese) for side in sides], 0.8)
            yield from compare("6 screenshots", [side.chat(images=screenshots) for side in sides], None)
        # A new DSH, so that collecting the large histories does not count here.
        with sides[0], sides[1]:
            chats = [side.chat() for side in sides]
            place.service.answer_with([WORD] * DELTAS, PACE_SECONDS)
            yield from compare(f"{DELTAS} deltas, 10 ms apart", chats, None, turns=1, expected=WORD * DELTAS)
        yield holds(place, sides)


def compare(work, chats, target, turns=5, expected=ANSWER):
    def cost(chat):
        before = chat.side.cpu_ms()
        for _ in range(turns):
            chat.step(expected)
        time.sleep(0.2)  # DSH writes its log after the turn.
        dsh, children = ((now - then) / turns for now, then in zip(chat.side.cpu_ms(), before, strict=True))
        return dsh + children, children

    for chat in chats:
        cost(chat)
    (ours, bridge), (theirs, _) = rotated(*(partial(cost, chat) for chat in chats), runs=5)
    yield Row(f"Loopback CPU, {work}", ours, theirs, PI_AI, within=target)
    yield Row("… of that, in the bridge", bridge)


def holds(place, sides):
    """From the service's write to DSH. Noting the times costs CPU, so these are turns of their own."""

    def longest(chat):
        chat.step(WORD * DELTAS)
        pieces = json.loads((chat.side.dsh.path / "profiles" / "arrivals.json").read_bytes())
        arrivals = [at for at, length in pieces for _ in range(length // len(WORD))]
        return [max(at - sent for at, sent in zip(arrivals, place.service.sent_at(), strict=True)) * 1000]

    for side in sides:
        side.rows += module_rows(side.dsh, Path(__file__).with_name("arrivals.mjs"))
    with sides[0], sides[1]:
        place.service.answer_with([ANSWER], 0)
        chats = [side.chat() for side in sides]
        place.service.answer_with([WORD] * DELTAS, PACE_SECONDS)
        (ours,), (theirs,) = rotated(*(partial(longest, chat) for chat in chats), runs=3)
    return Row("The longest that one of those deltas is held", ours, theirs, PI_AI)
