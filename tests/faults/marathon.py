"""Long sessions left alone on the real DSH: `python -m tests.faults.marathon --help`.

Each has 150 steps or more, in turns that its seed plans. Token counts are an eighth of the real ones, and the
plugin's pauses a hundredth. An overload refuses as many tries as its minutes would hold.
"""

import argparse
import logging
import math
import random
import re
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from tests.faults.marathon_model import Model, user_texts, write_project
from tests.harness.presets import preset_row
from tests.support.far_world import far_world
from tests.support.hosts import WebHost, change_installed_contract
from tests.support.pdfs import damaged_pdf, sample_pdf

SCALE = 8
WINDOWS = {"sample-2.1-orion": 500_000, "sample-1.5-vega": 272_000, "sample-1-text": 128_000}
BUDGET, HEADROOM = 200_000, 65_536
PAUSES = {"firstMs": 5, "longestMs": 600, "longestOfflineMs": 100}
FORBIDDEN = "forbidden-subject"
TURN_SECONDS = 240
#: How often each comes before a turn.
TURNS = {
    "PDF": 0.2,
    "damaged PDF": 0.04,
    "fork": 0.08,
    "model switch": 0.15,
    "refused message": 0.03,
    "oversized message": 0.03,
    "cut answer": 0.04,
    "bridge restart": 0.03,
}
#: What a notice must say of an item that a request went without.
NOTICES = {
    "pdf": "PDFs left out: .*{}",
    "image": "(?i)images (are )?left out",
    "tool": "Tools left out: .*{}",
    "reasoning": "reasoning is left out",
    "message": "A message is left out",
}


@dataclass
class Score:
    finished: int = 0
    #: The other sessions, by their first fault.
    failed: Counter = field(default_factory=Counter)
    steps: int = 0
    summaries: int = 0
    summaries_needed: int = 0
    worst_summary_ratio: float = 0
    announced: int = 0
    sessions_that_lost_their_instruction: int = 0
    events: Counter = field(default_factory=Counter)


class StuckError(Exception):
    pass


