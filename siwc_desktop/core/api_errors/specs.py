"""The code and the words for each refusal by the API, and for each of our deadlines."""

import re
from typing import NamedTuple

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr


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
    N_("Try again when the limit resets. Manage usage at {usage_url}"),
)
_WORKSPACE_LIMIT = ErrorSpec(
    Code.USAGE_LIMIT_REACHED,
    N_("ChatGPT usage limit reached. Your workspace's administrator sets this one."),
    N_("Try again when the limit resets. Manage usage at {usage_url}"),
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
    413: _TOO_LARGE,
    422: _REFUSED,
    429: _RATE,
}
_TEMPORARY_WORDS = {"timeout", "unavailable", "overloaded"}


def spec_for(code: str, kind: str, text: str, status: int | None) -> ErrorSpec:
    # A usage limit can come as the type alone, beside no code or a general one.
    code, kind = (_PLAN_PREFIX.sub("", each) for each in (code or kind, kind))
    if known := _BY_CODE.get(code) or _BY_CODE.get(kind):
        return known
    text = text.lower()
    for phrases, spec in _BY_PHRASES.items():
        if all(phrase in text for phrase in phrases):
            return spec
    if code in _BY_GENERIC_CODE:
        return _BY_GENERIC_CODE[code]
    words = code.split("_")
    may_pass = not _TEMPORARY_WORDS.isdisjoint(words) if status is None else status >= 500 or status == 408
    if may_pass:
        return _SERVER
    if "policy" in words:
        return _POLICY
    if "image" in words:
        return _IMAGE
    if "file" in words or "pdf" in words:
        return _FILE
    if status is None:
        return _FAILED
    return _BY_STATUS.get(status, _UNEXPECTED)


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
