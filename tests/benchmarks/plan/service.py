"""The simulator as a meter: it plays the agent, takes either adapter's requests, and counts each one.

It counts and caches as the simulator does, but checks no field, because that would refuse the peer's.
"""

import json
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, get_args

from siwc_desktop.simulator import Failed, Reasoning, Reply, Simulator, Text, ToolCall
from siwc_desktop.simulator.cache import PromptCache, Rule
from siwc_desktop.simulator.counting import image_tokens, measure
from siwc_desktop.simulator.events import EventStream, Turn
from siwc_desktop.simulator.seal import Seal
from tests.benchmarks import inputs
from tests.support.hosts import CHECKPOINT_INSTRUCTION

MODEL, CHEAP_MODEL, WINDOW = "gpt-6.1-sol", "gpt-6-luna", 500_000
RULES = [rule for rule in get_args(Rule) if rule != "off"]
#: Assumed, and the same on every model: hidden tokens, and text.
SIDE_CALLS = {
    "summaries": (500, inputs.code(1, 4 * 2500)[0]),
    "reviews": (100, '{"risk":"low","decision":"allow"}'),
    "titles": (30, "Some work"),
}
#: The model reads no ID or status, and the adapters send different ones.
_READ = ("role", "content", "name", "arguments", "output", "encrypted_content", "tools")
_PRUNED = "[... tool result middle pruned ...]"


class Seen(NamedTuple):
    """What a step's request held."""

    tokens: int = 0
    pruned: frozenset = frozenset()
    media: frozenset = frozenset()


@dataclass(frozen=True)
class Call:
    #: "steps", "re-reads" or one of `SIDE_CALLS`.
    kind: str
    model: str
    input: int
    #: For each of `RULES`.
    cached: dict
    output: int
    #: As much of the input as the session's last step had sent, and what has happened to that since.
    #: Where the history has shrunk, this includes the step's new input.
    known: int
    change: str | None


