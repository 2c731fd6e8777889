"""Keeps each session on the account where it began. Only the user moves it.

Each session has a small file of its own, so a request takes no lock to find its account. The files hold no
title or folder, and stay when the usage records are off or cleared.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.base.locks import locked
from siwc_desktop.base.places import advice
from siwc_desktop.base.text import printable
from siwc_desktop.core.accounts.pins import pinned_account
from siwc_desktop.core.accounts.status import chosen_status
from siwc_desktop.core.accounts.store import Accounts, Move
from siwc_desktop.core.responses.request.conversation import Request, Root
from siwc_desktop.core.responses.request.replay import is_reply_of

#: Past this the oldest go. Such a session still keeps the account of its last reply.
MAX_SESSIONS = 50_000
#: In place of an ID, for an account that is not in the list.
REMOVED = "removed"

_REFUSED_ACCOUNT_CODES = (Code.PLAN_NOT_ELIGIBLE, Code.WORKSPACE_DEACTIVATED)
_SIGN_IN_CODES = (
    Code.SIGN_IN_REQUIRED,
    Code.SIGNED_OUT,
    Code.PLAN_PERMISSION_MISSING,
    Code.SESSION_ACCOUNT_REMOVED,
)


class _Record(msgspec.Struct, frozen=True):
    version: int = 1
    account: str = ""
    #: When the session came to this account.
    at: float = 0
    #: For a fork: the session whose history its line of forks began with.
    first: str = ""


def with_root(request: Request) -> Request:
    """A plugin may say no more of a session than its ID. Its history then shows its last reply."""
    if request.root or not request.session_id:
        return request
    sources = (each.source for each in reversed(request.messages) if each.source and each.source.replay_state)
    replied = next((each for each in sources if is_reply_of(each, "") is not None), None)
    return replace(request, root=Root(request.session_id, replied=replied))


class SessionAccounts:
    def __init__(self, folder: Path, accounts: Document[Accounts], clock: Callable[[], float]) -> None:
        self._folder = folder
        self._accounts = accounts
        self._clock = clock
        #: By session. What cannot be saved stays here, and is tried again at the session's next request.
        self._unsaved: dict[str, _Record] = {}
        self._saving: dict[str, asyncio.Task[None]] = {}
        self._pruned = False

    def of(self, root: Root) -> str | None:
        """The ID of the session's account. None if nothing has decided it, so that it gets the active one."""
        stored = self._accounts.read()
        record = self._read(root.id) or (root.fork_of and self._read(root.fork_of)) or _replied(root, stored)
        if not record:
            pinned = pinned_account(stored, root.folder)
            return pinned.id if pinned else None
        moved = stored.all_moved
        return moved.account_id if moved and record.at < moved.at else record.account

    def settle(self, root: Root) -> str | None:
        """Like `of`, for a session that begins its work. It stays there, even if that cannot send."""
        account_id = self.of(root) or self._accounts.read().active_id
        is_known = root.id in self._saving or self._file(root.id).path.exists()
        if account_id and not is_known:
            first = self.first_of(root.fork_of) if root.fork_of else ""
            self._unsaved.setdefault(root.id, replace(self._new_record(account_id), first=first))
            self._saving[root.id] = asyncio.create_task(self._save(root.id))
        return account_id

    def first_of(self, session_id: str) -> str:
        """The session itself, unless it is a fork. It is recorded because DSH may not load the parents."""
        record = self._read(session_id)
        return (record and record.first) or session_id

    def note_fork(self, root: Root) -> None:
        """A fork takes its parent's account as it is now. One of a session that has none is a new session."""
        if (root.fork_of and self._read(root.fork_of)) or root.replied:
            self.settle(root)

    async def move(self, session_id: str, account_id: str) -> None:
        record = self._new_record(self._accounts.read().get(account_id).id)
        await asyncio.to_thread(self._write, session_id, record, replaces=True)
        await self._accounts.update(Accounts.with_next_generation)

    async def move_all(self, account_id: str) -> None:
        """It also becomes the active account."""

        def moved(stored: Accounts) -> Accounts:
            move = Move(stored.get(account_id).id, self._after_last_move(stored) + 0.001)
            return replace(stored.with_active(account_id).with_next_generation(), all_moved=move)

        await self._accounts.update(moved)

    def reworded(self, error: SiwcError, root: Root) -> SiwcError:
        """Selecting another account does not help a session, and a plain sign-in may go to the wrong one."""
        if error.code in _REFUSED_ACCOUNT_CODES:
            step = advice(
                "Ask your workspace's administrator, "
                "or move this session to another account {at.MOVE_SESSION}."
            )
        elif not (error.code in _SIGN_IN_CODES and (step := self._sign_in_step(root))):
            return error
        return error.replace(
            next_step=sentences(step, tr("Its task ID is {id}.", id=printable(root.id, 100)))
        )

    async def aclose(self) -> None:
        await asyncio.gather(*self._saving.values())

    def _sign_in_step(self, root: Root) -> str:
        stored, account_id = self._accounts.read(), self.of(root)
        status = chosen_status(stored, account_id)
        if not (account_id and status.problem) or status.can_send or stored.accounts == (status.account,):
            return ""
        move = advice("Or move this session to another account {at.MOVE_SESSION}.") if status.account else ""
        return sentences(status.problem.next_step, move)

    def _file(self, session_id: str) -> Document[_Record]:
        name = sha256(session_id.encode(errors="replace")).hexdigest()[:32]
        return Document(self._folder / f"{name}.json", _Record())

    def _read(self, session_id: str) -> _Record | None:
        record = self._file(session_id).read()
        return record if record.account else self._unsaved.get(session_id)

    def _new_record(self, account_id: str) -> _Record:
        return _Record(1, account_id, self._after_last_move(self._accounts.read()))

    def _after_last_move(self, stored: Accounts) -> float:
        """Now, even if the clock was set back since."""
        return max(self._clock(), stored.all_moved.at if stored.all_moved else 0)

    async def _save(self, session_id: str) -> None:
        try:
            with suppress(SiwcError):  # A full disk must not stop the session.
                await asyncio.to_thread(self._write, session_id, self._unsaved[session_id], replaces=False)
                del self._unsaved[session_id]
        finally:
            del self._saving[session_id]

    def _write(self, session_id: str, record: _Record, *, replaces: bool) -> None:
        path = self._file(session_id).path
        with locked(self._folder / "sessions.lock"):
            if replaces or not path.exists():
                write_atomically(path, msgspec.json.encode(record))
            if not self._pruned:
                self._pruned = True
                _prune(self._folder)


def _replied(root: Root, stored: Accounts) -> _Record | None:
    if root.replied is None or is_reply_of(root.replied, "") is None:
        return None
    owners = (each.id for each in stored.accounts if is_reply_of(root.replied, each.id))
    return _Record(1, next(owners, REMOVED), root.replied_at / 1000)


def _prune(folder: Path) -> None:
    with suppress(OSError):  # The next process tries again.
        if len(paths := list(folder.glob("*.json"))) > MAX_SESSIONS:
            for path in sorted(paths, key=lambda path: path.stat().st_mtime)[:-MAX_SESSIONS]:
                path.unlink()
