"""The one door for the window, the command line and the bridge.

Creating a Provider and reading its files is instant. Each part that needs the network, the keyring or
cryptography is imported on first use, so that first paint and short commands do not pay for it.
"""

from __future__ import annotations

import signal
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Account, Accounts, RevocationState, tidy_label
from siwc_desktop.core.home import Endpoints, Home
from siwc_desktop.core.settings import SettingsFile

if TYPE_CHECKING:
    from siwc_desktop.base.watch import Watch
    from siwc_desktop.core.accounts.issuer import Issuer
    from siwc_desktop.core.accounts.keyring import KeyHolder
    from siwc_desktop.core.accounts.sessions import Sessions
    from siwc_desktop.core.accounts.store import SignInStage
    from siwc_desktop.core.accounts.vault import Vault
    from siwc_desktop.core.catalog.catalogs import Catalogs
    from siwc_desktop.core.network.client import Network
    from siwc_desktop.core.responses.chunks import Chunk
    from siwc_desktop.core.responses.conversation import Request
    from siwc_desktop.core.responses.inference import Inference
    from siwc_desktop.core.timing.log import TimingLog

#: A process must close its Provider on each of these, to save a token rotation in flight.
STOP_SIGNALS = tuple(
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
)


class Provider:
    def __init__(
        self,
        home: Home,
        *,
        endpoints: Endpoints | None = None,
        clock: Callable[[], float] = time.time,
        keyring: KeyHolder | None = None,
    ) -> None:
        self.home = home
        self.endpoints = endpoints or home.endpoints
        self.clock = clock
        self._keyring = keyring
        self.settings = SettingsFile(home.root / "settings.json")
        self.accounts = Document(home.accounts_folder / "accounts.json", Accounts())

    @cached_property
    def watch(self) -> Watch:
        """Tells its subscribers when any process changes the accounts, settings or active catalog."""
        from siwc_desktop.base.watch import Watch

        return Watch(self.accounts.read, self.settings.read, self.catalogs.cached)

    @cached_property
    def vault(self) -> Vault:
        from siwc_desktop.core.accounts.vault import Vault

        return Vault(self.home, self.accounts, self._keyring)

    @cached_property
    def network(self) -> Network:
        from siwc_desktop.core.network.client import Network

        return Network(self.settings, lambda stamp: self.vault.proxy_password(stamp))

    @cached_property
    def issuer(self) -> Issuer:
        from siwc_desktop.core.accounts.issuer import Issuer

        return Issuer(self.endpoints.issuer, self.network, self.clock)

    @cached_property
    def sessions(self) -> Sessions:
        from siwc_desktop.core.accounts.sessions import Sessions

        return Sessions(self.accounts, self.vault, lambda: self.issuer, self.clock)

    @cached_property
    def catalogs(self) -> Catalogs:
        from siwc_desktop.core.catalog.catalogs import Catalogs

        return Catalogs(self)

    @cached_property
    def timing(self) -> TimingLog:
        from siwc_desktop.core.timing.log import TimingLog

        return TimingLog(self.home.root / "timing")

    @cached_property
    def inference(self) -> Inference:
        from siwc_desktop.core.responses.inference import Inference

        return Inference(self)

    def stream(self, request: Request) -> AsyncGenerator[list[Chunk], None]:
        """One attempt on the active account: a list of chunks for each network read."""
        return self.inference.stream(request)

    async def sign_in(
        self,
        open_url: Callable[[str], object],
        *,
        account_id: str | None = None,
        new: bool = False,
        enable_plan: bool = False,
        on_stage: Callable[[SignInStage], object] = lambda stage: None,
    ) -> Account:
        """Sign in through the browser that `open_url` opens. Cancel the task to give up."""
        from siwc_desktop.core.accounts.signin import SignIn

        attempt = SignIn(self.accounts, self.vault, self.issuer, self.sessions, open_url, on_stage)
        return await attempt.run(account_id, new=new, enable_plan=enable_plan)

    async def sign_out(self, account_id: str) -> None:
        """Revoke, then clear the tokens, even if that ends in REMOTE_REVOCATION_UNCONFIRMED."""
        await self.sessions.sign_out(account_id, forget=False)

    async def remove_account(self, account_id: str) -> None:
        account = self.accounts.read().get(account_id)
        try:
            await self.sessions.sign_out(account.id, forget=True)
        finally:
            if self.accounts.read().find(account.id) is None:
                self.catalogs.discard(account.id)

    async def resume_sign_outs(self) -> None:
        """Finish any revocation whose process died in the middle of it."""
        for revocation in self.accounts.read().revocations:
            if revocation.state is RevocationState.REVOKING:
                with suppress(SiwcError):  # The stored state tells how each one went.
                    await self.sign_out(revocation.account_id)

    async def select_account(self, account_id: str) -> None:
        await self.accounts.update(lambda stored: stored.with_active(stored.get(account_id).id))

    async def label_account(self, account_id: str, label: str) -> None:
        def relabel(stored: Accounts) -> Accounts:
            if problem := stored.label_problem(account_id, label):
                raise SiwcError("LABEL_INVALID", problem, tr("Choose another label."))
            return stored.with_account(account_id, label=tidy_label(label))

        await self.accounts.update(relabel)

    async def acknowledge_plan_notice(self) -> None:
        await self.accounts.update(lambda stored: replace(stored, plan_notice_seen=True))

    async def dismiss_revocation(self, account_id: str) -> None:
        def dismiss(stored: Accounts) -> Accounts:
            revocation = stored.revocation(account_id)
            finished = revocation and revocation.state is not RevocationState.REVOKING
            return stored.with_revocation(account_id, None) if finished else stored

        await self.accounts.update(dismiss)

    async def aclose(self) -> None:
        """End running streams, and wait until any token rotation or revocation in flight is saved."""
        for name in ("inference", "catalogs", "sessions", "watch", "timing", "network"):
            if part := vars(self).get(name):
                await part.aclose()
