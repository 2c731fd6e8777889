"""The errors of the route, each with its cause and its next step.

Callers pass addresses without credentials, and never text from a library or a server.
"""

import ssl

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import NetworkError
from siwc_desktop.base.i18n import tr

# OpenSSL's verification results, then those of Windows and macOS.
_OUT_OF_DATE = {9, 10, 0x800B0101, -67818, -67819}
_WRONG_NAME = {62, 64, 0x800B010F, -67602}


class UnsentError(NetworkError):
    """The failure came before the first byte of the request."""

    maybe_sent = False
    #: The `Route.way` and the origin of the failed connection. Empty if no connection was tried.
    way = ""
    origin = ""


def proxy_invalid(source: str) -> NetworkError:
    return UnsentError(
        Code.PROXY_INVALID,
        tr("The proxy address in {source} is not of the form host:port.", source=source),
        tr("Correct it, or enter a proxy on the Network page."),
    )


def proxy_unsupported(source: str) -> NetworkError:
    return UnsentError(
        Code.PROXY_UNSUPPORTED,
        tr("The proxy in {source} is neither an HTTP nor a SOCKS5 proxy.", source=source),
        tr("Enter an HTTP or SOCKS5 proxy on the Network page."),
    )


def pac_script() -> NetworkError:
    return UnsentError(
        Code.PROXY_PAC_UNSUPPORTED,
        tr("The system picks its proxy with a PAC script, which SIWC Desktop does not run."),
        tr("Enter the proxy's host and port on the Network page, or choose Direct there."),
    )


def system_proxy_unreadable() -> NetworkError:
    return UnsentError(
        Code.PROXY_SETTING_UNREADABLE,
        tr("The system's proxy setting could not be read."),
        tr("Enter the proxy's host and port on the Network page, or choose Direct there."),
    )


def proxy_unreachable(proxy: str) -> NetworkError:
    return UnsentError(
        Code.PROXY_UNREACHABLE,
        tr("The proxy at {proxy} does not answer.", proxy=proxy),
        tr("Start the proxy, or correct its address on the Network page."),
    )


def proxy_protocol(proxy: str) -> NetworkError:
    return UnsentError(
        Code.PROXY_PROTOCOL,
        tr("The program at {proxy} does not answer like a proxy of this type.", proxy=proxy),
        tr("Check the port, and whether it is an HTTP or a SOCKS5 proxy, on the Network page."),
    )


def proxy_login_failed(proxy: str, *, offered: bool) -> NetworkError:
    if offered:
        return UnsentError(
            Code.PROXY_AUTH_FAILED,
            tr("The proxy at {proxy} refused the user name or password.", proxy=proxy),
            tr("Enter them again on the Network page."),
        )
    return UnsentError(
        Code.PROXY_AUTH_REQUIRED,
        tr("The proxy at {proxy} needs a user name and password.", proxy=proxy),
        tr("Enter the proxy, the user name and the password on the Network page."),
    )


def proxy_auth_unsupported(proxy: str, method: str) -> NetworkError:
    return UnsentError(
        Code.PROXY_AUTH_UNSUPPORTED,
        tr(
            "The proxy at {proxy} needs {method} authentication, which SIWC Desktop does not support.",
            proxy=proxy,
            method=method,
        ),
        tr("Run a local relay such as Px or Cntlm, and enter its address on the Network page."),
    )


def proxy_forbidden(proxy: str, host: str) -> NetworkError:
    return UnsentError(
        Code.PROXY_FORBIDDEN,
        tr("The proxy at {proxy} does not allow connections to {host}.", proxy=proxy, host=host),
        tr("Allow that host in the proxy's rules, or choose another route on the Network page."),
    )


def tunnel_failed(proxy: str, host: str) -> NetworkError:
    return UnsentError(
        Code.PROXY_TUNNEL_FAILED,
        tr("The proxy at {proxy} could not reach {host}.", proxy=proxy, host=host),
        tr("Check the proxy's own connection, or choose another route on the Network page."),
    )


def dns_failed(host: str) -> NetworkError:
    return UnsentError(
        Code.DNS_FAILED,
        tr("The name {host} could not be looked up.", host=host),
        tr("Check that this computer is online, or set a proxy on the Network page."),
    )


def connection_failed(host: str) -> NetworkError:
    return UnsentError(
        Code.CONNECTION_FAILED,
        tr("No connection to {host} could be made.", host=host),
        tr("Check that this computer is online, or set a proxy on the Network page."),
    )


def connection_timeout(host: str) -> NetworkError:
    return UnsentError(
        Code.CONNECTION_TIMEOUT,
        tr("Connecting to {host} took too long.", host=host),
        tr("Check that this computer is online, or set a proxy on the Network page."),
    )


def connection_lost(host: str) -> NetworkError:
    return NetworkError(
        Code.CONNECTION_LOST,
        tr("The connection to {host} broke before the reply was complete.", host=host),
        tr("Try again. If it keeps happening, run the checks on the Network page."),
    )


def undecodable(host: str) -> NetworkError:
    return NetworkError(
        Code.RESPONSE_UNDECODABLE,
        tr("The reply from {host} is compressed in a way that cannot be read.", host=host),
        tr("A proxy may be changing it. Run the checks on the Network page."),
    )


def handshake_failed(host: str, cause: BaseException | None) -> NetworkError:
    if not isinstance(cause, ssl.SSLCertVerificationError):
        return UnsentError(
            Code.TLS_FAILED,
            tr("The secure connection to {host} was cut off while it was being set up.", host=host),
            tr("A firewall or proxy may be blocking that host. Try another route on the Network page."),
        )
    result = getattr(cause, "verify_code", None)
    if result in _OUT_OF_DATE:
        return UnsentError(
            Code.CERTIFICATE_EXPIRED,
            tr("The certificate of {host} has expired, or is not valid yet.", host=host),
            tr("Check this computer's date and time, then run the checks on the Network page."),
        )
    if result in _WRONG_NAME:
        return UnsentError(
            Code.CERTIFICATE_MISMATCH,
            tr("The server that answered for {host} has a certificate for another name.", host=host),
            tr("Open this network's login page if it has one, or choose another route on the Network page."),
        )
    return UnsentError(
        Code.CERTIFICATE_UNTRUSTED,
        tr("The certificate of {host} comes from an authority that this computer does not trust.", host=host),
        tr("If your network inspects secure traffic, add its CA file on the Network page."),
    )


def ca_file_invalid(path: str) -> NetworkError:
    return UnsentError(
        Code.CA_FILE_INVALID,
        tr("{path} holds no readable certificate in PEM or DER form.", path=path),
        tr("Choose another CA file on the Network page, or remove it there."),
    )


def ca_file_missing(path: str) -> NetworkError:
    return UnsentError(
        Code.CA_FILE_MISSING,
        tr("The CA file {path} does not exist.", path=path),
        tr("Choose another CA file on the Network page, or remove it there."),
    )
