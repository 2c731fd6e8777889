"""Live checks: a few small requests on the real plan, counted beforehand and never retried."""

import asyncio
import base64
import os
import secrets
import zlib
from collections.abc import Callable, Sequence
from contextlib import aclosing
from enum import StrEnum
from typing import NamedTuple

from siwc_desktop import RESOURCES
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr, trn
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.probe import probe_request
from siwc_desktop.core.responses.reply.chunks import Finish, TextDelta
from siwc_desktop.core.responses.request.conversation import (
    Attachment,
    ImageBlock,
    Message,
    TextBlock,
    Tool,
    ToolCallBlock,
)
from siwc_desktop.diagnostics.cache_checks import CacheChecks
from siwc_desktop.diagnostics.findings import Finding, Verdict, passed, skipped, warning
from siwc_desktop.diagnostics.live_session import Session, user

#: Random pixels of this width and height are over 1 MiB even after compression.
_LARGE_IMAGE_SIDE = 608
#: No model writes this many numbers in this time, so such a reply was held back on its way.
_COUNT_TO, _AT_ONCE_SECONDS = 400, 0.5
_TOOL = Tool("get_check_code", "Returns the code for this check.")


class LiveStep(StrEnum):
    TEXT = "text"
    TOOL = "tool"
    CANCELLATION = "cancellation"
    LARGE = "large-request"
    CACHE = "cache"
    FORK = "fork-cache"
    ADDED_TOOL = "added-tool"
    SUMMARY = "summary"
    FOLLOW_UP = "follow-up"

    @property
    def label(self) -> str:
        return tr(_LABELS[self])

    @property
    def requests(self) -> int:
        return 2 if self in (LiveStep.TOOL, LiveStep.CACHE, LiveStep.ADDED_TOOL) else 1


_LABELS = {
    LiveStep.TEXT: N_("Text"),
    LiveStep.TOOL: N_("Tool round trip"),
    LiveStep.CANCELLATION: N_("Cancellation"),
    LiveStep.LARGE: N_("Large request"),
    LiveStep.CACHE: N_("Cache"),
    LiveStep.FORK: N_("Fork's cache"),
    LiveStep.ADDED_TOOL: N_("Added tool"),
    LiveStep.SUMMARY: N_("Summary"),
    LiveStep.FOLLOW_UP: N_("Follow-up"),
}
CACHE = (LiveStep.CACHE, LiveStep.FORK, LiveStep.ADDED_TOOL)
FULL = (LiveStep.TEXT, LiveStep.TOOL, LiveStep.CANCELLATION, LiveStep.LARGE, *CACHE)
SUMMARY = (LiveStep.SUMMARY, LiveStep.FOLLOW_UP)


class LivePlan(NamedTuple):
    """What the user says yes to."""

    steps: Sequence[LiveStep]
    model: Model
    account_id: str
    account_label: str

    @property
    def requests(self) -> int:
        return sum(step.requests for step in self.steps if self.can_run(step))

    def can_run(self, step: LiveStep) -> bool:
        return step is not LiveStep.LARGE or "image" in self.model.inputs

    def describe(self) -> str:
        text = self.describe_requests(self.requests)
        if LiveStep.LARGE in self.steps and self.can_run(LiveStep.LARGE):
            return tr("{text} One of them uploads an image of about 1 MB.", text=text)
        return text

    def describe_requests(self, count: int) -> str:
        return trn(
            "This sends {count} small request to {model} on the plan of {account}. It is not retried.",
            "This sends {count} small requests to {model} on the plan of {account}. None is retried.",
            count,
            model=self.model.name,
            account=self.account_label,
        )


class Outcome(NamedTuple):
    findings: dict[LiveStep, Finding]
    requests: int
    #: Of the requests that finished. A cancelled one reports none.
    tokens: int


async def plan_acceptance(provider: Provider, steps: Sequence[LiveStep], slug: str | None) -> LivePlan:
    account = usable(provider.read_accounts())
    return LivePlan(steps, await provider.chosen_model(slug), account.id, account.label)


async def run_acceptance(
    provider: Provider,
    plan: LivePlan,
    on_finding: Callable[[LiveStep, Finding], object] = lambda step, finding: None,
) -> Outcome:
    """The first failure ends the run, so that a broken route or a usage limit costs one request."""
    run = _Run(provider, plan)
    cache = CacheChecks(run, provider.current_settings().network.transport)
    work = {
        LiveStep.TEXT: run.text,
        LiveStep.TOOL: run.tool,
        LiveStep.CANCELLATION: run.cancellation,
        LiveStep.LARGE: run.large,
        LiveStep.CACHE: cache.second_step,
        LiveStep.FORK: cache.fork,
        LiveStep.ADDED_TOOL: cache.added_tool,
        LiveStep.SUMMARY: run.summary,
        LiveStep.FOLLOW_UP: run.follow_up,
    }
    findings: dict[LiveStep, Finding] = {}
    for step in plan.steps:
        if any(each.verdict is Verdict.FAILED for each in findings.values()):
            findings[step] = skipped(tr("Not sent, because an earlier step failed."))
        elif not plan.can_run(step):
            findings[step] = skipped(tr("Not sent, because this model takes no images."))
        else:
            try:
                findings[step] = await work[step]()
            except SiwcError as error:
                findings[step] = Finding.of(error)
        on_finding(step, findings[step])
    return Outcome(findings, run.requests, run.tokens)


