"""Gives DSH two tasks, plays the model for each, and judges DSH by the requests that arrive.

It uses only `dsh --profile headless TASK` and two of DSH's tools, which should outlast most versions.
"""

import base64
import json
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.text import printable
from siwc_desktop.diagnostics.findings import Finding, passed, skipped, warning
from siwc_desktop.diagnostics.selftest.results import SelfTestStep
from siwc_desktop.diagnostics.selftest.sandbox import PROFILE, Sandbox, open_sandbox
from siwc_desktop.dsh.bridge.plugin_reports import Part, describe_loss, read_report
from siwc_desktop.dsh.host.profiles import Cli
from siwc_desktop.simulator import Failed, Gate, Pause, Record, Reply, Text, ToolCall

TASK_SECONDS = 45
#: DSH exits as soon as it has its answer, so the answer waits this long for the title's request.
TITLE_SECONDS = 5

_TASK = "This is a self-test."
_ANSWER = "The self-test is answered."
_FILE_TEXT = "The file for the self-test."
_OLD_TEXT = "An old part of the conversation. "
_CHECKPOINT = "The checkpoint of the self-test."
_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAEUlEQVR42mPQL3mDFTEMLQkAysJjwai9ubQAAAAASUVORK5CYII="
)
_REQUESTS_TO_OVERFLOW = 3
_MAX_DETAIL_LENGTH = 300


class _Outcome(NamedTuple):
    #: The bodies of the conversation's requests, in order.
    requests: list[dict[str, Any]]
    titles: int
    answered: bool
    #: DSH's own last words, if it did not finish well.
    detail: str


def run_checks(cli: Cli, report: Callable[[SelfTestStep, Finding], object]) -> None:
    waiting = list(SelfTestStep)
    try:
        with open_sandbox(cli) as sandbox:
            for finding in _Checks(sandbox).findings():
                report(waiting.pop(0), finding)
    except SiwcError as error:
        report(waiting.pop(0), _failed(tr("The self-test could not be prepared."), error.message))
    for step in waiting:
        report(step, _not_tried())


class _Checks:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._parts_off: dict[str, Part] = {}
        self._parts_reported = False

    def findings(self) -> Iterator[Finding]:
        """In the order of the steps. If chat fails, the rest could only repeat that."""
        outcome = self._ask(await_title=True)
        if not outcome.requests:
            yield _failed(tr("DSH sent no request through the plugin."), outcome.detail)
            return
        if not outcome.answered:
            yield _failed(tr("DSH did not show the model's answer."), outcome.detail)
            return
        yield passed(tr("DSH sent a message and showed the answer."))
        if outcome.titles:
            yield passed(tr("DSH asked the model for a title."))
        else:
            yield _failed(tr("DSH's request for a session title did not reach the model."))
        yield from self._long_task()
        yield self._parts()

    def _long_task(self) -> Iterator[Finding]:
        """Three steps share one task, because starting DSH takes most of the time."""
        read = self._read("read", "note.txt", _FILE_TEXT.encode())
        outcome = self._overflow_after(read, self._read("read_image", "square.png", _PNG))
        # A compaction that fails later must not be blamed on these two.
        results = max(map(_tool_results, outcome.requests), key=len, default=[])
        reached_overflow = len(results) > 1
        detail = "" if reached_overflow else outcome.detail
        if _FILE_TEXT in json.dumps(results):
            yield passed(tr("DSH ran a tool and sent back its result."))
        else:
            yield _failed(tr("The result of a tool call did not reach the model."), detail)
        if any("data:image/" in json.dumps(request["input"]) for request in outcome.requests):
            yield passed(tr("An image reached the model."))
        else:
            yield _failed(tr("An image did not reach the model."), detail)
        if results:
            yield _compaction(outcome if reached_overflow else self._overflow_after(read, read))
        else:  # Only tool calls can make one task's conversation long.
            yield _not_tried()

    def _overflow_after(self, first: ToolCall, second: ToolCall) -> _Outcome:
        # DSH keeps the latest tool call as it is, so the long text comes with the one before.
        long_reply = Reply(Text([_OLD_TEXT * 300], "commentary"), first)
        return self._ask(long_reply, Reply(second), Reply(Failed("context_length_exceeded")), _CHECKPOINT)

    def _parts(self) -> Finding:
        if self._parts_off:
            lines = (f"{describe_loss(name)} ({part.reason})" for name, part in self._parts_off.items())
            return warning(Code.PLUGIN_PART_OFF, "\n".join(lines))
        if not self._parts_reported:
            return _failed(tr("The plugin did not report which of its parts run."))
        return passed(tr("Every part of the plugin runs on this DSH."))

    def _read(self, tool: str, name: str, content: bytes) -> ToolCall:
        write_atomically(self._sandbox.files / name, content)
        return ToolCall(tool, {"file_path": str(self._sandbox.files / name)})

    def _ask(self, *replies: Reply | str, await_title: bool = False) -> _Outcome:
        """Run one task. The model gives `replies`, and then the answer."""
        cli, home, simulator, _ = self._sandbox
        model = _Model(replies, await_title)
        simulator.respond_with(model.respond)
        try:
            code, stdout, stderr = cli.run("--profile", PROFILE, _TASK, timeout=TASK_SECONDS)
        except SiwcError as error:
            code, stdout, stderr = 1, "", error.message
        finally:
            model.timer.cancel()
        if report := read_report(home.root, cli.home, PROFILE):
            self._parts_reported = True
            self._parts_off |= report.parts_off
        answered = not code and _ANSWER in stdout
        return _Outcome(model.requests, model.titles, answered, "" if answered else _last_words(stderr))


