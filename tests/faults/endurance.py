"""Tasks left alone on the real DSH, while things go wrong: `python -m tests.faults.endurance --help`.

Each task calls a tool three times, and must then answer with the three receipts that the tool returned.
One request in five meets a fault that may pass, at most two in a row. Meanwhile the proxy restarts or goes
silent, the bridge is stopped for longer than its deadlines, and tokens expire.
"""

import argparse
import json
import random
import re
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from siwc_desktop.simulator import (
    Completed,
    Drop,
    Eof,
    Failed,
    Fault,
    Pause,
    Raw,
    Reasoning,
    Reply,
    Text,
    ToolCall,
    faults,
)
from tests.support import mcp_shop
from tests.support.far_world import far_world
from tests.support.hosts import SdkHost

TOOL = "mcp__shop__record"
STEPS = 3
FAULT_RATE = 0.2
MOST_IN_A_ROW = 2
DEADLINE_SECONDS = 3

REFUSALS = {
    "503": faults.api_error(503, "server_is_overloaded"),
    "Cloudflare 520": faults.cloudflare(),
    "429 with Retry-After": faults.rate_limit(1),
    "no headers": Fault(hang=True),
    "connection cut": Fault(drop=True),
    "invalid_jwt": faults.api_error(401, "invalid_jwt"),
    "invalid_token": faults.detail_error(401, {"error_code": "invalid_token"}),
}
#: Each is given the right step, which a fault follows. A call that was streamed whole must not run.
REPLIES = {
    **{
        code: lambda step, code=code: [step, Failed(code)]
        for code in ("slow_down", "internal_server_error", "request_timeout", "never_seen_before")
    },
    "clean end": lambda step: [step, Eof()],
    "stream cut": lambda step: [step, Drop()],
    "idle stream": lambda step: [step, Pause()],
    "damaged event": lambda step: [step, Raw(b"data: {\n\n")],
    "unknown tool": lambda step: [step, ToolCall("parallel")],
    "wrong namespace": lambda step: [step, ToolCall(TOOL, namespace="other")],
    "bad arguments": lambda step: [step, ToolCall(TOOL, '{"task":')],
    "partial final array": lambda step: [Reasoning("Hm."), step, Completed(slice(1))],
}
FAULTS = [*REFUSALS, *REPLIES]


@dataclass
class Score:
    finished: int = 0
    #: The turns that ended early, by their error's code.
    stopped: Counter = field(default_factory=Counter)
    wrong_answers: int = 0
    tools_run_twice: int = 0
    faults: Counter = field(default_factory=Counter)
    disturbances: Counter = field(default_factory=Counter)
    requests: int = 0
    on_sockets: int = 0
    continued: int = 0
    refreshes: int = 0
    signed_in: bool = False
    usage_limit_requests: int = 0


class Service:
    """Plays the model. Each task draws its faults from a seed of its own, whatever the order of requests."""

    def __init__(self, seed, score):
        self._seed = seed
        self._score = score
        self._dice = {}
        self._recent = defaultdict(list)
        self._planned = {}

    def choose_fault(self, record):
        if record.endpoint != "responses" or not (task := task_of(record)):
            return None
        if task == "limit":
            self._score.usage_limit_requests += 1
            return faults.usage_limit_as_type()
        self._score.requests += 1
        if record.message:
            self._score.on_sockets += 1
            self._score.continued += "previous_response_id" in record.message
        dice, recent = self._dice.setdefault(task, random.Random(f"{self._seed} {task}")), self._recent[task]
        if dice.random() >= FAULT_RATE or len(recent) == MOST_IN_A_ROW:
            name = None
            recent.clear()
        else:
            name = dice.choice(FAULTS)
            recent.append(name)
            self._score.faults[name] += 1
        self._planned[task] = name
        return REFUSALS.get(name)

    def respond(self, record):
        if not (task := task_of(record)):
            return "A title"
        receipts = [item["output"] for item in record.body["input"] if item["type"] == "function_call_output"]
        done = len(receipts) >= STEPS
        step = Text(" ".join(receipts)) if done else ToolCall(TOOL, {"task": task, "step": len(receipts)})
        return Reply(*REPLIES.get(self._planned[task], lambda step: [step])(step))


