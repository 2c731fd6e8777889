"""Events that are worth a desktop notification. They do not come from the ledger, which may be off."""

from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import FileBusyError, without_waiting
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.accounts.store import Accounts, Status
from siwc_desktop.core.usage.failures import explain
from siwc_desktop.core.usage.live import Process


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
    #: The account's label, or the profile.
    subject: str
    code: str

    @property
    def title(self) -> str:
        return tr(_TITLES[self.kind])

    @property
    def error(self) -> SiwcError:
        return explain(self.code)


class NoticeFeed:
    """What was already so when the feed was made is no news."""

    def __init__(self, accounts: Document[Accounts], running: Callable[[], list[Process]]) -> None:
        self._accounts = accounts
        self._running = running
        self._of_accounts: dict[object, Notice] = {}
        self._seen: dict[object, Notice] = {}
        self.poll()

    def poll(self) -> list[Notice]:
        """What has happened since the last call. It is quick enough for the event loop, and never raises."""
        with suppress(SiwcError, FileBusyError), without_waiting():
            self._of_accounts = _of_accounts(self._accounts.read())
        current = dict(self._of_accounts)
        for process in self._running():
            if failure := process.compaction_failure:
                current[process.id, failure.at] = Notice(
                    NoticeKind.COMPACTION_FAILED, process.title, failure.code
                )
        seen, self._seen = self._seen, current
        return [notice for key, notice in current.items() if key not in seen]


def _of_accounts(accounts: Accounts) -> dict[object, Notice]:
    found: dict[object, Notice] = {}
    for account in accounts.accounts:
        if account.limit_reached_at is not None:
            notice = Notice(NoticeKind.LIMIT_REACHED, account.label, Code.USAGE_LIMIT_REACHED)
            found[account.id, account.limit_reached_at] = notice
        if account.status is Status.SIGN_IN_REQUIRED:
            found[account.id] = Notice(NoticeKind.SIGN_IN_ENDED, account.label, Code.SIGN_IN_REQUIRED)
    return found
