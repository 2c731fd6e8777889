"""Our code for each refusal by the API."""

import re

from siwc_desktop.base.codes import Code

WORKSPACE_LIMIT = "workplace_individual_usage_limit_exceeded"

_PLAN_PREFIX = re.compile(r"^subscription_sharing_(?:v2_)?")
_LIMIT = re.compile(r"budget_.+|(?:.+_)?(?:spend|spending|usage)(?:_.+)?_limit_exceeded")
_BY_CODE = {
    "usage_limit_reached": Code.USAGE_LIMIT_REACHED,
    "insufficient_quota": Code.USAGE_LIMIT_REACHED,
    "credit_balance_exhausted": Code.USAGE_LIMIT_REACHED,
    "usage_not_included": Code.USAGE_LIMIT_REACHED,
    "usage_unavailable": Code.USAGE_UNAVAILABLE,
    "user_unavailable": Code.ACCOUNT_UNAVAILABLE,
    "user_not_eligible": Code.PLAN_NOT_ELIGIBLE,
    "unsupported_capability": Code.CAPABILITY_UNSUPPORTED,
    "route_not_supported": Code.ROUTE_NOT_SUPPORTED,
    "invalid_user": Code.ACCOUNT_NOT_ACCEPTED,
    "client_not_enabled": Code.CLIENT_NOT_ENABLED,
    "chatpass_v2_scope_not_authorized": Code.GRANT_NOT_AUTHORIZED,
    "chatpass_v2_invalid_authorization_context": Code.GRANT_NOT_AUTHORIZED,
    "access_denied": Code.ACCESS_DENIED,
    "token_revoked": Code.SIGN_IN_REQUIRED,
    # This can also mean a signing key that the service does not know yet, so a refresh may help.
    "invalid_jwt": Code.TOKEN_EXPIRED,
    "invalid_token": Code.TOKEN_EXPIRED,
    "hardened_oauth_rule_missing": Code.ROUTE_NOT_SUPPORTED,
    "invalid_function_parameters": Code.TOOL_SCHEMA_REFUSED,
    "invalid_json_schema": Code.TOOL_SCHEMA_REFUSED,
    "token_expired": Code.TOKEN_EXPIRED,
    "model_not_found": Code.MODEL_NOT_AVAILABLE,
    "context_length_exceeded": Code.CONTEXT_WINDOW_EXCEEDED,
    "invalid_encrypted_content": Code.REPLAY_REFUSED,
    "invalid_prompt": Code.CONTENT_REFUSED,
    "inference_hook_denied": Code.CONTENT_REFUSED,
    "deactivated_workspace": Code.WORKSPACE_DEACTIVATED,
}
# These codes say little, so a known phrase in the message wins over them.
_BY_GENERIC_CODE = {
    "invalid_value": Code.REQUEST_REFUSED,
    "unsupported_value": Code.REQUEST_REFUSED,
    "invalid_parameter": Code.REQUEST_REFUSED,
    "server_is_overloaded": Code.SERVICE_UNAVAILABLE,
    "server_error": Code.SERVICE_UNAVAILABLE,
    "internal_server_error": Code.SERVICE_UNAVAILABLE,
    "request_timeout": Code.SERVICE_UNAVAILABLE,
    "rate_limit_exceeded": Code.RATE_LIMIT,
    "slow_down": Code.RATE_LIMIT,
}
_BY_PHRASES = {
    ("subscription sharing usage limit",): Code.USAGE_LIMIT_REACHED,
    ("is not supported when using codex",): Code.MODEL_NOT_AVAILABLE,
    ("invalid schema for function",): Code.TOOL_SCHEMA_REFUSED,
    ("exceeds the context window",): Code.CONTEXT_WINDOW_EXCEEDED,
    ("item with id", "not found"): Code.REPLAY_REFUSED,
    ("provided without its required",): Code.REPLAY_REFUSED,
    ("encrypted content", "could not be"): Code.REPLAY_REFUSED,
    ("maximum number of images",): Code.REQUEST_TOO_LARGE,
}
_BY_STATUS = {
    400: Code.REQUEST_REFUSED,
    401: Code.ACCOUNT_NOT_ACCEPTED,
    403: Code.ACCESS_DENIED,
    413: Code.REQUEST_TOO_LARGE,
    422: Code.REQUEST_REFUSED,
    429: Code.RATE_LIMIT,
}
_TEMPORARY_WORDS = {"timeout", "unavailable", "overloaded"}
_MAX_CODE_LENGTH = 200


def code_for(code: str, kind: str, text: str, status: int | None) -> Code:
    # A usage limit can come as the type alone, beside no code or a general one.
    code, kind = (_PLAN_PREFIX.sub("", each) for each in (code or kind, kind))
    if known := _BY_CODE.get(code) or _BY_CODE.get(kind):
        return known
    if _LIMIT.fullmatch(code[:_MAX_CODE_LENGTH]) or _LIMIT.fullmatch(kind[:_MAX_CODE_LENGTH]):
        return Code.USAGE_LIMIT_REACHED
    if "access_program" in code:
        return Code.ACCESS_DENIED
    text = text.lower()
    for phrases, meant in _BY_PHRASES.items():
        if all(phrase in text for phrase in phrases):
            return meant
    if code in _BY_GENERIC_CODE:
        return _BY_GENERIC_CODE[code]
    words = code.split("_")
    may_pass = not _TEMPORARY_WORDS.isdisjoint(words) if status is None else status >= 500 or status == 408
    if may_pass or "capacity" in words:
        return Code.SERVICE_UNAVAILABLE
    if "policy" in words:
        return Code.CONTENT_REFUSED
    if "image" in words:
        return Code.IMAGE_REFUSED
    if "file" in words or "pdf" in words:
        return Code.FILE_REFUSED
    if status is None:
        return Code.RESPONSE_FAILED
    return _BY_STATUS.get(status, Code.UNEXPECTED_STATUS)
