"""All that one view is drawn from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.dsh.bridge.card.progress import Progress
from siwc_desktop.dsh.bridge.card.shapes import Row, Session, Spot


class Facts(NamedTuple):
    session: Session
    #: Of the session's account.
    plan: PlanStatus
    stored: Accounts
    status_of: Callable[[Account], PlanStatus]
    models: Sequence[Model] = ()
    #: On the session's account.
    paused: Sequence[Task] = ()
    progress: Progress | None = None
    #: A sign-in in this session has just made the plan usable.
    is_fresh: bool = False
    tokens_today: int | None = None

    @property
    def has_several(self) -> bool:
        return len(self.stored.accounts) > 1

    @property
    def is_signing_in(self) -> bool:
        return self.progress is not None and not self.progress.has_failed

    @property
    def others(self) -> list[Account]:
        """The accounts that the session could go to."""
        accounts = self.stored.accounts
        return [each for each in accounts if each != self.plan.account and self.status_of(each).is_signed_in]

    def progress_at(self, spot: Spot) -> Row | None:
        if (progress := self.progress) is None:
            return None
        began_at = progress.action.spot
        is_here = began_at == spot and (spot != "notice" or progress.session_id == self.session.id)
        # Only one sign-in can run, so the card always has a way to finish or cancel it.
        stands_in = spot == "status" and began_at == "notice" and self.is_signing_in
        return progress.row(self.stored) if is_here or stands_in else None