class _Run(Session):
    def __init__(self, provider: Provider, plan: LivePlan) -> None:
        super().__init__(provider, plan.model.slug, plan.account_id)
        # A model can repeat it only if it really received it.
        self._code = f"heron{1000 + secrets.randbelow(9000)}"
        self._checkpoint = ""

    async def text(self) -> Finding:
        _reply_text(await self.ask(probe_request(self._slug).messages))
        return passed(tr("The model answered with text."))

    async def tool(self) -> Finding:
        history = [user(f"Call the {_TOOL.name} tool once, then reply with only the code that it returns.")]
        reply = await self.ask(history, tools=[_TOOL])
        calls = [block for block in reply.content if isinstance(block, ToolCallBlock)]
        if not calls:
            raise _failed(tr("The model answered without calling the tool."))
        results = [Message("tool", [TextBlock(self._code)], tool_call_id=call.id) for call in calls]
        if self._code not in _reply_text(await self.ask([*history, reply, *results], tools=[_TOOL])).lower():
            return _inconclusive(tr("The tool's result was accepted, but the answer does not repeat it."))
        return passed(tr("The model called the tool and used its result."))

    async def cancellation(self) -> Finding:
        request = self.request([user(f"Count from 1 to {_COUNT_TO}, one number on each line.")])
        texts: list[str] = []

        async def cancel_soon_after_first_text() -> None:
            async with aclosing(self._provider.stream(request)) as stream:
                async for chunks in stream:
                    if not texts and any(isinstance(chunk, TextDelta) for chunk in chunks):
                        asyncio.get_running_loop().call_later(_AT_ONCE_SECONDS, reading.cancel)
                    texts.extend(chunk.text for chunk in chunks if isinstance(chunk, TextDelta))
                    if any(isinstance(chunk, Finish) for chunk in chunks):
                        return

        # Cancelling the task is how DSH's Stop button reaches a stream.
        reading = asyncio.create_task(cancel_soon_after_first_text())
        (outcome,) = await asyncio.gather(reading, return_exceptions=True)
        if isinstance(outcome, Exception):
            raise outcome
        if reading.cancelled():
            return passed(tr("The reply stopped when it was cancelled."))
        if len("".join(texts).split()) < _COUNT_TO:
            return _inconclusive(tr("The reply was too short to be cancelled."))
        return warning(Code.REPLY_BUFFERED)

    async def large(self) -> Finding:
        # Text of this size would use a whole context window. An image uses a few hundred tokens.
        data = await asyncio.to_thread(lambda: base64.b64encode(_noise_png(_LARGE_IMAGE_SIDE)).decode())
        image = ImageBlock(Attachment(f"check-{os.urandom(8).hex()}"), data=data, media_type="image/png")
        _reply_text(await self.ask([Message("user", [image, TextBlock("Describe this image in one word.")])]))
        return passed(tr("A request of over 1 MiB was answered."))

    async def summary(self) -> Finding:
        instruction = (RESOURCES / "dsh-plugin" / "checkpoint.txt").read_text(encoding="utf-8")
        history = [
            user(f"We are renaming a module. My code word is {self._code}. Keep it: I will ask for it."),
            Message("assistant", [TextBlock("Noted. I renamed parser.py to reader.py; the tests pass.")]),
            user("Good. Next, update the imports in main.py."),
            Message("assistant", [TextBlock("I have opened main.py, but not changed it yet.")]),
        ]
        self._checkpoint = _reply_text(await self.ask([*history, user(instruction)], purpose="compaction"))
        return passed(tr("The model wrote a checkpoint with no token cap."))

    async def follow_up(self) -> Finding:
        question = user("Reply with only my code word, which the checkpoint above holds.")
        if self._code not in _reply_text(await self.ask([user(self._checkpoint), question])).lower():
            return _inconclusive(
                tr("The conversation went on, but the checkpoint lost a fact that it was to keep.")
            )
        return passed(tr("The conversation went on from the checkpoint alone."))


def _noise_png(side: int) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = side.to_bytes(4) * 2 + bytes([8, 2, 0, 0, 0])  # Eight bits for each of red, green and blue.
    pixels = zlib.compress(b"".join(b"\0" + os.urandom(3 * side) for _ in range(side)), 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def _reply_text(reply: Message) -> str:
    text = "\n".join(block.text for block in reply.content if isinstance(block, TextBlock))
    if not text.strip():
        raise _failed(tr("The model's reply holds no text."))
    return text


def _failed(message: str) -> SiwcError:
    return SiwcError(Code.ACCEPTANCE_FAILED, message)


def _inconclusive(message: str) -> Finding:
    return warning(Code.ACCEPTANCE_INCONCLUSIVE, message)
