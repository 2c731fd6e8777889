"""On a slow link, the time to a one-word answer in the real DSH, beside DSH's own adapters."""

import statistics
import time
from contextlib import ExitStack
from functools import partial

from tests.benchmarks import inputs
from tests.benchmarks.measure import SHORT, Row, rotated
from tests.benchmarks.sides import CODEX, HTTP, PI_AI, WEBSOCKET, arena

IDLE_SECONDS = 180


def run():
    # Nothing is tuned on the last two. They show whether a gain holds for other input.
    cases = [
        partial(history, "700 kB of code", inputs.code(100, 7000)),
        partial(images, "10 photos", inputs.photos(10), (2, 20)),
        partial(history, "1 MB of Chinese", inputs.chinese(40, 25_000)),
        partial(images, "6 screenshots", inputs.screenshots(6), (None, None)),
    ]
    with arena(linked=True) as place, arena(linked=True) as quiet, ExitStack() as stack:
        sides = [stack.enter_context(place.side(name)) for name in (HTTP, WEBSOCKET, PI_AI, CODEX)]
        # Each sample needs a DSH of its own, because a turn leaves a connection for the next one.
        names = [HTTP, PI_AI] if SHORT else [HTTP, PI_AI, PI_AI, HTTP, HTTP, PI_AI]
        idle = Idle(quiet, [stack.enter_context(quiet.side(name)) for name in names])
        for case in cases:
            yield from case(sides, partial(steps, place, idle))
        yield idle.row()


def steps(place, idle, chats, runs):
    """For each chat, a step's milliseconds and the kilobytes that it uploads."""

    def step(chat):
        idle.measure_if_due()
        # A client that has dropped its idle connection during the others' turns gets a new one for free.
        chat.step()
        with place.slow():
            before = place.service.uploaded()
            return chat.step(), (place.service.uploaded() - before) / 1000

    return zip(*rotated(*(partial(step, chat) for chat in chats), runs=runs), strict=True)


def history(name, prompts, sides, steps):
    (http, socket, peer, codex), sent = steps([side.chat(prompts) for side in sides], runs=5)
    work = f"Slow link, {name}"
    yield Row(f"{work}, HTTP", http, peer, PI_AI, faster=2.5)
    yield Row(f"{work}, HTTP: upload", sent[0], sent[2], PI_AI, unit="kB")
    yield Row(f"{work}, WebSocket", socket, peer, PI_AI, faster=4.5)
    yield Row(f"{work}, WebSocket", socket, codex, CODEX, within=1)
    yield Row(f"{work}, WebSocket: upload", sent[1], sent[3], CODEX, unit="kB", within=0.5)


def images(name, blocks, targets, sides, steps):
    chats = [side.chat(images=blocks) for side in sides if side.name != CODEX]
    (http, socket, peer), sent = steps(chats, runs=3)
    ours, _, theirs = (statistics.mean(chat.delivery.images) / 1e6 for chat in chats)
    work = f"Slow link, {name}"
    yield Row(f"{work}, HTTP", http, peer, PI_AI, faster=targets[0])
    yield Row(f"{work}, HTTP: upload", sent[0], sent[2], PI_AI, unit="kB")
    yield Row(f"{work}, WebSocket", socket, peer, PI_AI, faster=targets[1])
    yield Row(f"{work}: size of each as sent", ours, theirs, PI_AI, unit="megapixels")


class Idle:
    """Chats that wait while the other rows are measured."""

    def __init__(self, place, sides):
        self._place = place
        self._chats = [side.chat() for side in sides]
        self._due_at = time.monotonic() + IDLE_SECONDS
        self._times = {HTTP: [], PI_AI: []}

    def measure_if_due(self):
        if time.monotonic() >= self._due_at:
            with self._place.slow():
                while self._chats:
                    chat = self._chats.pop()
                    self._times[chat.side.name].append(chat.step())

    def row(self):
        time.sleep(max(0, self._due_at - time.monotonic()))
        self.measure_if_due()
        medians = map(statistics.median, self._times.values())
        return Row("Slow link, a turn after 3 minutes idle", *medians, PI_AI, faster=2)
