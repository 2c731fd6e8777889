"""Says whether a step missed the service's prompt cache, and what had changed since the last one. No I/O."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from siwc_desktop.core.responses.reply.chunks import Usage
from siwc_desktop.core.responses.request import wire
from siwc_desktop.core.responses.request.conversation import Request
from siwc_desktop.core.responses.request.omissions import Item, Kind
from siwc_desktop.core.responses.request.projection import Prepared, PreparedInput
from siwc_desktop.core.responses.request.replay import is_reply_of
from siwc_desktop.core.usage.misses import Miss, MissCause

#: OpenAI states the longer time for its API. Users of plans report misses after the shorter.
_MAY_EXPIRE_SECONDS, _EXPIRED_SECONDS = 5 * 60, 30 * 60
#: The service caches in blocks, so a hit always falls a little short.
_SLACK_TOKENS, _SLACK_SHARE = 2048, 0.1


class Prompt(NamedTuple):
    """What the cache matches a step by. It holds none of the step's text."""

    options: object
    #: A digest of the list that stands before the history.
    tool_list: int
    #: The added ones too.
    tools: frozenset[Item]
    images: frozenset[Item]
    #: The digests of all, and of the checkpoints.
    messages: Sequence[int]
    checkpoints: frozenset[int]
    left_out: frozenset[Item]


class Step(NamedTuple):
    #: When it began, in seconds since the epoch.
    at: float
    #: Empty if all that is known is that it was another one.
    account: str
    model: str
    input_tokens: int
    #: None if another process sent it, and for a summary, which holds only a part of the history.
    prompt: Prompt | None
    #: When its WebSocket was opened. None on HTTP.
    socket: float | None = None


def prompt_of(
    body: wire.Body, messages: Sequence[Prepared], tools: Collection[Item], left_out: Collection[Item]
) -> Prompt:
    inputs = [each for each in messages if isinstance(each, PreparedInput)]
    return Prompt(
        (body.reasoning, body.text),
        hash(msgspec.json.encode(body.tools)),
        frozenset(tools),
        frozenset(image for each in inputs for image in each.images.values()),
        [each.digest for each in messages],
        frozenset(each.digest for each in inputs if each.is_checkpoint),
        frozenset(left_out),
    )


def logged_step(request: Request, account: str) -> Step | None:
    """The session's last step, as far as DSH's log tells."""
    root = request.root
    if not (root and root.replied and root.id == request.session_id):
        return None
    if (is_same := is_reply_of(root.replied, account)) is None:
        return None
    tokens = int(root.replied_tokens)
    return Step(root.replied_at / 1000, account if is_same else "", root.replied.model, tokens, None)


def miss_of(last: Step, step: Step, usage: Usage) -> Miss | None:
    expected = min(last.input_tokens, step.input_tokens)
    missed = expected - (usage.cache_read_tokens or 0)
    if missed < max(_SLACK_TOKENS, _SLACK_SHARE * expected):
        return None
    cause = _cause(last, step)
    return Miss(cause, missed) if cause else None


def _cause(last: Step, step: Step) -> MissCause | None:
    """None if too little is known of the last step."""
    pause = step.at - last.at
    if pause >= _EXPIRED_SECONDS:  # No change made it worse.
        return MissCause.PAUSE
    if step.account != last.account:
        return MissCause.ACCOUNT
    if step.model != last.model:
        return MissCause.MODEL
    if last.prompt and step.prompt and (change := _change(last.prompt, step.prompt)):
        return change
    if pause >= _MAY_EXPIRE_SECONDS:
        return MissCause.PAUSE
    if step.prompt is None:
        return MissCause.COMPACTION
    if last.prompt is None:
        return None
    return MissCause.UNKNOWN if step.socket == last.socket else MissCause.SOCKET


def _change(last: Prompt, now: Prompt) -> MissCause | None:
    kinds = {item.kind for item in last.left_out ^ now.left_out}
    if now.options != last.options:
        return MissCause.EFFORT
    if now.checkpoints - last.checkpoints:
        return MissCause.COMPACTION
    if now.tools != last.tools or Kind.TOOL in kinds:
        return MissCause.TOOLS
    if last.images - now.images or kinds & {Kind.IMAGE, Kind.PDF}:
        return MissCause.IMAGES
    if kinds or now.messages[: len(last.messages)] != last.messages:
        return MissCause.EDIT
    # Last, because after any change to the history DSH moves the added tools into the list.
    return MissCause.TOOLS if now.tool_list != last.tool_list else None
