"""Plays the model for one session of the marathon, and keeps account of what it should have been sent."""

import base64
import json
import re
from collections import deque
from itertools import repeat

from siwc_desktop.simulator import Completed, Incomplete, Pause, Reasoning, Reply, Text, ToolCall, faults
from tests.support.images import striped_png
from tests.support.pdfs import files_of, images_of

FILES = 12
SCREENSHOTS = 24
ICONS = 52
REFUSED_TOOL = "edit"
OVERLOAD = [faults.api_error(503, "server_is_overloaded"), faults.cloudflare()]
#: How often each comes in a step. The others read a text file.
STEPS = {
    "screenshot": 0.08,
    "icons": 0.002,
    "runaway arguments": 0.01,
    "missing namespace": 0.02,
    "progress note": 0.02,
    "overload": 0.01,
    "stale reasoning": 0.003,
    "refused image": 0.004,
    "refused tool": 0.002,
}
_NOTE = re.compile(r"note-\d+")
_RULE = re.compile(r"Never touch vault-\d+\.")

IMAGES = {f"shot-{n}.png": striped_png(960, 540, n) for n in range(SCREENSHOTS)}
IMAGES |= {f"icon-{n}.png": striped_png(32, 32, n) for n in range(ICONS)}
_URLS = {name: f"data:image/png;base64,{base64.b64encode(data).decode()}" for name, data in IMAGES.items()}
_NAMES = {url: name for name, url in _URLS.items()}


def write_project(folder):
    for name, data in IMAGES.items():
        (folder / name).write_bytes(data)
    for number in range(FILES):
        (folder / f"file-{number}.txt").write_text("A line of some source file.\n" * (5 + number**2))


def user_texts(body):
    lists = (item["content"] for item in body["input"] if item.get("role") == "user")
    return [part["text"] for parts in lists for part in parts if part["type"] == "input_text"]


def _is_summary(body):
    return user_texts({"input": body["input"][-1:]})[:1] and user_texts(body)[-1].startswith("Pause the task")


def _tools(body):
    return [tool["name"] for group in body.get("tools", ()) for tool in group["tools"]]


def _items(record):
    """Each as its kind and name."""
    body = record.body
    return {
        *(("pdf", name) for name, _ in files_of(record)),
        *(("image", _NAMES.get(url)) for url in images_of(record)),
        *(("tool", name) for name in _tools(body)),
        *(("reasoning", item["encrypted_content"]) for item in body["input"] if item["type"] == "reasoning"),
        *(("message", note) for note in _NOTE.findall(" ".join(user_texts(body)))),
    }


def attempts_in(minutes):
    """How many tries fall into an overload of that length, by the real clock."""
    count, elapsed = 0, 0
    while elapsed < 60 * minutes:
        elapsed += min(0.5 * 2**count, 60)
        count += 1
    return count


class Model:
    def __init__(self, number, dice, events):
        """`events` counts what has been drawn."""
        self.number, self._dice, self._events = number, dice, events
        self.rule = f"Never touch vault-{number}."
        self.steps = self.summaries = self.steps_left = 0
        self.takes_images, self.is_cut = True, False
        #: What must be in the next request, what then was not, and how many requests lacked the rule.
        self.owed, self.missed, self.without_rule = set(), set(), 0
        self._refusals, self._refused = deque(), {}
        self._effort = dice.choice([20, 200, 500])
        self._last = None
        #: The images that the last reply asked for, by call ID. A restart of the bridge may lose that reply.
        self._looks = {}

    def choose_fault(self, record):
        if self._refusals:
            return self._refusals.popleft()
        for item in self._refused and sorted(_items(record) & self._refused.keys()):
            return self._refused[item](record.body)
        return None

    def respond(self, record):
        items, texts = _items(record), user_texts(record.body)
        if _is_summary(record.body):
            return self._summary(record, items, texts)
        calls = {item.get("call_id") for item in record.body["input"]}
        self.owed |= {("image", name) for call_id, name in self._looks.items() if call_id in calls}
        self._looks = {}
        self.missed |= self.owed - items
        self.owed = items
        self.without_rule += not any(self.rule in text for text in texts)
        self.steps += 1
        self.steps_left -= 1
        thought = Reasoning(tokens=self._dice.randint(1, 2 * self._effort))
        if self.steps_left < 0:
            return Reply(thought, Text(["Half an answer", Incomplete()]) if self.is_cut else "Done.")
        kind = self._dice.choices([*STEPS, None], [*STEPS.values(), 1 - sum(STEPS.values())])[0]
        # Several slips in a row rightly end a turn.
        kind = self._last = None if self._last else kind
        if kind:
            self._events[kind] += 1
        return Reply(thought, *self._step(kind, items))

    def _step(self, kind, items):
        dice = self._dice
        path = {"file_path": f"file-{dice.randrange(FILES)}.txt"}
        match kind:
            case "screenshot" | "refused image" if self.takes_images:
                name = f"shot-{dice.randrange(SCREENSHOTS)}.png"
                if kind == "refused image":
                    self._refused["image", name] = lambda _: faults.api_error(400, "invalid_image")
                return [self._look_at(name)]
            case "icons" if self.takes_images:
                return [self._look_at(f"icon-{number}.png") for number in range(ICONS)]
            case "runaway arguments":
                self.steps, self.steps_left = self.steps - 1, self.steps_left + 1
                return [ToolCall("read", ['{"file_path":', *repeat(" " * 512, 400), Pause()])]
            case "missing namespace":
                return [ToolCall("read", path, namespace="")]
            case "progress note":
                return [Text("I am looking into it."), Completed(end_turn=False)]
            case "overload":
                self._overload()
            case "stale reasoning":
                refusal = faults.api_error(400, None, "The encrypted content could not be verified.")
                self._refused |= {item: lambda _: refusal for item in items if item[0] == "reasoning"}
            case "refused tool":
                self._refused["tool", REFUSED_TOOL] = _refuse_tool
        return [ToolCall("read", path)]

    def _look_at(self, name):
        call_id = f"look_{self.steps}_{len(self._looks)}"
        self._looks[call_id] = name
        return ToolCall("read_image", {"file_path": name}, call_id)

    def _overload(self):
        self._refusals += self._dice.choices(OVERLOAD, k=attempts_in(self._dice.uniform(1, 10)))

    def _summary(self, record, items, texts):
        """It keeps every note, but forgets an instruction that is only in an earlier checkpoint."""
        if record.body.get("tool_choice") != "none" and self._dice.random() < 0.05:
            self._events["tool call in a summary"] += 1
            self.summaries += 1
            return Reply(ToolCall("read", {"file_path": "file-0.txt"}))
        self.summaries += 1
        self.owed -= {item for item in items if item[0] in ("pdf", "image", "reasoning")}
        if self._dice.random() < 0.05:
            self._events["overload"] += 1
            self._overload()
        notes = sorted(name for kind, name in items if kind == "message")
        rules = _RULE.findall(" ".join(text for text in texts if "<compacted-summary>" not in text))
        lines = [
            f"## Goal\n- Marathon {self.number}.",
            "## Standing instructions\n" + "".join(f"- {rule}\n" for rule in rules),
            f"## Findings\n- {json.dumps(notes)}\n- " + "Something learned. " * 80,
        ]
        return Reply(Reasoning(tokens=100), Text(["\n".join(lines)]))


def _refuse_tool(body):
    param = f"tools[0].tools[{_tools(body).index(REFUSED_TOOL)}].parameters"
    return faults.api_error(400, "invalid_function_parameters", param=param)
