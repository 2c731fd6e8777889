"""Plain words for the code of a failed attempt. The ledger keeps only the code, so they fit any language."""

import time

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.home import USAGE_URL

_AGAIN = N_("Send the request again.")
_LATER = N_("Try again in a moment.")
_SHORTEN = N_("Compact the session, or start a new one.")
_UPDATE = N_("Try another model or a new session. If that fails too, update SIWC Desktop.")
_TEST_ROUTE = N_("Test the route on the Network page.")
_DOCTOR = N_("Run the checks on the Network page, or “siwc doctor”.")
_RAISE_LIMIT = N_("If this keeps happening, raise the limit on the Request policy page.")

# Each row: the codes, what happened, and the next step.
# fmt: off
_ROWS = (
    ((Code.USAGE_LIMIT_REACHED,),
     N_("ChatGPT usage limit reached. It may be your plan's limit or the one set for this app."),
     N_("Try again when the limit resets. Manage usage at {usage_url}")),
    ((Code.SIGN_IN_REQUIRED, Code.TOKEN_EXPIRED, Code.REGISTRATION_REJECTED, Code.KEY_LOST, Code.SIGNED_OUT),
     N_("The account was not signed in, or its sign-in had ended."),
     N_("Sign in again on SIWC Desktop's Account page, or run “siwc login”.")),
    ((Code.PLAN_PERMISSION_MISSING, Code.GRANT_NOT_AUTHORIZED, Code.CLIENT_NOT_ENABLED),
     N_("This sign-in does not allow the request."),
     N_("Check that SIWC Desktop may use your plan, in ChatGPT's settings and on the Account page.")),
    ((Code.PLAN_NOT_ELIGIBLE,),
     N_("This account's plan or workspace cannot be used in other apps."),
     N_("Choose another account, or ask your workspace's administrator. Signing in again will not help.")),
    ((Code.ACCOUNT_NOT_ACCEPTED,),
     N_("ChatGPT did not accept this account for the request. The sign-in was kept."),
     N_("Try again later. If this keeps happening, check the account on SIWC Desktop's Account page.")),
    ((Code.ACCESS_DENIED, Code.REGION_UNSUPPORTED, Code.CLOUDFLARE_CHALLENGE),
     N_("ChatGPT denied access, which is usually a workspace policy or a blocked region."),
     N_("Check the route on SIWC Desktop's Network page, or ask your workspace's administrator.")),
    ((Code.KEYRING_LOCKED, Code.KEYRING_UNAVAILABLE, Code.FILE_STORE_UNSAFE),
     N_("The saved sign-in could not be opened."),
     N_("Unlock your keyring, then check the Account page.")),
    ((Code.SIGN_IN_SERVICE_REFUSED, Code.SIGN_IN_SERVICE_TIMEOUT, Code.SIGN_IN_SERVICE_UNAVAILABLE,
      Code.TOKEN_REPLY_INVALID, Code.REFRESH_BUSY, Code.SIGNING_KEY_UNKNOWN, Code.DISCOVERY_INVALID,
      Code.ID_TOKEN_INVALID),
     N_("The sign-in could not be renewed."), _DOCTOR),
    ((Code.SERVICE_UNAVAILABLE, Code.ACCOUNT_UNAVAILABLE, Code.USAGE_UNAVAILABLE, Code.RESPONSE_FAILED),
     N_("ChatGPT is overloaded or has a fault."), _LATER),
    ((Code.RATE_LIMIT,), N_("ChatGPT is getting requests too quickly."), _LATER),
    ((Code.CONNECTION_FAILED, Code.CONNECTION_TIMEOUT, Code.DNS_FAILED, Code.TLS_FAILED),
     N_("ChatGPT could not be reached."), _TEST_ROUTE),
    ((Code.CONNECTION_LOST,), N_("The connection broke before the reply was complete."), _TEST_ROUTE),
    ((Code.PROXY_UNREACHABLE, Code.PROXY_TUNNEL_FAILED, Code.PROXY_PROTOCOL, Code.PROXY_FORBIDDEN,
      Code.PROXY_SETTING_UNREADABLE, Code.PROXY_PAC_UNSUPPORTED, Code.PROXY_UNSUPPORTED,
      Code.NETWORK_SETTINGS_INVALID),
     N_("The request did not get through the proxy."), _TEST_ROUTE),
    ((Code.PROXY_AUTH_FAILED, Code.PROXY_AUTH_REQUIRED, Code.PROXY_AUTH_UNSUPPORTED,
      Code.PROXY_PASSWORD_LOST),
     N_("The proxy did not accept the login."), _TEST_ROUTE),
    ((Code.CERTIFICATE_EXPIRED, Code.CERTIFICATE_MISMATCH, Code.CERTIFICATE_UNTRUSTED, Code.CA_FILE_INVALID,
      Code.CA_FILE_MISSING),
     N_("The server's certificate could not be trusted."), _TEST_ROUTE),
    ((Code.UNEXPECTED_REDIRECT, Code.UNEXPECTED_STATUS, Code.RESPONSE_UNDECODABLE, Code.STREAM_MALFORMED,
      Code.CATALOG_INVALID),
     N_("The answer was not one that ChatGPT normally gives."),
     N_("Send the request again. If this keeps happening, check whether a proxy alters replies.")),
    ((Code.TIMEOUT,), N_("ChatGPT did not answer within the timeout."), _RAISE_LIMIT),
    ((Code.STREAM_IDLE_TIMEOUT,), N_("The reply went silent for too long."),
     N_("Send the request again, or raise streamIdleTimeoutMs on the Request policy page.")),
    ((Code.STREAM_INTERRUPTED, Code.OUTPUT_ITEM_MISSING, Code.REASONING_STATE_MISSING),
     N_("The reply stopped before it was complete."), _AGAIN),
    ((Code.EMPTY_RESPONSE,), N_("The reply ended without any content."), _AGAIN),
    ((Code.RESPONSE_INCOMPLETE,), N_("ChatGPT stopped the reply before it was complete."),
     N_("Ask for less at a time, or reword the request.")),
    ((Code.CONTENT_REFUSED,), N_("ChatGPT declined the request under its usage policies."),
     N_("Ask for less at a time, or reword the request.")),
    ((Code.EVENT_TOO_LARGE, Code.OUTPUT_TOO_LARGE, Code.RESPONSE_TOO_LARGE),
     N_("The reply was over its size limit."), _RAISE_LIMIT),
    ((Code.TOOL_UNDECLARED, Code.TOOL_NAMESPACE_WRONG, Code.TOOL_ARGUMENTS_MALFORMED,
      Code.TOOL_CALLS_INVALID),
     N_("The model made an invalid tool call. Nothing was run."),
     N_("Send the request again, reword it, or choose another model.")),
    ((Code.TOOL_SCHEMA_REFUSED, Code.TOOL_DUPLICATED),
     N_("One of DSH's tools cannot be offered to the model."),
     N_("Read the error in DSH, then disable the plugin or MCP server that has the tool.")),
    ((Code.CONTEXT_WINDOW_EXCEEDED,), N_("The conversation is too long for this model."), _SHORTEN),
    ((Code.REQUEST_TOO_LARGE,), N_("The request was over its size limit."), _SHORTEN),
    ((Code.REPLAY_REFUSED,),
     N_("ChatGPT no longer accepts this session's stored reasoning, so it will be left out."), _AGAIN),
    ((Code.MODEL_NOT_AVAILABLE, Code.MODEL_UNKNOWN),
     N_("ChatGPT does not offer this model to this account."), N_("Choose another model.")),
    ((Code.IMAGE_REFUSED, Code.IMAGE_UNAVAILABLE, Code.UNSUPPORTED_IMAGE_INPUT),
     N_("An image could not be given to the model."), _UPDATE),
    ((Code.FILE_REFUSED,), N_("ChatGPT could not use an attached PDF."),
     N_("Check that the file opens without a password, then attach it again.")),
    ((Code.SEARCH_REFUSED,),
     N_("ChatGPT refused the web search. Your workspace's policy or this model may not allow it."),
     N_("Try another model, or turn off web search on the Harness page.")),
    ((Code.UNSUPPORTED_MAX_TOKENS, Code.UNSUPPORTED_TEMPERATURE, Code.UNSUPPORTED_STOP,
      Code.UNSUPPORTED_REASONING_EFFORT),
     N_("The request had a setting that the plan or the model does not take."),
     N_("Remove the setting that the error in DSH names.")),
    ((Code.CAPABILITY_UNSUPPORTED, Code.ROUTE_NOT_SUPPORTED, Code.UNSUPPORTED_CONTENT),
     N_("The request uses something that a ChatGPT plan does not offer."), _UPDATE),
    ((Code.UNSUPPORTED_OUTPUT,), N_("The model answered with a kind of content that DSH cannot use."),
     N_("Send the request again, or choose another model.")),
    ((Code.REQUEST_REFUSED, Code.REQUEST_EMPTY), N_("ChatGPT refused the request as invalid."), _UPDATE),
    ((Code.SIWC_SUMMARY_TIMEOUT,), N_("The summary took too long."),
     N_("Run /compact again, or raise summaryTimeoutMs.")),
    ((Code.SIWC_SUMMARY_TOO_LARGE,), N_("The summary was over its size limit."),
     N_("Run /compact again, or raise maxSummaryBytes.")),
    ((Code.SIWC_SUMMARY_INVALID,), N_("The model did not answer with a finished summary."),
     N_("Run /compact again, or start a new session.")),
    ((Code.SIWC_SUMMARY_REJECTED,),
     N_("DSH did not keep the summary. It may have been too long."),
     N_("Run /compact again, or start a new session.")),
    ((Code.ACCOUNT_CHANGED,), N_("Another account was selected during the reply."), _AGAIN),
    ((Code.STORE_BUSY, Code.STORE_INVALID, Code.STORE_UNWRITABLE, Code.FILE_UNREADABLE,
      Code.SETTINGS_INVALID),
     N_("A file in the data folder could not be used."), _DOCTOR),
)
# fmt: on
WORDS = {code: (message, next_step) for codes, message, next_step in _ROWS for code in codes}


def explain(code: str) -> SiwcError:
    """A newer version may have saved a code that this one does not know."""
    known = Code.__members__.get(code, Code.UNEXPECTED_ERROR)
    message, next_step = WORDS.get(known, (N_("The request failed with {code}."), _DOCTOR))
    return SiwcError(known, tr(message, code=code), tr(next_step, usage_url=USAGE_URL))


def last_refusal(at: float) -> SiwcError:
    """The limit may have reset since, so this says only what is known."""
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
    message = tr(
        "ChatGPT refused a request over a usage limit at {when}, and none has succeeded since.", when=when
    )
    return SiwcError(Code.USAGE_LIMIT_REACHED, message, explain(Code.USAGE_LIMIT_REACHED).next_step)