class Service(Simulator):
    def __init__(self, work):
        super().__init__(record=False)
        sample = self.catalog["models"][0] | {"context_window": WINDOW, "max_context_window": WINDOW}
        models = [sample | {"slug": slug, "display_name": slug} for slug in (MODEL, CHEAP_MODEL)]
        self.catalog = {"models": models}
        self._handlers["responses"] = self._respond
        self._work, self._now = work, 0
        self._caches = {rule: PromptCache(rule, clock=lambda: self._now) for rule in RULES}
        self._steps, self._rereads = deque(), deque()
        self._prompt = self._change = self._last = self._root = None
        self._seen = Seen()
        self._served = []
        #: What the agent was given for each planned step, and what was missing.
        self.trail, self.faults = [], []

    def begin(self, turn):
        """Call it before the user sends that turn's prompt."""
        assert not self._steps, "A turn ended early."
        self._steps += turn.steps
        self._now += turn.pause
        self._prompt, self._change = turn.prompt, turn.action or ("pause" if turn.pause else None)
        if turn.action == "fork":
            self._last, self._seen = self._root = self._root or (self._last, self._seen)

    def calls(self):
        return [
            Call(**fields, output=record.usage["output_tokens"])
            for record, fields in self._served
            if record.usage
        ]

    def _respond(self, record):
        body = record.body
        seal = Seal("meter", body["model"])
        # A plan refuses `configuration_update`, and the peer sends it only to other addresses.
        items = [_as_read(item) for item in body["input"] if item.get("type") != "configuration_update"]
        prompt = measure(body | {"input": items}, seal)
        tokens, affinity = sum(part.tokens for part in prompt), record.headers.get("session_id")
        owner = body["model"], body.get("reasoning", {}).get("effort"), affinity
        cached = {rule: cache.read(owner, prompt) if affinity else 0 for rule, cache in self._caches.items()}
        namespaces = _tools(body)
        kind, known, change = _side_call(body, items), 0, None
        if kind:
            hidden, text = SIDE_CALLS[kind]
            reply = Reply(Reasoning(tokens=hidden), Text([text]))
        elif self._steps:
            kind = "re-reads" if self._rereads else "steps"
            self._check(items, seal, namespaces)
            known, change = self._compare(items, tokens)
            reply = self._next_step(namespaces)
        else:
            self.faults.append("A step came that the agent did not plan.")
            reply = Reply(Failed("invalid_prompt"))
        if kind == "summaries":
            self._rereads, self._change = deque(self._work.rereads), "checkpoint"
        call = {"kind": kind, "model": body["model"], "input": tokens, "cached": cached}
        self._served.append((record, call | {"known": known, "change": change}))
        record.body = {name: value for name, value in body.items() if name not in ("input", "tools")}
        return EventStream(Turn(record, seal, namespaces, tokens, cached["strict"]), reply)

    def _check(self, items, seal, tools):
        """The request must bring the user's prompt or the last call's result, and the last reasoning."""
        last, given = self._last, []
        thoughts = [item["encrypted_content"] for item in items if item["type"] == "reasoning"]
        if last and [*map(seal.tokens_in, thoughts[-1:])] != [last.hidden]:
            self.faults.append("Hidden reasoning was not replayed.")
        if self._prompt:
            if not any(self._prompt in _text(item) for item in items):
                self.faults.append("A prompt did not arrive.")
            self._prompt = None
        elif last.tool == "read_image":
            given = [image_tokens(url) for url in _media(items)[-1:]]
            if not given:
                self.faults.append("An image did not arrive.")
        elif last.tool == "read":
            result = _text(next(item for item in reversed(items) if "output" in item))
            lines = self._work.files[last.file].decode().splitlines()
            if not all(line in result for line in (lines[:1] if _PRUNED in result else lines)):
                self.faults.append(f"A result did not arrive: {result[:200]}")
        if last not in self._work.rereads:
            self.trail.append((last, given, sorted(tools)))

    def _compare(self, items, tokens):
        pruned = frozenset(hash(_text(item)) for item in items if _PRUNED in _text(item))
        before, change = self._seen, self._change
        self._seen, self._change = Seen(tokens, pruned, frozenset(map(hash, _media(items)))), None
        if change != "checkpoint" and pruned - before.pruned:
            change = "pruning"
        elif change != "checkpoint" and before.media - self._seen.media:
            change = "dropped files"
        return min(tokens, before.tokens), change

    def _next_step(self, tools):
        self._last = step = (self._rereads or self._steps).popleft()
        thought = Reasoning(tokens=step.hidden)
        if not step.tool:
            return Reply(thought, Text([step.text]))
        if step.tool not in tools:
            self.faults.append(f"The tool {step.tool} was not offered.")
        if step.tool == "write":
            return Reply(
                thought, ToolCall("write", [json.dumps({"file_path": step.file, "content": step.text})])
            )
        arguments = {"file_path": step.file} if step.file else {}
        return Reply(thought, Text([step.text], "commentary"), ToolCall(step.tool, arguments))


def _as_read(item):
    read = {"type": item.get("type", "message")} | {name: item[name] for name in _READ if name in item}
    for name in read.keys() & {"content", "output"}:
        parts = [{"type": "input_text", "text": read[name]}] if isinstance(read[name], str) else read[name]
        read[name] = [
            {key: value for key, value in part.items() if key not in ("annotations", "detail")}
            for part in parts
        ]
    return read


def _parts(item):
    return item.get("content") or item.get("output") or ()


def _text(item):
    return "".join(part.get("text", "") for part in _parts(item))


def _media(items):
    found = (part.get("image_url") or part.get("file_data") for item in items for part in _parts(item))
    return list(filter(None, found))


def _tools(body):
    """The namespace of each tool, whether it is listed or added."""
    groups = [group for holder in (body, *body["input"]) for group in holder.get("tools", ())]
    return {
        tool["name"]: group["name"] if "tools" in group else None
        for group in groups
        for tool in group.get("tools", [group])
    }


def _side_call(body, items):
    if not body.get("tools"):
        system = body.get("instructions") or _text(items[0])
        return "reviews" if system.startswith("REVIEW_POLICY") else "titles"
    last = _text(items[-1])
    is_summary = last.startswith(CHECKPOINT_INSTRUCTION[:40]) or "acting as a compaction engine" in last
    return "summaries" if is_summary else None
