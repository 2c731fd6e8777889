"""Builds the body of a request. What the service cannot honour is refused here, never dropped. No I/O."""

import base64
import hashlib
import json

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.places import advice
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.responses.request import wire
from siwc_desktop.core.responses.request.conversation import Message, Request, TextBlock, Tool
from siwc_desktop.core.responses.request.history import History, wire_name
from siwc_desktop.core.responses.request.images import check_images
from siwc_desktop.core.responses.request.replay import ReplayOrigin
from siwc_desktop.core.responses.request.schemas import wire_schema


def refuse_controls(request: Request) -> None:
    """This holds for every purpose, because a cap that is not enforced would be a false promise."""
    if request.max_tokens is not None:
        raise SiwcError(Code.UNSUPPORTED_MAX_TOKENS)
    if request.temperature is not None:
        raise SiwcError(Code.UNSUPPORTED_TEMPERATURE)
    if request.stop:
        raise SiwcError(Code.UNSUPPORTED_STOP)


def build_body(request: Request, model: Model, affinity: str | None, origin: ReplayOrigin) -> wire.Body:
    reasoning = _reasoning(request.reasoning_effort, model)
    # A title has a small cap, and DSH discards one that passes it.
    verbosity = model.own_verbosity if request.holds_conversation else None
    history = History(origin, _functions(request.tools or []))
    system = [Message("system", [TextBlock(request.system)])] if request.system else []
    instructions, items = history.project([*system, *request.messages])
    check_images(history.image_sizes, accepted="image" in model.inputs)
    if not items:
        raise SiwcError(Code.REQUEST_EMPTY)
    return wire.Body(
        model=model.slug,
        store=False,
        stream=True,
        include=["reasoning.encrypted_content"],
        instructions=instructions,
        reasoning=reasoning,
        text=wire.TextOptions(verbosity) if verbosity else None,
        prompt_cache_key=affinity,
        tools=[wire.Namespace.of([*history.functions.values()])] if history.functions else None,
        tool_choice="none" if request.tools and request.no_calls else None,
        input=items,
    )


def encode_body(body: wire.Body, limit: int) -> bytes:
    content = msgspec.json.encode(body)
    if len(content) > limit:
        raise SiwcError(
            Code.REQUEST_TOO_LARGE,
            next_step=advice(
                "Run /compact in DSH, start a new session, or raise maxRequestBytes {at.POLICY}."
            ),
            size=len(content),
            limit=limit,
        )
    return content


def tool_names(request: Request) -> dict[str, str]:
    """DSH's name for each name that the model may call."""
    return {wire_name(tool.name): tool.name for tool in request.tools or ()}


def _reasoning(chosen: str | None, model: Model) -> wire.ReasoningOptions | None:
    offered = model.effort_ids
    if chosen is not None and chosen not in offered:
        raise SiwcError(Code.UNSUPPORTED_REASONING_EFFORT, efforts=", ".join(offered))
    # Left out, the service would apply a default of its own rather than the catalog's.
    effort = chosen or model.effort
    if not effort and not model.summaries:
        return None
    return wire.ReasoningOptions(effort, "auto" if model.summaries else None)


def _functions(tools: list[Tool]) -> dict[str, wire.Function]:
    # Strict mode would make the model fill in every optional property.
    functions = {
        tool.name: wire.Function(
            wire_name(tool.name),
            tool.description,
            msgspec.Raw(wire_schema(bytes(tool.parameters))),
            strict=False,
        )
        for tool in tools
    }
    if len({function.name for function in functions.values()}) < len(tools):
        raise SiwcError(Code.TOOL_DUPLICATED)
    return functions


AFFINITY_HEADERS = ("session_id", "session-id", "x-client-request-id")


def affinity(account_id: str, session_id: str | None) -> str | None:
    """The opaque value that keeps one conversation on one prompt cache.

    It is `dsh_` and the base64url SHA-256 of JavaScript's `JSON.stringify([account_id, session_id])`.
    """
    if not session_id:
        return None
    pair = json.dumps([account_id, session_id], ensure_ascii=False, separators=(",", ":"))
    # JavaScript writes a lone surrogate as a lower-case \u escape, and so does this error handler.
    digest = hashlib.sha256(pair.encode(errors="backslashreplace")).digest()
    return "dsh_" + base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
