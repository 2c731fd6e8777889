"""Hands out access tokens. A rotation or revocation runs to its end even if its caller is cancelled."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.log import logged
from siwc_desktop.base.places import advice
from siwc_desktop.core.accounts.account_lock import AccountLock
from siwc_desktop.core.accounts.grant import Tokens
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.core.accounts.vault import Key, Vault

T = TypeVar("T")

#: After a failed renewal, a token that still works is left alone for this long.
_BACKGROUND_PAUSE_SECONDS = 30


class Access(NamedTuple):
    account_id: str
    generation: int
    token: str

    def __repr__(self) -> str:
        return f"Access({self.account_id}, {self.generation}, <secret>)"


class Sessions:
    def __init__(
        self,
        accounts: Document[Accounts],
        vault: Vault,
        refresh: Callable[[Account, Tokens | None], Awaitable[None]],
        clock: Callable[[], float],
    ) -> None:
        self._accounts = accounts
        self._vault = vault
        self._refresh = refresh
        self._clock = clock
        self._unfinished: set[asyncio.Task[Any]] = set()
        self._renewals: dict[tuple[str, Tokens, bool, bool], asyncio.Task[None]] = {}
        self._locks: dict[str, AccountLock] = {}

    async def access(self, account_id: str | None = None, *, rejected: Access | None = None) -> Access:
        """This account's token, or the active one's. One that is due but works is renewed meanwhile."""
        stored, account, tokens = await self._open(account_id)
        refused = rejected is not None and rejected.token == tokens.access_token
        due = refused or tokens.is_due(self._clock())
        if due or tokens.unverified_id_token:
            if not refused and self._usable(tokens):
                last = account.refresh
                if not (last and last.failure and 0 <= self._clock() - last.at < _BACKGROUND_PAUSE_SECONDS):
                    self._renewal(account, tokens, due=due, wait=False)
                return self._access(stored, account, tokens)
            await asyncio.shield(self._renewal(account, tokens, due=due, wait=True))
            stored, account, tokens = await self._open(account.id)
            if tokens.unverified_id_token:
                return await self.access(account.id)
        return self._access(stored, account, tokens)

    async def with_access(self, send: Callable[[Access], Awaitable[T]], account_id: str | None = None) -> T:
        """Run `send`, and again for as long as `after_refusal` gives a token."""
        access, refusals = await self.access(account_id), 0
        while True:
            try:
                return await send(access)
            except SiwcError as error:
                if not (renewed := await self.after_refusal(error, access, refusals)):
                    raise
            access, refusals = renewed, refusals + 1

    async def after_refusal(self, error: SiwcError, access: Access, earlier: int) -> Access | None:
        """A token to send again with, if a 401 calls this one expired or invalid, after `earlier` others."""
        if error.code is Code.SIGN_IN_REQUIRED and error.status == 401:
            await self.end_grant(access)
            stored = self._accounts.read()
            if (account := stored.find(access.account_id)) and account.keeps_ending:
                usable(stored, account.id)  # Its error names the remedy.
        if error.code is not Code.TOKEN_EXPIRED or error.status != 401 or earlier > 1:
            return None
        if not earlier:
            return await self.access(access.account_id, rejected=access)
        # Meanwhile another request may have replaced that token too, or the computer slept past its end.
        return None if (latest := await self.access(access.account_id)) == access else latest

    async def peek(self) -> Access | None:
        """The active account's token if it works as it is. This never rotates it."""
        stored, account, tokens = await self._open(None)
        return self._access(stored, account, tokens) if self._usable(tokens) else None

    async def end_grant(self, access: Access) -> None:
        """The service called `access` revoked. Tokens that have replaced it since are left alone."""

        account_id, now = access.account_id, self._clock()

        def end(stored: Accounts, key: Key) -> Accounts:
            account = stored.get(account_id)
            current = account.tokens and Tokens.of(account, key).access_token == access.token
            return stored.with_grant_ended(account_id, now) if current else stored

        with suppress(SiwcError):  # The caller reports the revocation itself.
            async with self.lock(account_id):
                await self._vault.update(end)

    async def note_limit(self, account_id: str, reached: bool, delay_ms: int | None = None) -> None:
        """Let every process show, or stop showing, a usage limit. `delay_ms` is what the service stated."""
        now = self._clock()

        def noted(stored: Accounts) -> Accounts:
            first = (stored.get(account_id).limit_reached_at or now) if reached else None
            resets = now + delay_ms / 1000 if delay_ms else None
            return stored.with_account(account_id, limit_reached_at=first, limit_resets_at=resets)

        with logged(SiwcError):  # A notice must not fail the request that it is about.
            if noted(stored := self._accounts.read()) != stored:
                await self._accounts.update(noted)

    @asynccontextmanager
    async def lock(self, account_id: str) -> AsyncIterator[None]:
        """Hold the account's lock, with its newest tokens saved."""
        async with self._lock(account_id).held():
            await self._vault.save_kept(account_id)
            yield

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` apart from its caller. `aclose` waits for it."""
        task = asyncio.ensure_future(work)
        self._unfinished.add(task)
        task.add_done_callback(self._forget)
        return task

    async def aclose(self) -> None:
        while self._unfinished:
            await asyncio.wait(self._unfinished)
        await asyncio.gather(*(lock.aclose() for lock in self._locks.values()))

    def _lock(self, account_id: str) -> AccountLock:
        if account_id not in self._locks:
            folder = self._accounts.path.with_name("locks")
            self._locks[account_id] = AccountLock(folder, account_id, self._vault)
        return self._locks[account_id]

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._unfinished.discard(task)
        if not task.cancelled():
            task.exception()  # Its caller may be gone; the store holds the outcome.

    def _renewal(self, account: Account, tokens: Tokens, *, due: bool, wait: bool) -> asyncio.Task[None]:
        async def renew() -> None:
            try:
                async with self._lock(account.id).held(wait=wait):
                    await self._refresh(account, tokens if due else None)
            except SiwcError as error:
                if error.code is Code.STORE_BUSY:  # A process was stopped while it wrote accounts.json.
                    raise error.replace(code=Code.REFRESH_BUSY) from None
                raise
            finally:
                del self._renewals[job]

        job = (account.id, tokens, due, wait)
        if job not in self._renewals:
            self._renewals[job] = self.start(renew())
        return self._renewals[job]

    async def _open(self, account_id: str | None) -> tuple[Accounts, Account, Tokens]:
        usable(self._accounts.read(), account_id)  # Says "sign in" without waking the keyring.
        stored, key = await self._vault.open()
        account = usable(stored, account_id)
        return stored, account, Tokens.of(account, key)

    def _usable(self, tokens: Tokens) -> bool:
        return self._clock() < tokens.expires_at and tokens.unverified_id_token is None

    def _access(self, stored: Accounts, account: Account, tokens: Tokens) -> Access:
        if tokens.access_token is None:
            raise SiwcError(
                Code.TOKEN_REPLY_INVALID,
                next_step=advice("Try again. If it keeps happening, sign in again {at.SIGN_IN}."),
            )
        return Access(account.id, stored.generation, tokens.access_token)
