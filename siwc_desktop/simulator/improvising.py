"""The reply to a request that nobody scripted. It follows just enough to pass for a model in a self-check."""

import re
from collections.abc import Container

from siwc_desktop.simulator.script import Pause, Reasoning, Reply, Step, Text, ToolCall, WebSearch
from siwc_desktop.simulator.wire import Json

GREETING = (
    "Hello from the simulator! Signing in, listing models and streaming a reply all work. "
    "This answer was made on your computer, so nothing was drawn from a ChatGPT plan."
)
_QUOTED_CHARACTERS = 200
_AS_A_MODEL = Pause(0.01)


def improvise(request: Json, tools: Container[str], pace: float) -> Reply:
    # Unless it is forced to, the model may answer without searching.
    if request.get("tool_choice") == "required" and {"type": "web_search"} in request.get("tools", ()):
        page = "https://example.com/simulator"
        search = WebSearch(_text(request["input"][-1])[:_QUOTED_CHARACTERS], [page, "https://example.org/"])
        answer = Text("The simulator made up this search result.", citations={page: "A sample page"})
        return Reply(Reasoning(), search, answer, pace=pace)
    return Reply(Reasoning("A short, direct answer will do."), _answer(request["input"], tools), pace=pace)


def _answer(items: list[Json], tools: Container[str]) -> Step:
    last = _text(items[-1])
    if items[-1].get("type") == "function_call_output":
        return Text(f"The tool answered: {last[:_QUOTED_CHARACTERS]}")
    if (asked := re.search(r"Call the (\w+) tool", last)) and asked[1] in tools:
        return ToolCall(asked[1])
    if asked := re.search(r"Count from 1 to (\d{1,4})", last):
        return Text(step for number in range(int(asked[1])) for step in (f"{number + 1}\n", _AS_A_MODEL))
    for item in items:
        if told := re.search(r"code word is [\w-]+", _text(item)):
            return Text(f"The {told[0]}.")
    return Text(GREETING)


def _text(item: Json) -> str:
    content = item.get("content") or item.get("output") or ""
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
