"""Long workloads. The tests run them briefly, and the benchmarks in full."""

import itertools
import json
import sys
import time
from typing import NamedTuple

from siwc_desktop.simulator import Reasoning, Reply, ToolCall
from tests.support.bridge import last_prompt, prompt
from tests.support.hosts import SdkHost, is_summary


class Footprint(NamedTuple):
    mib: float
    descriptors: int

    @classmethod
    def of(cls, process):
        count = process.num_handles() if sys.platform == "win32" else process.num_fds()
        return cls(process.memory_info().rss / 2**20, count)


def echo_turns(bridge, simulator, turns, at_once):
    """Keep `at_once` streams running, and check that each gets the answer to its own question."""
    simulator.respond_with(lambda record: Reply(Reasoning("Repeat it."), last_prompt(record)))
    numbers = iter(range(turns))
    asked = {}

    def ask(count):
        for number in itertools.islice(numbers, count):
            text = f"Turn {number} 第{number}轮 " * (1 + number % 7)
            asked[bridge.start("stream", prompt(text, sessionId=f"session-{number}")).id] = text

    ask(at_once)
    while asked:
        if call := bridge.step():
            assert (call.failure, call.text) == (None, asked.pop(call.id))
            ask(1)


class LongSession(NamedTuple):
    checkpoints: int
    largest_request: int
    #: The bridge's, after each turn.
    footprints: list


def long_session(dsh_home, simulator, turns, threshold_ratio):
    """One DSH session in which every turn reads a file, so that its history keeps growing."""
    (dsh_home.project / "notes.txt").write_text("A line of notes, 一行笔记.\n" * 100, encoding="utf-8")
    sizes = []

    def answer(record):
        sizes.append(record.size)
        if is_summary(record):
            return "The notes were read many times."
        if record.body["input"][-1].get("type") == "function_call_output":
            assert "一行笔记" in json.dumps(record.body["input"][-1], ensure_ascii=False)
            return "Read."
        return Reply(Reasoning("Open the file."), ToolCall("read", {"file_path": "notes.txt"}))

    simulator.respond_with(answer)
    config = {"thresholdRatio": threshold_ratio, "retainTokens": 2000}
    checkpoints, footprints = 0, []
    with SdkHost(dsh_home, [{"id": "compaction-basic", "config": config}]) as host:
        session, bridge = host.session(), host.bridge()
        for number in range(turns):
            turn = session.run(f"Read the notes, time {number}.")
            assert turn.text == "Read."
            checkpoints += len(turn.data("compaction/summary"))
            footprints.append(Footprint.of(bridge))
        # The ledger is written just after a turn, with files of its own. Only a leak stays open.
        settled, give_up = min(each.descriptors for each in footprints), time.monotonic() + 10
        while footprints[-1].descriptors > settled and time.monotonic() < give_up:
            time.sleep(0.01)
            footprints[-1] = Footprint.of(bridge)
    return LongSession(checkpoints, max(sizes), footprints)