def task_of(record):
    found = record.body.get("tools") and re.search(r"Do task (\w+)\.", json.dumps(record.body["input"]))
    return found[1] if found else None


class Disturber:
    """Between tasks, starts one disturbance after another, while the other sessions go on."""

    def __init__(self, world, host, score, outage_seconds):
        self._world, self._host, self._score = world, host, score
        self._outage_seconds = outage_seconds
        self._one_at_a_time = threading.Lock()
        self.kinds = [self.token_expiry, self.proxy_outage, self.bridge_pause, self.silent_drop]

    def start(self, number):
        kind = self.kinds[number % len(self.kinds)]
        with self._one_at_a_time:
            kind()
            self._score.disturbances[kind.__name__.replace("_", " ")] += 1

    def token_expiry(self):
        self._world.simulator.expire_access_tokens()

    def proxy_outage(self):
        self._world.proxy.stop()
        time.sleep(self._outage_seconds)
        self._world.proxy.start()

    def bridge_pause(self):
        bridge = self._host.bridge()
        self.token_expiry()
        bridge.suspend()
        time.sleep(DEADLINE_SECONDS + 1)
        bridge.resume()

    def silent_drop(self):
        self._world.proxy.drop_silently()


def endure(
    tasks, seed, *, sessions=8, disturb_every=25, outage_seconds=20, python=sys.executable, transport="http"
):
    score = Score()
    with far_world(python, record=False) as world:
        deadline = f"{DEADLINE_SECONDS}s"
        world.siwc("policy", "set", f"responseHeadersTimeoutMs={deadline}", f"streamIdleTimeoutMs={deadline}")
        if transport != "http":  # An earlier version has no such option.
            world.siwc("network", "set", "--transport", transport)
        service, log = Service(seed, score), world.dsh.project / "calls.jsonl"
        world.simulator.fail_with(service.choose_fault)
        world.simulator.respond_with(service.respond)
        issued = len(world.simulator.issued_tokens)
        with SdkHost(world.dsh, [*world.rows, *mcp_shop.rows(log)]) as host:
            disturber = Disturber(world, host, score, outage_seconds)

            def run(number):
                if number % disturb_every == disturb_every - 1:
                    disturber.start(number // disturb_every)
                return host.session().run(f"Do task {number}.")

            with ThreadPoolExecutor(sessions) as pool:
                turns = list(pool.map(run, range(tasks)))
            limited = host.session().run("Do task limit.")
        score.refreshes = (len(world.simulator.issued_tokens) - issued) // 3  # Access, refresh and ID.
        score.signed_in = json.loads(world.siwc("accounts", "--json"))[0]["status"] == "signed-in"
        if score.signed_in:
            world.simulator.expire_access_tokens()
            assert world.siwc("check").strip()
        assert limited.outcome != "completed"
        _judge(score, turns, mcp_shop.calls(log))
    return score


def _judge(score, turns, calls):
    by_task = defaultdict(list)
    for call in calls:
        by_task[call["task"]].append(call)
    for number, turn in enumerate(turns):
        own = by_task[str(number)]
        score.tools_run_twice += len(own) - len({call["step"] for call in own})
        if turn.outcome != "completed":
            score.stopped[turn.outcome] += 1
        elif len(own) == STEPS and turn.text == " ".join(call["receipt"] for call in own):
            score.finished += 1
        else:
            score.wrong_answers += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--python", default=sys.executable, help="of the installation to try")
    parser.add_argument("--transport", choices=["http", "websocket"], default="http")
    options = parser.parse_args()
    score = endure(options.tasks, options.seed, python=options.python, transport=options.transport)
    for name, value in vars(score).items():
        print(f"{name.replace('_', ' ')}: {dict(value) if isinstance(value, Counter) else value}")
    sound = not score.tools_run_twice and score.signed_in and score.usage_limit_requests == 1
    sys.exit(0 if score.finished == options.tasks and sound else 1)


if __name__ == "__main__":
    main()
