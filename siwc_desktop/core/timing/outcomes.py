"""What each outcome code means, in plain words. A failure has the same words as in the usage record."""

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.timing.record import CANCELLED, INTERNAL_ERROR, OK
from siwc_desktop.core.usage import failures

#: What only a timing record tells apart.
_SENTENCES: dict[str, str] = {
    OK: N_("The reply arrived whole."),
    CANCELLED: N_("You or DSH stopped the request."),
    INTERNAL_ERROR: N_("This app had a bug."),
    Deadline.HEADERS: N_("The reply did not begin within the headers timeout."),
    Deadline.STREAM_TOTAL: N_("The reply was still streaming when the total timeout ended."),
    Deadline.CATALOG: N_("The list of models did not arrive in time."),
    Deadline.ERROR_BODY: N_("ChatGPT refused the request, but its reason did not arrive in time."),
    Code.ACCOUNT_CHANGED: N_("Another account was selected during the request."),
    Code.PLUGIN_DISPOSED: N_("DSH or this app closed during the request."),
    Code.REQUEST_INVALID: N_("DSH's request could not be read."),
    Code.PROXY_INVALID: N_("The proxy's address is not valid."),
    Code.CLOCK_WRONG: N_("This computer's clock is wrong, so the sign-in could not be checked."),
    Code.FILE_TOO_LARGE: N_("A file in the data folder could not be used."),
    Code.IMAGE_OFFLOAD_REQUIRED: N_("The images were too large together, so DSH left out the older ones."),
}


def explain(outcome: str) -> str:
    if outcome in _SENTENCES:
        return tr(_SENTENCES[outcome])
    if outcome in Code.__members__:
        return failures.explain(outcome).message
    return tr("This version of the app does not know this code.")
