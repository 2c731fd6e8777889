"""Why a reply is not accepted, or was stopped from this side. No message repeats anything from the reply."""

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr


def malformed_stream() -> SiwcError:
    return SiwcError(
        Code.STREAM_MALFORMED,
        tr("The reply is not a valid event stream."),
        tr("Send the request again. If this keeps happening, check whether a proxy alters replies."),
    )


def empty_response() -> SiwcError:
    return SiwcError(
        Code.EMPTY_RESPONSE, tr("The reply ended without any content."), tr("Send the request again.")
    )


def interrupted() -> SiwcError:
    return SiwcError(
        Code.STREAM_INTERRUPTED,
        tr("The reply stopped before it was complete."),
        tr("Send the request again."),
    )


def item_missing() -> SiwcError:
    return SiwcError(
        Code.OUTPUT_ITEM_MISSING,
        tr("A part of the reply is missing or was never finished."),
        tr("Send the request again."),
    )


def unsupported_output() -> SiwcError:
    return SiwcError(
        Code.UNSUPPORTED_OUTPUT,
        tr("The model answered with a kind of content that DSH cannot use."),
        tr("Send the request again, or choose another model."),
    )


def event_too_large(limit: int) -> SiwcError:
    return SiwcError(
        Code.EVENT_TOO_LARGE,
        tr("One event in the reply is larger than {limit} bytes.", limit=f"{limit:,}"),
        tr("If this keeps happening, raise maxEventBytes on the Request policy page."),
    )


def no_websocket() -> SiwcError:
    return SiwcError(
        Code.CONNECTION_FAILED,
        tr("ChatGPT did not take the request over WebSocket."),
        tr("The service or a proxy may not allow WebSocket. Use HTTP."),
    )


def output_too_large(limit: int) -> SiwcError:
    return SiwcError(
        Code.OUTPUT_TOO_LARGE,
        tr("The reply is larger than {limit} bytes.", limit=f"{limit:,}"),
        tr("Ask for less, or raise maxOutputBytes on the Request policy page."),
    )


def undeclared_tool() -> SiwcError:
    return SiwcError(
        Code.TOOL_UNDECLARED,
        tr("The model called a tool that it was not offered. Nothing was run."),
        tr("Send the request again."),
    )


def wrong_namespace() -> SiwcError:
    return SiwcError(
        Code.TOOL_NAMESPACE_WRONG,
        tr("The model called a tool outside DSH's namespace. Nothing was run."),
        tr("Send the request again."),
    )


def malformed_arguments() -> SiwcError:
    return SiwcError(
        Code.TOOL_ARGUMENTS_MALFORMED,
        tr("The model's arguments for a tool are not a JSON object. Nothing was run."),
        tr("Send the request again."),
    )


def reasoning_state_missing() -> SiwcError:
    return SiwcError(
        Code.REASONING_STATE_MISSING,
        tr("The model's reasoning came without the encrypted state that later turns need."),
        tr("Send the request again, or choose another model."),
    )


def incomplete(reason: str | None) -> SiwcError:
    message = tr("ChatGPT stopped the reply before it was complete.")
    if reason == "max_output_tokens":
        message = tr("The reply reached the model's output limit before it was complete.")
    elif reason == "content_filter":
        message = tr("ChatGPT's content filter stopped the reply before it was complete.")
    return SiwcError(Code.RESPONSE_INCOMPLETE, message, tr("Ask for less at a time, or reword the request."))


def account_changed() -> SiwcError:
    return SiwcError(
        Code.ACCOUNT_CHANGED,
        tr("The reply was stopped because another ChatGPT account was selected."),
        tr("Send the request again to use that account."),
    )


def signed_out() -> SiwcError:
    return SiwcError(
        Code.SIGNED_OUT,
        tr("The reply was stopped because its ChatGPT account was signed out."),
        tr("Sign in on SIWC Desktop's Account page, or run “siwc login”."),
    )


def disposed() -> SiwcError:
    return SiwcError(
        Code.PLUGIN_DISPOSED,
        tr("The reply was stopped because the provider is shutting down."),
        tr("Send the request again once it has restarted."),
    )


def idle_error() -> SiwcError:
    return SiwcError(
        Code.STREAM_IDLE_TIMEOUT,
        tr("The reply went silent for too long."),
        tr("Send the request again, or raise streamIdleTimeoutMs on the Request policy page."),
    )


def repeated_invalid_calls(last: SiwcError) -> SiwcError:
    return SiwcError(
        Code.TOOL_CALLS_INVALID,
        tr("The model made an invalid tool call three times in a row. {cause}", cause=last.message),
        tr("Send the request again, reword it, or choose another model."),
        request_id=last.request_id,
    )


def upload_timeout() -> SiwcError:
    return SiwcError(
        Code.TIMEOUT,
        tr("The request was still being uploaded when the headers timeout passed."),
        tr(
            "The connection is slow or broken. Compact the session, or raise responseHeadersTimeoutMs on the "
            "Request policy page."
        ),
        deadline=Deadline.HEADERS,
    )
