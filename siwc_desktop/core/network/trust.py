"""The trusted certificates: the system's, plus the user's CA file. Verification cannot be turned off."""

import re
import ssl
import sys
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.core.network.errors import UnsentError

if sys.platform == "win32" or sys.platform == "darwin":
    import truststore

MAX_CA_FILE_BYTES = 4 * 1024 * 1024

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")
# A frozen build's OpenSSL knows only the layout of the distribution that built it.
_LINUX_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def build_context(ca_file: str) -> ssl.SSLContext:
    """Takes tens of milliseconds, so call it off the event loop."""
    context = _system_context()
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    if ca_file:
        # People often export the inspecting proxy's own certificate, not the root above it.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        _add_authorities(context, ca_file)
    return context


def _add_authorities(context: ssl.SSLContext, ca_file: str) -> None:
    try:
        data = read_limited(Path(ca_file), MAX_CA_FILE_BYTES)
        if data is None:
            raise UnsentError(Code.CA_FILE_MISSING, path=ca_file)
        # Only the blocks are passed on: OpenSSL rejects a BOM, indentation or a comment in Chinese.
        blocks = (b"\n".join(body.split()).decode() for body in _PEM.findall(data))
        text = "".join(f"{ssl.PEM_HEADER}\n{block}\n{ssl.PEM_FOOTER}\n" for block in blocks)
        context.load_verify_locations(cadata=text or data or b"\0")
    except UnsentError:
        raise
    except SiwcError as error:
        raise UnsentError(Code.CA_FILE_INVALID, error.message, error.next_step) from None
    except (ssl.SSLError, ValueError):
        raise UnsentError(Code.CA_FILE_INVALID, path=ca_file) from None


def _system_context() -> ssl.SSLContext:
    if sys.platform == "win32" or sys.platform == "darwin":
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # On Linux, truststore would parse the whole bundle again for every connection.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_default_verify_paths()
    if not ssl.get_default_verify_paths().cafile:
        bundle = next((path for path in _LINUX_BUNDLES if Path(path).is_file()), None)
        if bundle:
            context.load_verify_locations(bundle)
    return context
