"""Signing out. Deleting tokens here is never reported as revoking them there."""

import asyncio

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.grant import Tokens
from siwc_desktop.core.accounts.issuer import Issuer
from siwc_desktop.core.accounts.sessions import Sessions
from siwc_desktop.core.accounts.store import Account, Accounts, Revocation, RevocationState, Status
from siwc_desktop.core.accounts.vault import KEY_GONE_CODES, Vault


class SignOut:
    def __init__(
        self, accounts: Document[Accounts], vault: Vault, issuer: Issuer, sessions: Sessions, account_id: str
    ) -> None:
        self._accounts = accounts
        self._vault = vault
        self._issuer = issuer
        self._sessions = sessions
        self._id = account_id

    async def run(self, *, forget: bool) -> None:
        """It goes on to its end even if the caller is cancelled."""
        await asyncio.shield(self._sessions.start(self._run(forget)))

    async def _run(self, forget: bool) -> None:
        # A locked keyring or broken settings stop it here, so that the user can fix it and still revoke.
        if await self._refresh_token():
            await self._issuer.check_route()
        # Saved first, so that streams end at once and a restart can finish the job.
        revoking = self._revoking(await self._accounts.update(self._begin))
        # The lock waits for a rotation in flight, whose new token is the one to revoke.
        async with self._sessions.lock(self._id):
            if self._revoking(stored := self._accounts.read()):
                state = await self._revoke(stored.get(self._id))
                stored = await self._accounts.update(lambda stored: self._finish(stored, state))
            if forget:
                await self._accounts.update(self._forget)
        outcome = stored.revocation(self._id)
        if revoking and outcome and outcome.state is RevocationState.UNCONFIRMED:
            raise SiwcError(Code.REMOTE_REVOCATION_UNCONFIRMED)

    async def _revoke(self, account: Account) -> RevocationState:
        token = await self._refresh_token()
        if token is None or not await self._issuer.revoke(account.client_id, token):
            return RevocationState.UNCONFIRMED
        # The server accepts a spent token too, which leaves the grant alive. After a restored backup,
        # nothing here shows that the token is spent, so the server is asked.
        maybe_spent = account.refresh is not None and account.refresh.outcome_unknown
        if maybe_spent or not await self._issuer.is_revoked(account.client_id, token):
            return RevocationState.UNCONFIRMED
        return RevocationState.CONFIRMED

    async def _refresh_token(self) -> str | None:
        if self._accounts.read().get(self._id).tokens is None:
            return None
        try:
            stored, key = await self._vault.open()
            return Tokens.of(stored.get(self._id), key).refresh_token
        except SiwcError as error:
            if error.code in KEY_GONE_CODES:
                return None
            raise

    def _revoking(self, stored: Accounts) -> bool:
        revocation = stored.revocation(self._id)
        return revocation is not None and revocation.state is RevocationState.REVOKING

    def _begin(self, stored: Accounts) -> Accounts:
        if stored.get(self._id).status is Status.SIGNED_OUT:
            return stored
        stored = stored.with_next_generation().with_account(
            self._id, status=Status.SIGNED_OUT, limit_reached_at=None, limit_resets_at=None
        )
        return self._with_state(stored, RevocationState.REVOKING)

    def _finish(self, stored: Accounts, state: RevocationState) -> Accounts:
        return self._with_state(stored.with_account(self._id, tokens=None, refresh=None), state)

    def _with_state(self, stored: Accounts, state: RevocationState) -> Accounts:
        label = stored.get(self._id).label
        return stored.with_revocation(self._id, Revocation(self._id, label, state, self._issuer.clock()))

    def _forget(self, stored: Accounts) -> Accounts:
        account, revocation = stored.find(self._id), stored.revocation(self._id)
        if account is None or account.status is not Status.SIGNED_OUT:
            return stored  # Another process removed it, or signed it in again, meanwhile.
        if revocation and revocation.state is RevocationState.CONFIRMED:
            stored = stored.with_revocation(self._id, None)
        if stored.active_id == self._id:
            stored = stored.with_active(None)
        return replace(stored, accounts=tuple(each for each in stored.accounts if each is not account))
