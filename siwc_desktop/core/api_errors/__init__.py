"""Reads the API's refusals. The service's words are matched, and never kept."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import httpx
import msgspec

from siwc_desktop.base import deadlines
from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.json_text import UNREADABLE, decode_mended, json_object
from siwc_desktop.base.text import printable
from siwc_desktop.core.api_errors.classify import WORKSPACE_LIMIT, code_for
from siwc_desktop.core.network.replies import edge_refusal, http_time, read_body, request_id
from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.policy.quantities import DURATIONS

_ABOUT_A_FIELD = (Code.REQUEST_REFUSED, Code.CAPABILITY_UNSUPPORTED)
# `param` is the service's text too, so only as much of it is shown as names fields that we send.
_OWN_FIELD = re.compile(
    r"(?:model|store|stream|include|instructions|reasoning|prompt_cache_key|tools|input)\b"
    r"(?:\[[0-9]{1,6}\]|\.(?:tools|name|description|parameters|effort|summary|content|text|image_url"
    r"|output|arguments|call_id|namespace|phase|id|encrypted_content)\b){0,8}"
)

# A place in the input is that of an added tool, which has another order.
_TOOL_PLACE = re.compile(r"^(?!input).*?\.tools\[([0-9]{1,6})\]")
_TOOL_NAME = re.compile(r"for function '([\w-]+)'")
# This is how DSH names an MCP server's tool.
MCP_TOOL = re.compile(r"mcp__(?P<server>.+?)__(?P<tool>.+)")
_STATED_DELAY = re.compile(
    r"(?:try again|retry) (?:in|after) ((?:[0-9]{1,7}(?:\.[0-9]{1,9})? ?[a-z]{1,12},? ?(?:and )?){1,4})",
    re.IGNORECASE,
)
_DELAY_PART = re.compile(r"([0-9.]+) ?(ms|milli|[smhd])")
_UNIT_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_MAX_NAME_LENGTH = 200
MAX_ERROR_BODY_BYTES = 64 << 10
_MAX_RETRY_AFTER_SECONDS = 7 * 24 * 3600
_MAX_LIMIT_SECONDS = 366 * 24 * 3600

#: DSH's name for each tool of a request, by the name that was sent, in the request's order.
ToolNames = Mapping[str, str]
_NO_TOOLS: ToolNames = {}

_json = msgspec.json.Decoder()


class ToolRefusedError(SiwcError):
    """The request can go again without this tool."""

    #: DSH's name for it, if the refusal says which.
    tool: str | None = None


@dataclass(frozen=True, repr=False)
class ApiErrorBody:
    """The common part of every error shape. All of its fields are untrusted."""

    code: str = ""
    text: str = ""
    param: str = ""
    type: str = ""
    #: How long a usage limit lasts, if the error has a field for that.
    resets_in: float = 0

    @classmethod
    def read(cls, body: bytes) -> Self:
        try:
            return cls.of(decode_mended(_json, body))
        except UNREADABLE:
            return cls()

    @classmethod
    def of(cls, value: object) -> Self:
        """From `{"error": ...}`, `{"detail": ...}`, or the fields themselves."""
        if isinstance(value, dict):
            value = value.get("error") or value.get("detail") or value
        if not isinstance(value, dict):
            return cls(text=_string(value))
        fields = value.get("code") or value.get("error_code"), *map(value.get, ("message", "param", "type"))
        code, text, param, kind = map(_string, fields)
        resets_at = _seconds(value.get("resets_at"))
        resets_in = _seconds(value.get("resets_in_seconds")) or (resets_at and resets_at - time.time())
        return cls(code, text, param, kind, resets_in)

    def error(self, status: int | None = None, tools: ToolNames = _NO_TOOLS) -> SiwcError:
        """`status` is None for an error inside a stream."""
        code = code_for(self.code, self.type, self.text, status)
        message = None
        if code in _ABOUT_A_FIELD and (named := _OWN_FIELD.match(self.param)):
            message = tr("{message} It names the field {field}.", message=tr(code.message), field=named[0])
        elif code is Code.TOOL_SCHEMA_REFUSED:
            name = self._tool(tools)
            tool = printable(name or "", _MAX_NAME_LENGTH)
            fields: dict[str, Any] = mcp.groupdict() if (mcp := MCP_TOOL.fullmatch(tool)) else {"tool": tool}
            return ToolRefusedError(code, status=status, **fields).replace(tool=name)
        elif (self.code or self.type).endswith(WORKSPACE_LIMIT):
            message = tr("ChatGPT usage limit reached. Your workspace's administrator sets this one.")
        error = SiwcError(code, message, status=status)
        stated = _STATED_DELAY.search(self.text)
        parts = _DELAY_PART.findall(stated[1].lower()) if stated else []
        delay = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
        return _with_delay(error, self.resets_in or delay)

    def _tool(self, tools: ToolNames) -> str | None:
        """The tool that the error is about. Only a name from our own request is given."""
        if place := _TOOL_PLACE.search(self.param):
            return dict(enumerate(tools.values())).get(int(place[1]))
        named = _TOOL_NAME.search(self.text)
        return tools.get(named[1]) if named else None


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""


def _seconds(value: object) -> float:
    return value if isinstance(value, int | float) and 1 < value < 2**34 else 0


async def failure_from(response: httpx.Response, policy: Policy, tools: ToolNames = _NO_TOOLS) -> SiwcError:
    """Read the body, within a deadline and a size limit of its own, and say what the refusal means."""
    return refusal_error(response, await read_refusal(response, policy), tools)


async def read_refusal(response: httpx.Response, policy: Policy) -> bytes | None:
    """None if the body did not arrive in time."""
    with suppress(TimeoutError):
        async with deadlines.timeout(policy.catalog_timeout_ms / 1000):
            return await _body_if_readable(response)
    return None


def refusal_error(response: httpx.Response, body: bytes | None, tools: ToolNames) -> SiwcError:
    if body is None:
        error = SiwcError(Code.TIMEOUT, deadline=Deadline.ERROR_BODY)
    else:
        error = edge_refusal(response, body) or ApiErrorBody.read(body).error(response.status_code, tools)
    error = error.replace(status=response.status_code, request_id=request_id(response))
    return _with_delay(error, _retry_after(response.headers.get("retry-after", "")))


def socket_refusal(event: bytes, tools: ToolNames) -> SiwcError:
    """An `error` event in place of a reply. It carries what HTTP would put in the status and the headers."""
    fields = json_object(event) or {}
    status = fields.get("status") or fields.get("status_code")
    inner = fields.get("error")
    headers = (inner.get("headers") if isinstance(inner, dict) else None) or fields.get("headers")
    named = {name.lower(): value for name, value in headers.items()} if isinstance(headers, dict) else {}
    error = ApiErrorBody.read(event).error(status if status in range(400, 600) else None, tools)
    return _with_delay(error, _retry_after(str(named.get("retry-after", ""))))


async def _body_if_readable(response: httpx.Response) -> bytes | None:
    """A body that is too large or cut off leaves the status, which still says what to do."""
    try:
        return await read_body(response, MAX_ERROR_BODY_BYTES)
    except SiwcError as error:
        # Only its body says whether a 401 needs a refresh, so that one counts as late, and is retried.
        return None if response.status_code == 401 and error.code is Code.CONNECTION_LOST else b""


def _retry_after(value: str) -> float:
    try:
        return float(value)
    except ValueError:
        return (http_time(value) or 0) - time.time()


def _with_delay(error: SiwcError, seconds: float) -> SiwcError:
    """The service has said when to try again, so the next step says so too."""
    if not seconds >= 0.001:
        return error
    if error.code is Code.USAGE_LIMIT_REACHED:  # This is shown as the reset, so it is never cut short.
        return error.replace(retry_after_ms=round(seconds * 1000)) if seconds <= _MAX_LIMIT_SECONDS else error
    seconds = min(seconds, _MAX_RETRY_AFTER_SECONDS)
    error = error.replace(retry_after_ms=round(seconds * 1000))
    if seconds < 60 or not error.code.reaction.retries:
        return error
    return error.replace(next_step=tr("Try again in {delay}.", delay=DURATIONS.about(seconds * 1000)))