class _Model:
    """Only a request that the simulator accepted gets here."""

    def __init__(self, replies: tuple[Reply | str, ...], await_title: bool) -> None:
        self.requests: list[dict[str, Any]] = []
        self.titles = 0
        self._replies = iter(replies)
        self._titled = Gate()
        self.timer = threading.Timer(TITLE_SECONDS, self._titled.release)
        if not await_title:
            self._titled.release()

    def respond(self, record: Record) -> Reply | str:
        if not record.body.get("tools") and _OLD_TEXT not in json.dumps(record.body["input"]):
            self.titles += 1
            self._titled.release()
            return "Self-test"
        if not self.requests:
            self.timer.start()
        self.requests.append(record.body)
        return next(self._replies, Reply(Pause(until=self._titled), _ANSWER))


def _compaction(outcome: _Outcome) -> Finding:
    after = [json.dumps(request["input"]) for request in outcome.requests[_REQUESTS_TO_OVERFLOW:]]
    if not after:
        return _failed(tr("DSH's request for a summary did not reach the model."), outcome.detail)
    if not (outcome.answered and _CHECKPOINT in after[-1] and _OLD_TEXT not in after[-1]):
        return _failed(tr("DSH did not continue from the summary."), outcome.detail)
    return passed(tr("DSH summarized a full conversation and continued."))


def _tool_results(request: dict[str, Any]) -> list[dict[str, Any]]:
    return [item for item in request["input"] if item.get("type") == "function_call_output"]


def _last_words(stderr: str) -> str:
    """DSH's message, without Node's stack. The sandbox holds no secret that it could quote."""
    lines = [line for line in stderr.splitlines() if line.strip() and not line[0].isspace()]
    own = [line for line in lines if line.startswith("dsh:") or "Error" in line]
    return printable((own or lines or [""])[-1], _MAX_DETAIL_LENGTH)


def _failed(message: str, detail: str = "") -> Finding:
    return Finding.of(SiwcError(Code.SELF_TEST_FAILED, f"{message}\n{detail}".strip()))


def _not_tried() -> Finding:
    return skipped(tr("Not tried, because an earlier step failed."))