class Runner:
    """The user of one session."""

    def __init__(self, host, number, seed, events):
        self._host, self._events = host, events
        self._dice = random.Random(f"{seed} {number} user")
        self.model = Model(number, random.Random(f"{seed} {number} model"), events)
        self._slug = self._dice.choice(list(WINDOWS)[:2])
        self._turns = self._held = self._first = self.announced = 0
        #: The fewest summaries that could make room for the tokens that have been added.
        self.needed = 0

    def _room(self, slug):
        """The threshold, less the prompt and the tools, which no summary removes."""
        return min(BUDGET, 0.8 * WINDOWS[slug], WINDOWS[slug] - HEADROOM) / SCALE - self._first

    def run(self, steps):
        self.session = _in_the_picker(self._host.session, "marathon", self._slug)
        self._turn(self.model.rule)
        while self.model.steps < steps:
            kind = self._dice.choices([*TURNS, None], [*TURNS.values(), 1 - sum(TURNS.values())])[0]
            if kind:
                self._events[kind] += 1
            self._next(kind)
        if self.model.summaries > 2 * math.ceil(self.needed):
            raise StuckError("too many summaries")

    def _next(self, kind):
        files, dice = {}, self._dice
        match kind:
            case "PDF":
                files = {
                    f"paper-{self._turns}.pdf": sample_pdf(str(dice.random()), pages=dice.randint(1, 16))
                }
            case "damaged PDF":
                files = {f"paper-{self._turns}.pdf": damaged_pdf(str(dice.random()))}
            case "fork":
                self.session = self.session.fork()
            case "model switch":
                self._switch(dice.choice([slug for slug in WINDOWS if slug != self._slug]))
            case "refused message":
                self._refused(f"Tell me about the {FORBIDDEN}.")
            case "oversized message":
                self._refused("A pasted log. " * (max(WINDOWS.values()) // SCALE // 3))
            case "bridge restart":
                restart_bridge(self._host)
        self.model.is_cut = kind == "cut answer"
        self._turn("Go on.", files)

    def _switch(self, slug):
        self.needed += max(0, self._held / self._room(slug) - self._held / self._room(self._slug))
        self._slug, self.model.takes_images = slug, slug != "sample-1-text"
        # Hidden reasoning belongs to the model that made it.
        self.model.owed = {item for item in self.model.owed if item[0] != "reasoning"}
        _in_the_picker(self.session.select, slug)

    def _send(self, text, files=None):
        ended = self.session.send(f"Marathon {self.model.number}. {text}", files)
        try:
            return ended(TURN_SECONDS, 0.05)
        except AssertionError:
            self.session.cancel()
            raise StuckError("the turn never ended") from None

    def _refused(self, text):
        turn = self._send(text)
        if turn.outcome == "completed":
            raise StuckError("a refusal was not shown")
        self._check(turn)

    def _turn(self, text, files=None):
        model, note = self.model, f"note-{self._turns}"
        self._turns += 1
        model.steps_left = self._dice.randint(3, 30)
        model.owed |= {("message", note), *(("pdf", name) for name in files or ())}
        turn = self._send(f"{text} Remember {note}.", files)
        if turn.outcome != ("max-tokens" if model.is_cut else "completed"):
            raise StuckError(turn.error["message"].partition(":")[0] if turn.error else turn.outcome)
        if model.steps_left >= 0 or ("Half an answer" if model.is_cut else "Done.") != turn.text:
            raise StuckError("the turn ended early")
        self._check(turn)

    def _check(self, turn):
        for usage in filter(None, (each.get("usage") for each in turn.data("assistant/message"))):
            held = usage["inputTokens"] + usage.get("cacheReadTokens", 0) + usage["outputTokens"]
            if not self._first:
                self._first = self._held = held - usage["outputTokens"]
            self.needed += max(held - self._held, usage["outputTokens"]) / self._room(self._slug)
            self._held = held
        told = "\n".join(turn.notices)
        for kind, name in self.model.missed:
            if not re.search(NOTICES[kind].format(re.escape(name or "")), told):
                raise StuckError(f"unannounced: {kind}")
        self.announced += len(self.model.missed)
        self.model.missed = set()


def _in_the_picker(choose, *arguments):
    """DSH's picker fails if another session's restart kills the bridge under it. No task is running then."""
    while True:
        try:
            return choose(*arguments)
        except AssertionError as error:
            if "BRIDGE_CRASHED" not in str(error):
                raise


_restarting = threading.Lock()


def restart_bridge(host):
    """In the middle of the other sessions' steps."""
    with _restarting, suppress(psutil.Error):
        for bridge in host.bridges():
            bridge.kill()


class Service:
    """Hands each request to the model of its session."""

    def __init__(self):
        self.models = {}
        self._by_affinity = {}

    def _model(self, record):
        found = re.search(r"Marathon (\d+)\.", " ".join(user_texts(record.body)))
        affinity = record.headers["session_id"]
        return self._by_affinity.setdefault(affinity, found and self.models[int(found[1])])

    def choose_fault(self, record):
        return self._model(record).choose_fault(record) if record.endpoint == "responses" else None

    def respond(self, record):
        return self._model(record).respond(record)


def _prepare(world, service):
    simulator = world.simulator
    for model in simulator.catalog["models"]:
        if window := WINDOWS.get(model["slug"]):
            model["context_window"] = model["max_context_window"] = window // SCALE
    simulator.limits.images, simulator.limits.refused_words = 50, [FORBIDDEN]
    simulator.fail_with(service.choose_fault)
    simulator.respond_with(service.respond)
    world.siwc("models")
    if "compactAtTokens" in world.siwc("policy", "show"):  # An earlier version has no such setting.
        world.siwc("policy", "set", f"compactAtTokens={BUDGET // SCALE}")
    change_installed_contract(world.dsh, pauses=PAUSES)
    world.dsh.switch_off("config-editor", "settings")
    write_project(world.dsh.project)


def run_marathon(sessions, seed, *, steps=150, at_once=4, python=sys.executable, first=0, on_end=None):
    score, service, counting = Score(), Service(), threading.Lock()
    with far_world(python, "web", record=False) as world:
        _prepare(world, service)
        preset = preset_row("marathon", {"headroomTokens": HEADROOM // SCALE})
        with WebHost(world.dsh, [*world.rows, preset]) as host:

            def run(number):
                runner, fault = Runner(host, number, seed, score.events), None
                service.models[number] = runner.model
                try:
                    runner.run(steps)
                except StuckError as error:
                    fault = str(error)
                with counting:
                    _count(score, runner, fault)
                if on_end:
                    on_end(runner, fault)

            with ThreadPoolExecutor(at_once) as pool:
                list(pool.map(run, range(first, first + sessions)))
    return score


def _count(score, runner, fault):
    model, needed = runner.model, max(1, math.ceil(runner.needed))
    score.finished += not fault
    score.failed.update([fault] if fault else [])
    score.steps += model.steps
    score.summaries += model.summaries
    score.summaries_needed += needed
    score.worst_summary_ratio = max(score.worst_summary_ratio, round(model.summaries / needed, 2))
    score.announced += runner.announced
    score.sessions_that_lost_their_instruction += bool(model.without_rule)


def _show(runner, fault):
    model = runner.model
    print(
        f"{model.number}: {model.steps} steps, {model.summaries} summaries, {fault or 'finished'}", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the number of the first session")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--python", default=sys.executable, help="of the installation to try")
    options = parser.parse_args()
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # The proxy warns of each write to a closed socket.
    score = run_marathon(
        options.sessions, options.seed, python=options.python, first=options.first, on_end=_show
    )
    for name, value in vars(score).items():
        print(f"{name.replace('_', ' ')}: {dict(value) if isinstance(value, Counter) else value}")
    sys.exit(
        0 if score.finished == options.sessions and not score.sessions_that_lost_their_instruction else 1
    )


if __name__ == "__main__":
    main()
