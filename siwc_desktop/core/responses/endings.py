"""Why a stream was stopped from this side. The three stay distinct, and DSH retries none."""

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.i18n import tr


def account_changed() -> SiwcError:
    return SiwcError(
        "ACCOUNT_CHANGED",
        tr("The reply was stopped because another ChatGPT account was selected."),
        tr("Send the request again to use that account."),
    )


def signed_out() -> SiwcError:
    return SiwcError(
        "SIGNED_OUT",
        tr("The reply was stopped because its ChatGPT account was signed out."),
        tr("Sign in on SIWC Desktop's Account page, or run “siwc login”."),
    )


def disposed() -> SiwcError:
    return SiwcError(
        "PLUGIN_DISPOSED",
        tr("The reply was stopped because the provider is shutting down."),
        tr("Send the request again once it has restarted."),
    )
