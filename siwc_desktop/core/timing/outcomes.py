"""What each outcome code means, in plain words. Codes with one cause and one remedy share a sentence."""

from siwc_desktop.base.codes import Action, Code, Deadline
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.timing.record import CANCELLED, OK

_SENTENCES: dict[str, tuple[str, ...]] = {
    N_("The reply arrived whole."): (OK,),
    N_("You or DSH stopped the request."): (CANCELLED,),
    N_("The reply did not begin within the headers timeout."): (Deadline.HEADERS,),
    N_("The reply was still streaming when the total timeout ended."): (Deadline.STREAM_TOTAL,),
    N_("The reply began, then was silent for longer than the idle timeout."): (Code.STREAM_IDLE_TIMEOUT,),
    N_("The model list did not arrive within its timeout."): (Deadline.CATALOG,),
    N_("ChatGPT refused the request, but its reason did not arrive in time."): (Deadline.ERROR_BODY,),
    N_("The connection broke before the reply was complete."): (
        Code.CONNECTION_LOST, Code.STREAM_INTERRUPTED,
    ),
    N_("No connection to OpenAI could be made."): (
        Code.CONNECTION_FAILED, Code.CONNECTION_TIMEOUT, Code.DNS_FAILED, Code.TLS_FAILED,
    ),
    N_("The proxy did not answer, or could not reach OpenAI."): (
        Code.PROXY_UNREACHABLE, Code.PROXY_TUNNEL_FAILED, Code.PROXY_PROTOCOL, Code.PROXY_FORBIDDEN,
    ),
    N_("The proxy did not get a login that it accepts."): (
        Code.PROXY_AUTH_FAILED, Code.PROXY_AUTH_REQUIRED, Code.PROXY_AUTH_UNSUPPORTED,
        Code.PROXY_PASSWORD_LOST,
    ),
    N_("The proxy setting or the CA file cannot be used."): (
        Code.PROXY_INVALID, Code.PROXY_UNSUPPORTED, Code.PROXY_PAC_UNSUPPORTED, Code.PROXY_SETTING_UNREADABLE,
        Code.CA_FILE_INVALID, Code.CA_FILE_MISSING,
    ),
    N_("The server's certificate is not trusted, so nothing was sent."): (
        Code.CERTIFICATE_EXPIRED, Code.CERTIFICATE_MISMATCH, Code.CERTIFICATE_UNTRUSTED,
    ),
    N_("OpenAI does not accept requests from this network, region or workspace."): (
        Code.ACCESS_DENIED, Code.REGION_UNSUPPORTED, Code.CLOUDFLARE_CHALLENGE,
    ),
    N_("OpenAI was overloaded or had a fault. This usually passes."): (
        Code.SERVICE_UNAVAILABLE, Code.RESPONSE_FAILED, Code.ACCOUNT_UNAVAILABLE, Code.USAGE_UNAVAILABLE,
    ),
    N_("Requests came too quickly, so ChatGPT asked for a pause."): (Code.RATE_LIMIT,),
    N_("The usage limit of your plan, or of this app, was reached."): (Code.USAGE_LIMIT_REACHED,),
    N_("The conversation was too long for the model and needed compaction."): (Code.CONTEXT_WINDOW_EXCEEDED,),
    N_("The request or the reply passed a size limit."): (
        Code.REQUEST_TOO_LARGE, Code.EVENT_TOO_LARGE, Code.OUTPUT_TOO_LARGE, Code.RESPONSE_TOO_LARGE,
        Code.IMAGE_OFFLOAD_REQUIRED,
    ),
    N_("The reply was empty, damaged or not in the expected form."): (
        Code.EMPTY_RESPONSE, Code.STREAM_MALFORMED, Code.OUTPUT_ITEM_MISSING, Code.REASONING_STATE_MISSING,
        Code.RESPONSE_UNDECODABLE, Code.UNSUPPORTED_OUTPUT, Code.UNEXPECTED_STATUS, Code.UNEXPECTED_REDIRECT,
        Code.CATALOG_INVALID,
    ),
    N_("An output limit or the content filter stopped the reply."): (Code.RESPONSE_INCOMPLETE,),
    N_("ChatGPT declined the request under its usage policies."): (Code.CONTENT_REFUSED,),
    N_("The model made an invalid tool call, which was not run."): (
        Code.TOOL_ARGUMENTS_MALFORMED, Code.TOOL_NAMESPACE_WRONG, Code.TOOL_UNDECLARED,
        Code.TOOL_CALLS_INVALID,
    ),
    N_("One of DSH's tools has a definition that ChatGPT cannot use."): (
        Code.TOOL_SCHEMA_REFUSED, Code.TOOL_DUPLICATED,
    ),
    N_("An image in the request could not be used."): (
        Code.IMAGE_REFUSED, Code.IMAGE_UNAVAILABLE, Code.UNSUPPORTED_IMAGE_INPUT,
    ),
    N_("The request asked for something that the plan or the model does not offer."): (
        Code.CAPABILITY_UNSUPPORTED, Code.ROUTE_NOT_SUPPORTED, Code.UNSUPPORTED_CONTENT,
        Code.UNSUPPORTED_MAX_TOKENS, Code.UNSUPPORTED_REASONING_EFFORT, Code.UNSUPPORTED_STOP,
        Code.UNSUPPORTED_TEMPERATURE,
    ),
    N_("The request was not valid."): (Code.REQUEST_EMPTY, Code.REQUEST_INVALID, Code.REQUEST_REFUSED),
    N_("ChatGPT refused the reasoning that was stored from earlier turns."): (Code.REPLAY_REFUSED,),
    N_("This account does not have the model."): (Code.MODEL_NOT_AVAILABLE, Code.MODEL_UNKNOWN),
    N_("The account was switched or signed out during the request."): (Code.ACCOUNT_CHANGED, Code.SIGNED_OUT),
    N_("This account may not use its plan here. See the Account page."): (
        Code.PLAN_NOT_ELIGIBLE, Code.PLAN_PERMISSION_MISSING, Code.CLIENT_NOT_ENABLED,
        Code.GRANT_NOT_AUTHORIZED, Code.GRANT_REFUSED,
    ),
    N_("The sign-in could not be renewed at that moment."): (
        Code.SIGN_IN_SERVICE_REFUSED, Code.SIGN_IN_SERVICE_TIMEOUT, Code.SIGN_IN_SERVICE_UNAVAILABLE,
        Code.TOKEN_REPLY_INVALID, Code.DISCOVERY_INVALID, Code.SIGNING_KEY_UNKNOWN, Code.REFRESH_BUSY,
        Code.STORE_BUSY,
    ),
    N_("DSH or this app closed during the request."): (Code.PLUGIN_DISPOSED,),
    N_("This app had a bug."): ("INTERNAL_ERROR",),
}  # fmt: skip
_BY_CODE = {code: sentence for sentence, codes in _SENTENCES.items() for code in codes}


def explain(outcome: str) -> str:
    if outcome in _BY_CODE:
        return tr(_BY_CODE[outcome])
    if outcome not in Code.__members__:
        return tr("This version of the app does not know this code.")
    if Code[outcome].action is Action.ACCOUNT:
        return tr("There was no working sign-in. See the Account page.")
    return Code[outcome].meaning.replace("`", "") + "."
