"""Does one piece of work in the real DSH, with its standard preset, and adds up the bill."""

import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from siwc_desktop.core.home import Home
from siwc_desktop.core.usage.credits import credits_for
from siwc_desktop.dsh.contract import PROVIDER_ID
from tests.benchmarks.plan.service import MODEL, Service
from tests.benchmarks.plan.work import LATE_TOOL
from tests.support.dsh import NOWHERE, DshHome
from tests.support.far_world import FarWorld
from tests.support.hosts import WebHost, module_rows

TURN_SECONDS = 900
_PROBE = Path(__file__).parents[2] / "harness" / "probe.mjs"
_REVIEW = {"insert": [{"id": "auto-review", "name": "@deepseek-ai/dsh-experimental-auto-review"}]}


class DifferentWorkError(Exception):
    pass


@dataclass(frozen=True)
class Side:
    name: str
    #: Of an installation of SIWC Desktop. None is DSH's own adapter.
    python: str | None = sys.executable
    #: `siwc` commands to run first.
    commands: tuple = ()


THEIRS = Side("llm-pi-ai", None)
OURS = Side("ours")
SAVER = Side("saver", commands=(("models", "saver", "on"),))


@dataclass(frozen=True)
class Bill:
    calls: list
    trail: list
    checkpoints: int

    def count(self, kind):
        return sum(call.kind == kind for call in self.calls)

    def tokens(self, rule):
        """Uncached, cached and output."""
        each = [(call.input - call.cached[rule], call.cached[rule], call.output) for call in self.calls]
        return [sum(column) for column in zip(*each, strict=True)]

    def credits(self, rule):
        return sum(credits_for(each.model, each.input, each.cached[rule], each.output) for each in self.calls)

    def profile(self, rule):
        """The same credits, by what they paid for."""
        spent = Counter()
        for call in self.calls:
            cached = call.cached[rule]
            missed = max(0, call.known - cached)
            spent[f"miss: {call.change or 'unknown'}"] += credits_for(call.model, missed, 0, 0)
            shares = {
                "new input": (call.input - cached - missed, 0, 0),
                "cached input": (cached, cached, 0),
                "output": (0, 0, call.output),
            }
            for name, tokens in shares.items():
                spent[name if call.kind == "steps" else call.kind] += credits_for(call.model, *tokens)
        return +spent

    def require_same_work(self, other):
        if self.trail != other.trail:
            raise DifferentWorkError("The sides were given other steps, tools or images.")
        for kind in ("steps", "titles"):
            if self.count(kind) != other.count(kind):
                raise DifferentWorkError(
                    f"One side had {self.count(kind)} {kind}, and one {other.count(kind)}."
                )


def run(work, side):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, Service(work) as service:
        folder = Path(name).resolve()
        dsh = DshHome(folder)
        dsh.switch_off("config-editor", "settings")
        for file, data in work.files.items():
            (dsh.project / file).write_bytes(data)
        provider, rows = _ours(side, service, dsh, folder) if side.python else _theirs(service)
        rows += [*module_rows(dsh, _PROBE), *([_REVIEW] if work.is_reviewed else [])]
        with WebHost(dsh, rows, env={"PEER_KEY": "none"}, titles=True) as host:
            checkpoints = _play(
                work, service, host.session("standard", MODEL, provider, reasoningEffort="medium")
            )
            service.wait_for(lambda: any(call.kind == "titles" for call in service.calls()))
        bill = Bill(service.calls(), service.trail, checkpoints)
    steps = [step for turn in work.turns for step in turn.steps]
    calls = sum(bool(step.tool) for step in steps) + bill.count("re-reads")
    if (bill.count("steps"), bill.count("reviews")) != (len(steps), calls * work.is_reviewed):
        raise DifferentWorkError(f"{side.name} did not make each planned step or review once.")
    return bill


def _theirs(service):
    """The built-in route, so with its own context size. Only its address and key are changed."""
    route = {"baseURL": f"{service.url}/v1", "apiKeyEnv": "PEER_KEY"}
    return "openai", [{"id": "llm-pi-ai", "disabled": False, "config": {"providers": {"openai": route}}}]


def _ours(side, service, dsh, folder):
    world = FarWorld(service, None, None, Home(folder / "siwc", NOWHERE, "file"), dsh, side.python)
    world.sign_in()
    for command in (("models",), ("dsh", "install", "--profile", "web", "--yes"), *side.commands):
        world.siwc(*command)
    return PROVIDER_ID, world.rows


def _play(work, service, first):
    """Plays the user, and gives the number of checkpoints that DSH kept."""
    session, checkpoints = first, 0
    if work.is_reviewed:
        session.command("/permission auto")
    for turn in work.turns:
        if turn.action == "fork":
            session = first.fork()
        elif turn.action == "add a tool":
            session.command(f"/set-tools {json.dumps([LATE_TOOL])}")
        service.begin(turn)
        ended = session.send(turn.prompt, turn.attached)(TURN_SECONDS, 0.05)
        failed = [each["message"] for each in ended.data("tool/result") if each["message"].get("isError")]
        if problem := service.faults or ended.error or failed:
            raise DifferentWorkError(problem)
        checkpoints += ended.summaries.count(None)
    return checkpoints
