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
from siwc_desktop.core.accounts.status import PlanState, account_status
from siwc_desktop.core.accounts.store import Accounts

_MAX_BYTES = 1024


class NoticeKind(StrEnum):
    LIMIT_REACHED = "limit-reached"
    SIGN_IN_ENDED = "sign-in-ended"
    COMPACTION_FAILED = "compaction-failed"


_TITLES = {
    NoticeKind.LIMIT_REACHED: N_("Usage limit reached"),
    NoticeKind.SIGN_IN_ENDED: N_("The sign-in has ended"),
    NoticeKind.COMPACTION_FAILED: N_("Compaction failed"),
}


class Notice(NamedTuple):
    kind: NoticeKind
    code: str

    @property
    def title(self) -> str:
        return tr(_TITLES[self.kind])

    @property
    def error(self) -> SiwcError:
        return explain(self.code)


class _CompactionFailure(msgspec.Struct, frozen=True):
    version: Literal[1]
    at: float
    code: str


def save_compaction_failure(path: Path, at: float, code: str) -> None:
    """Not in the live file, because a headless DSH exits before any poll. This never raises or syncs."""
    with suppress(OSError), open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(msgspec.json.encode(_CompactionFailure(1, at, code)))


class NoticeFeed:
    """What was already so when the feed was made is no news."""

    def __init__(self, accounts: Document[Accounts], compaction_failure_file: Path) -> None:
        self._accounts = accounts
        self._file = compaction_failure_file
        # While a file cannot be read, what it last held stays known.
        self._of_accounts: dict[object, Notice] = {}
        self._of_compaction: dict[object, Notice] = {}
        self.poll()

    def poll(self) -> list[Notice]:
        """What has happened since the last call. It is quick enough for the event loop, and never raises."""
        seen = self._of_accounts | self._of_compaction
        with suppress(SiwcError, FileBusyError), without_waiting():  # The status reports it.
            self._of_accounts = _of_accounts(self._accounts.read())
        with suppress(SiwcError, FileBusyError, *UNREADABLE), without_waiting():  # It is being written.
            if data := read_limited(self._file, _MAX_BYTES):
                failure = msgspec.json.decode(data, type=_CompactionFailure)
                self._of_compaction = {failure: Notice(NoticeKind.COMPACTION_FAILED, failure.code)}
        current = self._of_accounts | self._of_compaction
        return [notice for key, notice in current.items() if key not in seen]


def _of_accounts(accounts: Accounts) -> dict[object, Notice]:
    found: dict[object, Notice] = {}
    for account in accounts.accounts:
        status = account_status(account)
        if status.limited_at is not None:
            found[account.id, status.limited_at] = Notice(NoticeKind.LIMIT_REACHED, Code.USAGE_LIMIT_REACHED)
        if status.state in (PlanState.ENDED, PlanState.KEEPS_ENDING):
            found[account.id] = Notice(NoticeKind.SIGN_IN_ENDED, Code.SIGN_IN_REQUIRED)
    return found
