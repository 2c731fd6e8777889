"""What the API's refusals and our deadlines mean. The service's words are matched here, and never kept."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import httpx
import msgspec

from siwc_desktop.base import deadlines
from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.base.json_text import UNREADABLE, decode_mended, json_object
from siwc_desktop.base.text import printable
from siwc_desktop.core.home import USAGE_URL
from siwc_desktop.core.network.replies import edge_refusal, http_time, read_body, request_id
from siwc_desktop.core.policy.declarations import Policy


class ErrorSpec(NamedTuple):
    code: Code
    message: str
    next_step: str


_LATER = N_("Try again in a moment.")
_SIGN_IN_AGAIN = N_("Sign in again on SIWC Desktop's Account page, or run “siwc login”.")
_UPDATE = N_("Try another model or a new session. If that fails too, update SIWC Desktop.")

_USAGE_LIMIT = ErrorSpec(
    Code.USAGE_LIMIT_REACHED,
    N_("ChatGPT usage limit reached. It may be your plan's limit or the one set for this app."),
    N_("Manage usage at {usage_url}"),
)
_WORKSPACE_LIMIT = ErrorSpec(
    Code.USAGE_LIMIT_REACHED,
    N_("ChatGPT usage limit reached. Your workspace's administrator sets this one."),
    N_("Manage usage at {usage_url}"),
)
_USAGE_UNAVAILABLE = ErrorSpec(
    Code.USAGE_UNAVAILABLE, N_("ChatGPT cannot check your usage right now."), _LATER
)
_USER_UNAVAILABLE = ErrorSpec(
    Code.ACCOUNT_UNAVAILABLE, N_("ChatGPT cannot look up your account right now."), _LATER
)
_NOT_ELIGIBLE = ErrorSpec(
    Code.PLAN_NOT_ELIGIBLE,
    N_("This account's plan or workspace cannot be used in other apps."),
    N_("Choose another account, or ask your workspace's administrator. Signing in again will not help."),
)
_CAPABILITY = ErrorSpec(
    Code.CAPABILITY_UNSUPPORTED, N_("The request uses something that a ChatGPT plan does not offer."), _UPDATE
)
_ENDPOINT = ErrorSpec(
    Code.ROUTE_NOT_SUPPORTED,
    N_("ChatGPT does not allow this kind of request on a plan."),
    N_("Update SIWC Desktop."),
)
_UNACCEPTED = ErrorSpec(
    Code.ACCOUNT_NOT_ACCEPTED,
    N_("ChatGPT did not accept this account for the request. The sign-in was kept."),
    N_("Try again later. If this keeps happening, check the account on SIWC Desktop's Account page."),
)
_GRANT = ErrorSpec(
    Code.GRANT_NOT_AUTHORIZED,
    N_("This sign-in does not allow the request."),
    N_("Check that SIWC Desktop may use your plan, in ChatGPT's settings and on the Account page."),
)
_CLIENT = ErrorSpec(
    Code.CLIENT_NOT_ENABLED,
    N_("ChatGPT has not enabled plan use for this app's registration."),
    N_("Check that SIWC Desktop may use your plan, in ChatGPT's settings and on the Account page."),
)
_DENIED = ErrorSpec(
    Code.ACCESS_DENIED,
    N_("ChatGPT denied access, which is usually a workspace policy or a blocked region."),
    N_("Check the route on SIWC Desktop's Network page, or ask your workspace's administrator."),
)
_REVOKED = ErrorSpec(Code.SIGN_IN_REQUIRED, N_("ChatGPT has ended this account's sign-in."), _SIGN_IN_AGAIN)
_EXPIRED = ErrorSpec(Code.TOKEN_EXPIRED, N_("ChatGPT says that the sign-in has expired."), _SIGN_IN_AGAIN)
_REFUSED = ErrorSpec(Code.REQUEST_REFUSED, N_("ChatGPT refused the request as invalid."), _UPDATE)
_MODEL = ErrorSpec(
    Code.MODEL_NOT_AVAILABLE,
    N_("ChatGPT does not offer this model to this account."),
    N_("Choose another model."),
)
_CONTEXT = ErrorSpec(
    Code.CONTEXT_WINDOW_EXCEEDED,
    N_("The conversation is too long for this model."),
    N_("Compact the session, or start a new one."),
)
_TOO_LARGE = ErrorSpec(
    Code.REQUEST_TOO_LARGE,
    N_("ChatGPT refused the request because of its size."),
    N_("Compact the session, or start a new one."),
)
_SERVER = ErrorSpec(Code.SERVICE_UNAVAILABLE, N_("ChatGPT is overloaded or has a fault."), _LATER)
_RATE = ErrorSpec(Code.RATE_LIMIT, N_("ChatGPT is getting requests too quickly."), _LATER)
_REPLAY = ErrorSpec(
    Code.REPLAY_REFUSED,
    N_("ChatGPT no longer accepts this session's stored reasoning, so it will be left out."),
    N_("Send the request again."),
)
_POLICY = ErrorSpec(
    Code.CONTENT_REFUSED,
    N_("ChatGPT declined the request under its usage policies."),
    N_("Reword the request, or start a new session."),
)
_IMAGE = ErrorSpec(
    Code.IMAGE_REFUSED,
    N_("ChatGPT could not use an image in the conversation."),
    N_("Start a new session without that image."),
)
_FILE = ErrorSpec(
    Code.FILE_REFUSED,
    N_("ChatGPT could not use an attached PDF."),
    N_("Check that the file opens without a password, then attach it again."),
)
_SCHEMA = ErrorSpec(
    Code.TOOL_SCHEMA_REFUSED,
    N_("ChatGPT refused the parameter schema of one of the tools."),
    N_("Turn off the MCP server or plugin that provides the tool, or ask its author to correct the schema."),
)
_FAILED = ErrorSpec(
    Code.RESPONSE_FAILED, N_("ChatGPT could not finish the reply."), N_("Send the request again.")
)
_UNEXPECTED = ErrorSpec(Code.UNEXPECTED_STATUS, N_("ChatGPT gave an unexpected answer."), _LATER)

_PLAN_PREFIX = re.compile(r"^subscription_sharing_(?:v2_)?")
_BY_CODE = {
    "usage_limit_exceeded": _USAGE_LIMIT,
    "workplace_individual_usage_limit_exceeded": _WORKSPACE_LIMIT,
    "usage_limit_reached": _USAGE_LIMIT,
    "insufficient_quota": _USAGE_LIMIT,
    "credit_balance_exhausted": _USAGE_LIMIT,
    "usage_not_included": _USAGE_LIMIT,
    "usage_unavailable": _USAGE_UNAVAILABLE,
    "user_unavailable": _USER_UNAVAILABLE,
    "user_not_eligible": _NOT_ELIGIBLE,
    "unsupported_capability": _CAPABILITY,
    "route_not_supported": _ENDPOINT,
    "invalid_user": _UNACCEPTED,
    "client_not_enabled": _CLIENT,
    "chatpass_v2_scope_not_authorized": _GRANT,
    "chatpass_v2_invalid_authorization_context": _GRANT,
    "access_denied": _DENIED,
    "token_revoked": _REVOKED,
    # This can also mean a signing key that the service does not know yet, so a refresh may help.
    "invalid_jwt": _EXPIRED,
    "invalid_token": _EXPIRED,
    "hardened_oauth_rule_missing": _ENDPOINT,
    "invalid_function_parameters": _SCHEMA,
    "invalid_json_schema": _SCHEMA,
    "token_expired": _EXPIRED,
    "model_not_found": _MODEL,
    "context_length_exceeded": _CONTEXT,
    "invalid_encrypted_content": _REPLAY,
    "invalid_prompt": _POLICY,
}
# These codes say little, so a known phrase in the message wins over them.
_BY_GENERIC_CODE = {
    "invalid_value": _REFUSED,
    "unsupported_value": _REFUSED,
    "invalid_parameter": _REFUSED,
    "server_is_overloaded": _SERVER,
    "server_error": _SERVER,
    "internal_server_error": _SERVER,
    "request_timeout": _SERVER,
    "rate_limit_exceeded": _RATE,
    "slow_down": _RATE,
}
_BY_PHRASES = {
    ("subscription sharing usage limit",): _USAGE_LIMIT,
    ("is not supported when using codex",): _MODEL,
    ("invalid schema for function",): _SCHEMA,
    ("exceeds the context window",): _CONTEXT,
    ("item with id", "not found"): _REPLAY,
    ("provided without its required",): _REPLAY,
}
_BY_STATUS = {
    400: _REFUSED,
    401: _UNACCEPTED,
    403: _DENIED,
    408: _SERVER,
    413: _TOO_LARGE,
    422: _REFUSED,
    429: _RATE,
}

# `param` is the service's text too, so only as much of it is shown as names fields that we send.
_OWN_FIELD = re.compile(
    r"(?:model|store|stream|include|instructions|reasoning|prompt_cache_key|tools|input)\b"
    r"(?:\[[0-9]{1,6}\]|\.(?:tools|name|description|parameters|effort|summary|content|text|image_url"
    r"|output|arguments|call_id|namespace|phase|id|encrypted_content)\b){0,8}"
)

_TOOL_PLACE = re.compile(r"\.tools\[([0-9]{1,6})\]")
_TOOL_NAME = re.compile(r"for function '([\w-]+)'")
# This is how DSH names an MCP server's tool.
_MCP_TOOL = re.compile(r"mcp__(?P<server>.+?)__(?P<tool>.+)")
_MAX_NAME_LENGTH = 200

#: DSH's name for each tool of a request, by the name that was sent, in the request's order.
ToolNames = Mapping[str, str]
_NO_TOOLS: ToolNames = {}

_json = msgspec.json.Decoder()


@dataclass(frozen=True, repr=False)
class ApiErrorBody:
    """The common part of every error shape. All of its fields are untrusted."""

    code: str = ""
    text: str = ""
    param: str = ""
    type: str = ""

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
        return cls(*map(_string, fields))

    def error(self, status: int | None = None, tools: ToolNames = _NO_TOOLS) -> SiwcError:
        """`status` is None for an error inside a stream."""
        spec = self._spec(status)
        message = tr(spec.message)
        if spec in (_REFUSED, _CAPABILITY) and (named := _OWN_FIELD.match(self.param)):
            message = tr("{message} It names the field {field}.", message=message, field=named[0])
        elif spec is _SCHEMA and (tool := self._tool(tools)):
            message = _schema_message(tool)
        return SiwcError(spec.code, message, tr(spec.next_step, usage_url=USAGE_URL), status=status)

    def _tool(self, tools: ToolNames) -> str | None:
        """The tool that the error is about. Only a name from our own request is given."""
        if place := _TOOL_PLACE.search(self.param):
            return dict(enumerate(tools.values())).get(int(place[1]))
        named = _TOOL_NAME.search(self.text)
        return tools.get(named[1]) if named else None

    def _spec(self, status: int | None) -> ErrorSpec:
        # A usage limit can come as the type alone, beside no code or a general one.
        code, kind = (_PLAN_PREFIX.sub("", each) for each in (self.code or self.type, self.type))
        if known := _BY_CODE.get(code) or _BY_CODE.get(kind):
            return known
        text = self.text.lower()
        for phrases, spec in _BY_PHRASES.items():
            if all(phrase in text for phrase in phrases):
                return spec
        if code in _BY_GENERIC_CODE:
            return _BY_GENERIC_CODE[code]
        words = code.split("_")
        if "policy" in words:
            return _POLICY
        if "image" in words:
            return _IMAGE
        if "file" in words or "pdf" in words:
            return _FILE
        if status is None:
            return _FAILED
        return _BY_STATUS.get(status, _SERVER if status >= 500 else _UNEXPECTED)


def _schema_message(tool: str) -> str:
    tool = printable(tool, _MAX_NAME_LENGTH)
    if mcp := _MCP_TOOL.fullmatch(tool):
        return tr(
            "ChatGPT refused the parameter schema of the tool {tool}, from the MCP server {server}.",
            tool=mcp["tool"],
            server=mcp["server"],
        )
    return tr("ChatGPT refused the parameter schema of the tool {tool}.", tool=tool)


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""


MAX_ERROR_BODY_BYTES = 64 << 10
_MAX_RETRY_AFTER_SECONDS = 7 * 24 * 3600


_TIMEOUTS = {
    Deadline.HEADERS: (
        N_("ChatGPT did not begin to answer in time."),
        N_(
            "If the conversation is long, compact it before you raise responseHeadersTimeoutMs on the "
            "Request policy page."
        ),
    ),
    Deadline.STREAM_TOTAL: (
        N_("The reply did not finish in time."),
        N_("Ask for less at a time, or raise streamTotalTimeoutMs on the Request policy page."),
    ),
    Deadline.CATALOG: (
        N_("The list of models did not arrive in time."),
        N_("Try again, or raise catalogTimeoutMs on the Request policy page."),
    ),
    Deadline.ERROR_BODY: (N_("ChatGPT refused the request, but its reason did not arrive in time."), _LATER),
}


def timeout_error(deadline: Deadline) -> SiwcError:
    message, next_step = _TIMEOUTS[deadline]
    return SiwcError(Code.TIMEOUT, tr(message), tr(next_step), deadline=deadline)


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
        error = timeout_error(Deadline.ERROR_BODY)
    else:
        error = edge_refusal(response, body) or ApiErrorBody.read(body).error(response.status_code, tools)
    return error.replace(
        status=response.status_code,
        request_id=request_id(response),
        retry_after_ms=_retry_after_ms(response.headers.get("retry-after", "")),
    )


def socket_refusal(event: bytes, tools: ToolNames) -> SiwcError:
    """An `error` event in place of a reply. It carries what HTTP would put in the status and the headers."""
    fields = json_object(event) or {}
    status = fields.get("status") or fields.get("status_code")
    inner = fields.get("error")
    headers = (inner.get("headers") if isinstance(inner, dict) else None) or fields.get("headers")
    named = {name.lower(): value for name, value in headers.items()} if isinstance(headers, dict) else {}
    error = ApiErrorBody.read(event).error(status if status in range(400, 600) else None, tools)
    return error.replace(retry_after_ms=_retry_after_ms(str(named.get("retry-after", ""))))


async def _body_if_readable(response: httpx.Response) -> bytes:
    """A body that is too large or cut off leaves the status, which still says what to do."""
    with suppress(SiwcError):
        return await read_body(response, MAX_ERROR_BODY_BYTES)
    return b""


def _retry_after_ms(value: str) -> int | None:
    try:
        seconds = float(value)
    except ValueError:
        if (moment := http_time(value)) is None:
            return None
        seconds = moment - time.time()
    return round(min(seconds, _MAX_RETRY_AFTER_SECONDS) * 1000) if seconds >= 0.001 else None
