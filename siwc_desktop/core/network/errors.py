"""The errors of the route.

Callers pass addresses without credentials, and never text from a library or a server.
"""

import ssl

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError

# OpenSSL's verification results, then those of Windows and macOS.
_OUT_OF_DATE = {9, 10, 0x800B0101, -67818, -67819}
_WRONG_NAME = {62, 64, 0x800B010F, -67602}


class UnsentError(NetworkError):
    """The failure came before the first byte of the request."""

    maybe_sent = False
    route_has_worked = True

    @property
    def is_outage(self) -> bool:
        return self.route_has_worked and self.code.reaction.retries


def proxy_login_failed(proxy: str, *, offered: bool) -> NetworkError:
    return UnsentError(Code.PROXY_AUTH_FAILED if offered else Code.PROXY_AUTH_REQUIRED, proxy=proxy)


def handshake_failed(host: str, cause: BaseException | None) -> NetworkError:
    if not isinstance(cause, ssl.SSLCertVerificationError):
        return UnsentError(Code.TLS_FAILED, host=host)
    result = getattr(cause, "verify_code", None)
    if result in _OUT_OF_DATE:
        return UnsentError(Code.CERTIFICATE_EXPIRED, host=host)
    if result in _WRONG_NAME:
        return UnsentError(Code.CERTIFICATE_MISMATCH, host=host)
    return UnsentError(Code.CERTIFICATE_UNTRUSTED, host=host)
