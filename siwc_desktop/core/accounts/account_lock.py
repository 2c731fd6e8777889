"""The lock that whoever spends or replaces an account's tokens holds, in any process.

It is never taken away from a holder, who may have sent the refresh token. Instead the holder names itself
in a file beside the lock and keeps touching that file, so a waiter can tell a slow holder from a stopped one.
"""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.deadlines import timeout
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.base.locks import try_lock
from siwc_desktop.core.accounts.vault import Vault

HEARTBEAT_SECONDS = 0.5
#: A holder whose heartbeat is missing for this long is taken to be stopped.
STOPPED_SECONDS = 5.0
#: Longer than the slowest refresh: discovery, two sends and the key set.
WAIT_SECONDS = 180.0
SAVE_PAUSE_SECONDS = 0.5
#: How long an exit waits for tokens that could not be saved yet.
CLOSE_SECONDS = 5.0

_POLL_SECONDS = 0.02
_HOLDERS = {
    "bridge": N_("The ChatGPT plugin in DSH (process {pid}) is holding this account's sign-in."),
    "window": N_("The SIWC Desktop window (process {pid}) is holding this account's sign-in."),
    "command": N_("A “siwc” command (process {pid}) is holding this account's sign-in."),
}


class _Holder(msgspec.Struct):
    pid: int
    kind: str
    version: int = 1


class AccountLock:
    """While the vault has unsaved tokens for the account, this process keeps the lock between uses."""

    def __init__(self, folder: Path, account_id: str, vault: Vault) -> None:
        self._path = folder / f"{account_id}.lock"
        self._holder_file = folder / f"{account_id}.holder"
        self._id = account_id
        self._vault = vault
        self._in_use = asyncio.Lock()
        self._unlock: Callable[[], None] | None = None
        self._heartbeat: asyncio.TimerHandle | None = None
        self._saving: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def held(self, *, wait: bool = True) -> AsyncIterator[None]:
        if self._in_use.locked() and not wait:
            raise self._busy()
        async with self._in_use:
            if self._unlock is None:
                await self._acquire(WAIT_SECONDS if wait else 0)
            try:
                yield
            finally:
                # Also if the lock is kept: other processes must not wait long for a full disk.
                if self._heartbeat:
                    self._heartbeat.cancel()
                if not self._vault.has_unsaved(self._id):
                    self._release()
                elif self._saving is None or self._saving.done():
                    self._saving = asyncio.create_task(self._keep_saving())

    async def aclose(self) -> None:
        if self._saving:
            with suppress(TimeoutError):
                async with timeout(CLOSE_SECONDS):
                    await self._saving
            self._saving = None
        self._release()

    async def _keep_saving(self) -> None:
        while self._vault.has_unsaved(self._id):
            await asyncio.sleep(SAVE_PAUSE_SECONDS)
            with suppress(SiwcError):  # It is tried again, and a renewal reports a full disk.
                async with self.held(wait=False):
                    await self._vault.save_kept(self._id)

    async def _acquire(self, seconds: float) -> None:
        # Polls are counted, not the clock, so a pause of this process is not held against the holder.
        waited = silent = 0.0
        seen = None
        while (unlock := try_lock(self._path)) is None:
            beat = self._last_beat()
            silent = silent + _POLL_SECONDS if beat == seen else 0
            if silent >= STOPPED_SECONDS or waited >= seconds:
                raise self._busy()
            seen, waited = beat, waited + _POLL_SECONDS
            await asyncio.sleep(_POLL_SECONDS)
        self._unlock = unlock
        with suppress(OSError):  # The file only names the holder. The lock works without it.
            self._holder_file.write_bytes(msgspec.json.encode(_Holder(os.getpid(), _own_kind())))
        self._beat()

    def _release(self) -> None:
        if self._unlock:
            with suppress(OSError):  # The next holder replaces it.
                self._holder_file.unlink()
            self._unlock()
            self._unlock = None

    def _beat(self) -> None:
        with suppress(OSError):  # Without a beat, others stop waiting sooner.
            os.utime(self._holder_file)
        self._heartbeat = asyncio.get_running_loop().call_later(HEARTBEAT_SECONDS, self._beat)

    def _last_beat(self) -> int | None:
        with suppress(OSError):  # The holder could not write the file.
            return self._holder_file.stat().st_mtime_ns
        return None

    def _busy(self) -> SiwcError:
        cause = tr("Another SIWC Desktop process is holding this account's sign-in.")
        with suppress(OSError, ValueError, KeyError):  # The general cause is true too.
            holder = msgspec.json.decode(self._holder_file.read_bytes(), type=_Holder)
            cause = tr(_HOLDERS[holder.kind], pid=holder.pid)
        return SiwcError(Code.REFRESH_BUSY, cause)


def _own_kind() -> str:
    if "bridge" in sys.argv[1:]:
        return "bridge"
    return "window" if "qasync" in sys.modules else "command"
