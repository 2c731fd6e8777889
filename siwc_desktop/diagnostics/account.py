"""The checks of what signing in needs on this computer, and of the account itself."""

import asyncio
import os
from contextlib import closing, suppress
from urllib.parse import urlsplit

from siwc_desktop.base.codes import Code
from siwc_desktop.base.deadlines import timeout
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.callback import PREFERRED_PORT, Listener
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import SecretStore
from siwc_desktop.core.provider import Provider
from siwc_desktop.diagnostics.findings import Finding, Verdict, passed, skipped

_LOOPBACK_SECONDS = 5


async def check_secret_store(provider: Provider) -> Finding:
    await provider.check_secret_store()
    await asyncio.to_thread(provider.check_accounts_writable)
    if provider.secret_store is SecretStore.KEYRING:
        return passed(tr("The system keyring answers."))
    return passed(tr("The key is kept in a file that only you can read."))


async def check_loopback() -> Finding:
    """Opens the listener that a sign-in would, and visits it as the browser would."""
    async with Listener(state=os.urandom(16).hex()) as listener:
        address = urlsplit(listener.redirect_uri)
        if not await _answers(address.hostname, address.port):
            raise SiwcError(Code.LOOPBACK_BLOCKED, port=address.port)
    if address.port == PREFERRED_PORT:
        return passed(tr("The browser can return to port {port}.", port=PREFERRED_PORT))
    return passed(tr("Port {port} is taken, so signing in uses a free one.", port=PREFERRED_PORT))


async def _answers(host: str | None, port: int | None) -> bool:
    with suppress(OSError):  # The caller reports it as LOOPBACK_BLOCKED.
        async with timeout(_LOOPBACK_SECONDS):
            reader, writer = await asyncio.open_connection(host, port)
            with closing(writer):
                writer.write(f"GET / HTTP/1.1\r\nHost: {host}:{port}\r\n\r\n".encode())
                return (await reader.readline()).startswith(b"HTTP/")
    return False


async def check_account(provider: Provider) -> Finding:
    """Lists the models with the token as it is. That is free, and it is never renewed for this."""
    stored = provider.read_accounts()
    if stored.pending_client_id and not stored.accounts:
        raise SiwcError(
            Code.SIGN_IN_REQUIRED,
            tr("The browser approved a sign-in, but it was never completed."),
            tr("Sign in again. If it stops at the same point, this ChatGPT plan may not be eligible."),
        )
    account = usable(stored)
    accepted = await provider.check_token()
    if limit := provider.account_status(account).problem:
        return Finding.of(limit, Verdict.WARNING)
    if accepted:
        return passed(tr("Signed in, and ChatGPT accepts the token."))
    return skipped(tr("Signed in. The token is due for renewal, which the next request will do."))
