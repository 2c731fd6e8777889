"""Seals secrets with AES-GCM, under a key that is replaced only when the user asks."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.files import writing
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.base.locks import locked_async
from siwc_desktop.base.places import advice
from siwc_desktop.core.accounts.key_files import KeyFiles
from siwc_desktop.core.accounts.keyring import UNLOCK_SECONDS, KeyHolder, Keyring
from siwc_desktop.core.accounts.prompts import file_would_help
from siwc_desktop.core.accounts.store import Account, Accounts, KeyName, SecretStore
from siwc_desktop.core.home import Home

#: Unlike a locked keyring, these may be permanent.
KEY_GONE_CODES = (Code.KEY_LOST, Code.KEYRING_UNAVAILABLE)

_KEY_BYTES = 32
_NONCE_BYTES = 12
_PROXY = "proxy"


class Key:
    """`owner` is authenticated along with each secret, so none can be swapped into another account."""

    def __init__(self, name: KeyName, material: bytes) -> None:
        self.name = name
        self._cipher = AESGCM(material)

    def seal(self, owner: str, secret: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, secret, owner.encode())

    def unseal(self, owner: str, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], owner.encode())
        except (InvalidTag, ValueError):
            raise _KeyLostError from None


Change = Callable[[Accounts, Key], Accounts]


class _KeyLostError(SiwcError):
    def __init__(self) -> None:
        super().__init__(Code.KEY_LOST)


class _KeyChangedError(Exception):
    """Another process moved the key between our loading it and our saving with it."""


class Vault:
    def __init__(self, home: Home, accounts: Document[Accounts], keyring: KeyHolder | None = None) -> None:
        self._accounts = accounts
        self._first_store = SecretStore(home.secret_store)
        self._holders: dict[SecretStore, KeyHolder] = {
            SecretStore.KEYRING: keyring or Keyring(),
            SecretStore.FILE: KeyFiles(home.root, accounts.path),
        }
        self._key: Key | None = None
        self._kept: dict[str, tuple[Change, ...]] = {}
        self._failure: tuple[KeyName | None, SiwcError] | None = None

    @property
    def is_open(self) -> bool:
        return self._key is not None and self._key.name == self._accounts.read().key

    @property
    def problem(self) -> SiwcError | None:
        """Why the key could not be loaded at the last try. A new key makes that void."""
        if self._failure is None:
            return None
        (key, error), stored = self._failure, self._accounts.read()
        return error if key == stored.key and stored.has_tokens else None

    def problem_of(self, account: Account) -> SiwcError | None:
        """Also a key that loads and does not fit this account's tokens. It may fit another's."""
        if (problem := self.problem) or not (account.tokens and self._key and self.is_open):
            return problem
        try:
            self._key.unseal(account.id, account.tokens)
        except _KeyLostError:
            return _KeyLostError()
        return None

    async def check(self, *, unlock: bool = True, reload: bool = True) -> None:
        """Raise if saved secrets cannot be opened. It creates nothing, and prompts only with `unlock`."""
        with self._noting_failure():
            if not unlock and (reload or not self.is_open):
                await self._holders[self.store].require_unlocked()
            if not _secrets(self._accounts.read()):
                await self._holders[self.store].load("probe")
                return
            stored, key = await self.open(reload=reload)
        for owner, sealed in _secrets(stored).items():
            key.unseal(owner, sealed)

    async def open(self, *, reload: bool = False) -> tuple[Accounts, Key]:
        """The stored accounts and any changes kept in memory, with the key that fits them."""
        while True:
            stored = self._accounts.read()
            if self._key and self._key.name == stored.key and not reload:
                for account_id in self._kept:
                    stored = self._with_kept(account_id, stored, self._key)
                return stored, self._key
            with self._noting_failure():
                material = await self._holders[stored.key.store].load(stored.key.id) if stored.key else None
                if self._accounts.read().key == stored.key:
                    if stored.key is None or material is None or len(material) != _KEY_BYTES:
                        raise _KeyLostError
                    self._key, reload = Key(stored.key, material), False

    async def update(self, change: Change) -> Accounts:
        """Save a change that seals something."""
        while True:
            _, key = await self.open()

            def with_that_key(stored: Accounts, key: Key = key) -> Accounts:
                if stored.key != key.name:
                    raise _KeyChangedError
                if stored.key_owner is None:
                    owner = _identity(self._accounts.path.parent)
                    stored = replace(stored, key_owner=owner, key_owner_assumed=True)
                return change(stored, key)

            with suppress(_KeyChangedError):
                return await self._accounts.update(with_that_key)

    async def update_or_keep(self, account_id: str, change: Change) -> None:
        """For a change that must not be lost. Call it under the account's lock, which goes on saving it."""
        self._kept[account_id] = (*self._kept.get(account_id, ()), change)
        with suppress(SiwcError):  # It stays in memory, and the lock goes on saving it.
            await self.save_kept(account_id)

    async def save_kept(self, account_id: str) -> None:
        if account_id in self._kept:
            await self.update(partial(self._with_kept, account_id))
            del self._kept[account_id]

    def has_unsaved(self, account_id: str) -> bool:
        return account_id in self._kept

    async def ensure_key(self, *, replace_lost: bool) -> None:
        """Create the key if there is none. Replacing a lost one gives up what it sealed."""
        async with self._key_lock():
            try:
                await self.open(reload=True)
            except _KeyLostError:
                self._key = None  # Nothing new may be sealed with a key that only this process still has.
                if replace_lost or not _secrets(self._accounts.read()):
                    with self._noting_failure():
                        await self._change_key(self.store, old=None)

    async def move_to(self, store: SecretStore) -> None:
        """Seal everything under a new key in `store`, so that a copy of the old key opens nothing."""
        async with self._key_lock():
            name = self._accounts.read().key
            if name is None or name.store != store:
                await self._change_key(store, await self._key_unless_gone())

    async def proxy_password(self, stamp: str) -> str | None:
        """The password saved with this stamp. One saved with another was meant for another proxy."""
        if self._accounts.read().proxy_password is None:
            return None
        try:
            stored, key = await self.open()
            saved = key.unseal(_PROXY, stored.proxy_password).decode() if stored.proxy_password else ""
        except _KeyLostError:
            raise NetworkError(Code.PROXY_PASSWORD_LOST) from None
        saved_stamp, _, password = saved.partition("\n")
        return password if saved_stamp == stamp else None

    async def set_proxy_password(self, password: str | None, stamp: str) -> None:
        if not password:
            await self._accounts.update(lambda stored: replace(stored, proxy_password=None))
            return
        await self.ensure_key(replace_lost=await self._key_unless_gone() is None)
        secret = f"{stamp}\n{password}".encode()
        await self.update(lambda stored, key: replace(stored, proxy_password=key.seal(_PROXY, secret)))

    async def delete_keyring_entry(self) -> None:
        """A copy of the folder leaves it, as the original needs it."""
        name, keyring = self._accounts.read().key, self._holders[SecretStore.KEYRING]
        if name and name.store is SecretStore.KEYRING and not self.is_copy and await keyring.load(name.id):
            await keyring.delete(name.id)

    @property
    def is_copy(self) -> bool:
        """The key was made by another folder, or by this one before it was moved."""
        return self._accounts.read().key_owner not in (None, _identity(self._accounts.path.parent))

    @property
    def store(self) -> SecretStore:
        return self._accounts.read().secret_store(self._first_store)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        stored = self._accounts.read()
        try:
            yield
        except SiwcError as error:
            step = error.next_step
            if file_would_help(error, stored):
                step = sentences(
                    step, advice("Or keep the key in an owner-only file: choose that {at.KEY_FILE}.")
                )
            # A copy is kept, as a traceback would keep a whole request.
            self._failure = stored.key, error.replace(next_step=step)
            raise error.replace(next_step=step) from None
        self._failure = None

    def _with_kept(self, account_id: str, stored: Accounts, key: Key) -> Accounts:
        for change in self._kept.get(account_id, ()) if stored.find(account_id) else ():
            stored = change(stored, key)
        return stored

    async def _key_unless_gone(self) -> Key | None:
        """None if the key is gone and no account's tokens would go with it."""
        if not _secrets(self._accounts.read()):
            return None
        try:
            return (await self.open(reload=True))[1]
        except SiwcError as error:
            if error.code not in KEY_GONE_CODES:
                raise
            if self._accounts.read().has_tokens:
                raise SiwcError(Code.TOKENS_STRANDED) from None
            return None

    def _key_lock(self) -> AbstractAsyncContextManager[None]:
        # Apart from the file's own lock, which an unlock prompt would hold for too long.
        return locked_async(self._accounts.path.with_name("key.lock"), timeout=3 * UNLOCK_SECONDS)

    async def _change_key(self, store: SecretStore, old: Key | None) -> None:
        holder, name, material = (
            self._holders[store],
            KeyName(store, os.urandom(16).hex()),
            os.urandom(_KEY_BYTES),
        )
        await holder.save(name.id, material)
        if await holder.load(name.id) != material:
            raise SiwcError(
                Code.KEYRING_UNAVAILABLE,
                tr("The system keyring did not keep the key that it was given."),
                tr("Check that the keyring works, then try again."),
            )
        key, before, owner = Key(name, material), self._accounts.read(), _identity(self._accounts.path.parent)
        await self._accounts.update(
            lambda stored: replace(_resealed(stored, old, key), key_owner=owner, key_owner_assumed=False)
        )
        self._key = key
        made_here = before.key_owner == owner and not before.key_owner_assumed
        if (retired := before.key) and (retired.store is SecretStore.FILE or made_here):
            with suppress(SiwcError):  # It opens nothing any more.
                await self._holders[retired.store].delete(retired.id)


def _identity(folder: Path) -> str:
    """Differs for a copy of the folder, even one that is put where the original was."""
    with writing(folder):
        return hashlib.sha256(b"%d %b" % (folder.stat().st_ino, bytes(folder.resolve()))).hexdigest()[:32]


def _secrets(stored: Accounts) -> dict[str, bytes]:
    sealed = {account.id: account.tokens for account in stored.accounts} | {_PROXY: stored.proxy_password}
    return {owner: secret for owner, secret in sealed.items() if secret}


def _resealed(stored: Accounts, old: Key | None, new: Key) -> Accounts:
    for owner, sealed in _secrets(stored).items():
        secret = new.seal(owner, old.unseal(owner, sealed)) if old else None
        if owner == _PROXY:
            stored = replace(stored, proxy_password=secret)
        elif secret:
            stored = stored.with_account(owner, tokens=secret)
        else:
            stored = stored.with_grant_ended(owner)
    return replace(stored, key=new.name)
