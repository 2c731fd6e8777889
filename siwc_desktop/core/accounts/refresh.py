"""One rotation, under the account's lock. Each refresh token works once, so losing a reply costs a login."""

import asyncio
import math
from contextlib import suppress

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts import identity
from siwc_desktop.core.accounts.grant import Grant, Tokens
from siwc_desktop.core.accounts.issuer import DeadGrantError, Issuer
from siwc_desktop.core.accounts.store import Account, Accounts, RefreshAttempt, Status
from siwc_desktop.core.accounts.vault import Key, Vault
from siwc_desktop.core.network.errors import UnsentError

LOST_REPLY_PAUSE_SECONDS = 1.0
#: For this long after two lost replies, no process sends that token again. DSH's retries outlast it.
LOST_REPLY_QUIET_SECONDS = 5.0


class Refresh:
    def __init__(self, accounts: Document[Accounts], vault: Vault, issuer: Issuer, seen: Account) -> None:
        """`seen` is the account as it was before the wait for its lock."""
        self._accounts = accounts
        self._vault = vault
        self._issuer = issuer
        self._seen = seen
        self._id = seen.id

    async def run(self, stale: Tokens | None) -> None:
        """Rotate `stale` unless another process has, then check any rotation that is still unverified."""
        stored, key = await self._vault.open()
        account = stored.find(self._id)
        if account is None or account.status is not Status.SIGNED_IN:
            return
        tokens = Tokens.of(account, key)
        try:
            if stale and (tokens.access_token, tokens.refresh_token) == (
                stale.access_token,
                stale.refresh_token,
            ):
                if tokens.refresh_token is None:
                    await self._end_grant()
                    return
                self._share_failure(account.refresh)
                tokens = await self._rotate(tokens, tokens.refresh_token)
            if tokens.unverified_id_token:
                # Times are not checked here: a wrong clock must not cost a login.
                claims = await self._issuer.claims(tokens.unverified_id_token, account.client_id)
                identity.check_subject(claims, account.subject)
                await self._save(replace(tokens, unverified_id_token=None))
        except DeadGrantError as error:
            # A spent token has its cause here: a lost reply, or a restored backup.
            await self._end_grant(None if "refresh_token_reused" in error.reasons else self._issuer.clock())
        except identity.IdTokenError:
            await self._end_grant()

    def _share_failure(self, attempt: RefreshAttempt | None) -> None:
        if attempt is None or attempt.failure is None:
            return
        failed_while_we_waited = attempt != self._seen.refresh
        quiet_ms = self._quiet_ms(attempt)
        if failed_while_we_waited or quiet_ms:
            raise (UnsentError if attempt.unsent else SiwcError)(
                # A newer version may have stored a code that this one does not know.
                Code.__members__.get(attempt.failure, Code.SIGN_IN_SERVICE_UNAVAILABLE),
                tr("Renewing the sign-in failed a moment ago."),
                tr("You are still signed in. Try again in a few seconds."),
                retry_after_ms=quiet_ms,
            )

    def _quiet_ms(self, attempt: RefreshAttempt) -> int | None:
        age = self._issuer.clock() - attempt.at
        if attempt.reply_lost and not attempt.unsent and 0 <= age < LOST_REPLY_QUIET_SECONDS:
            return math.ceil((LOST_REPLY_QUIET_SECONDS - age) * 1000)
        return None

    async def _rotate(self, old: Tokens, refresh_token: str) -> Tokens:
        await self._issuer.check_route()
        await self._issuer.discover()
        # This write also proves that the reply can be saved.
        await self._record(RefreshAttempt(self._issuer.clock()))
        grant = await self._send(refresh_token)
        tokens = replace(
            grant.tokens,
            refresh_token=grant.tokens.refresh_token or refresh_token,
            unverified_id_token=grant.id_token or old.unverified_id_token,
        )
        await self._save(tokens, plan_withdrawn=grant.allows_plan is False)
        return tokens

    async def _send(self, refresh_token: str, *, again: bool = False) -> Grant:
        try:
            return await self._issuer.refresh(self._seen.client_id, refresh_token)
        except DeadGrantError:
            raise
        except SiwcError as error:
            if again or not _reply_lost(error):
                unsent = isinstance(error, NetworkError) and not error.maybe_sent
                attempt = RefreshAttempt(self._issuer.clock(), error.code, reply_lost=again, unsent=unsent)
                with suppress(SiwcError):  # The caller needs the refresh's own failure.
                    await self._record(attempt)
                raise error.replace(retry_after_ms=self._quiet_ms(attempt) or error.retry_after_ms) from None
        await asyncio.sleep(LOST_REPLY_PAUSE_SECONDS)
        return await self._send(refresh_token, again=True)

    async def _save(self, tokens: Tokens, *, plan_withdrawn: bool = False) -> None:
        def save(stored: Accounts, key: Key) -> Accounts:
            # The status is otherwise left alone: a sign-out may be waiting to revoke these very tokens.
            if plan_withdrawn and stored.get(self._id).status is Status.SIGNED_IN:
                stored = stored.with_account(self._id, status=Status.PLAN_DISABLED)
            return stored.with_account(self._id, tokens=tokens.sealed(key, self._id), refresh=None)

        await self._vault.update_or_keep(self._id, save)

    async def _record(self, attempt: RefreshAttempt) -> None:
        if self._vault.has_unsaved(self._id):
            # The saved token is spent already, so rotating in memory risks nothing more.
            await self._vault.update_or_keep(
                self._id, lambda stored, _: stored.with_account(self._id, refresh=attempt)
            )
        else:
            await self._accounts.update(lambda stored: stored.with_account(self._id, refresh=attempt))

    async def _end_grant(self, by_service_at: float | None = None) -> None:
        await self._vault.update_or_keep(
            self._id, lambda stored, _: stored.with_grant_ended(self._id, by_service_at)
        )


def _reply_lost(error: SiwcError) -> bool:
    return isinstance(error, NetworkError) and error.maybe_sent and error.status is None
