"""Events that are worth a desktop notification. They do not come from the ledger, which may be off."""

import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.base.files import FileBusyError, read_limited, without_waiting
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.base.places import advice
from siwc_desktop.core.accounts.status import PlanState, account_status
from siwc_desktop.core.accounts.store import Accounts

_MAX_BYTES = 1024


class NoticeKind(StrEnum):
    LIMIT_REACHED = "limit-reached"
    SIGN_IN_ENDED = "sign-in-ended"
    COMPACTION_FAILED = "compaction-failed"
    TASK_STOPPED = "task-stopped"
    TASK_NEEDS_YOU = "task-needs-you"
    #: After a long run.
    TASK_FINISHED = "task-finished"
    CACHE_MISSING = "cache-missing"


_TITLES = {
    NoticeKind.LIMIT_REACHED: N_("Usage limit reached"),
    NoticeKind.SIGN_IN_ENDED: N_("The sign-in has ended"),
    NoticeKind.COMPACTION_FAILED: N_("Compaction failed"),
    NoticeKind.TASK_STOPPED: N_("A task has stopped"),
    NoticeKind.TASK_NEEDS_YOU: N_("A task needs you"),
    NoticeKind.TASK_FINISHED: N_("A task is done"),
    NoticeKind.CACHE_MISSING: N_("Steps keep missing the cache"),
}
_TEXTS = {
    NoticeKind.TASK_NEEDS_YOU: N_("It waits in DSH for an answer or an approval."),
    NoticeKind.TASK_FINISHED: N_("Its result is in DSH."),
    NoticeKind.CACHE_MISSING: N_(
        "The cause is not known, and each miss uses more of your plan. "
        "Run the full check {at.FULL_CHECK}, and report its result to this project."
    ),
}
#: Each holds the latest event of its kind.
_FILES = {
    NoticeKind.COMPACTION_FAILED: "compaction-failure.json",
    NoticeKind.TASK_STOPPED: "task-stopped.json",
    NoticeKind.TASK_NEEDS_YOU: "task-needs-you.json",
    NoticeKind.TASK_FINISHED: "task-finished.json",
    NoticeKind.CACHE_MISSING: "cache-missing.json",
}


class Notice(NamedTuple):
    """Others may see the screen, so it holds no account, profile, title or folder."""

    kind: NoticeKind
    code: str = ""

    @property
    def title(self) -> str:
        return tr(_TITLES[self.kind])

    @property
    def text(self) -> str:
        return advice(_TEXTS[self.kind]) if self.kind in _TEXTS else self.error.in_full

    @property
    def error(self) -> SiwcError:
        return explain(self.code)


class _Event(msgspec.Struct, frozen=True):
    version: Literal[1]
    at: float
    code: str


def save_event(folder: Path, kind: NoticeKind, at: float, code: str = "") -> None:
    """Not in the live file, because a headless DSH exits before any poll."""
    path = folder / _FILES[kind]
    # A notification is not worth an error or a sync.
    with suppress(OSError), open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(msgspec.json.encode(_Event(1, at, code)))


class NoticeFeed:
    """What was already so when the feed was made is no news."""

    def __init__(self, accounts: Document[Accounts], folder: Path) -> None:
        self._accounts = accounts
        self._folder = folder
        # While a file cannot be read, what it last held stays known.
        self._of_accounts: dict[object, Notice] = {}
        self._events: dict[NoticeKind, _Event] = {}
        self.poll()

    def poll(self) -> list[Notice]:
        """What has happened since the last call. It is quick enough for the event loop, and never raises."""
        seen, events = self._of_accounts, dict(self._events)
        with suppress(SiwcError, FileBusyError), without_waiting():  # The status reports it.
            self._of_accounts = _of_accounts(self._accounts.read())
        for kind, name in _FILES.items():
            with suppress(SiwcError, FileBusyError, *UNREADABLE), without_waiting():  # It is being written.
                if data := read_limited(self._folder / name, _MAX_BYTES):
                    self._events[kind] = msgspec.json.decode(data, type=_Event)
        news = [notice for key, notice in self._of_accounts.items() if key not in seen]
        return news + [
            Notice(kind, each.code) for kind, each in self._events.items() if each != events.get(kind)
        ]


def _of_accounts(accounts: Accounts) -> dict[object, Notice]:
    found: dict[object, Notice] = {}
    for account in accounts.accounts:
        status = account_status(account)
        if status.limited_at is not None:
            found[account.id, status.limited_at] = Notice(NoticeKind.LIMIT_REACHED, Code.USAGE_LIMIT_REACHED)
        if status.state in (PlanState.ENDED, PlanState.KEEPS_ENDING):
            found[account.id] = Notice(NoticeKind.SIGN_IN_ENDED, Code.SIGN_IN_REQUIRED)
    return found
