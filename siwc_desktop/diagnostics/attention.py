"""What needs the user's attention, judged from what was already read. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.status import PlanState, PlanStatus
from siwc_desktop.core.accounts.store import Accounts, RevocationState
from siwc_desktop.dsh.states import ProfileState

if TYPE_CHECKING:
    from siwc_desktop.core.catalog.models import Catalog
    from siwc_desktop.core.settings import Settings
    from siwc_desktop.core.tasks.task import Task
    from siwc_desktop.dsh.status import DshStatus


class Area(StrEnum):
    """Where the user can act. Each value is a page's name."""

    ACTIVITY = "activity"
    ACCOUNT = "account"
    POLICY = "policy"
    HARNESS = "harness"
    COMPACTION = "compaction"


class Concern(NamedTuple):
    text: str
    #: False for advice, while nothing is broken.
    urgent: bool = True


def plan_concern(plan: PlanStatus) -> Concern | None:
    return Concern(plan.label, urgent=plan.state is not PlanState.NO_ACCOUNT) if plan.problem else None


def needing_attention(tasks: Iterable[Task], now: float) -> list[Task]:
    """One for each session, however many of its subagents ask. Those that wait for an answer come first."""
    found = {task.root: task for task in tasks if task.needs_attention(now)}
    return sorted(found.values(), key=lambda task: not task.state.is_open)


def task_concern(tasks: Sequence[Task]) -> Concern | None:
    """`tasks` are those that need attention."""
    text = trn("{count} task needs attention", "{count} tasks need attention", len(tasks))
    return Concern(text) if tasks else None


def is_connected(dsh: DshStatus | SiwcError | None) -> bool:
    return dsh is not None and not isinstance(dsh, SiwcError) and dsh.connected


def concerns(
    plan: PlanStatus,
    stored: Accounts | SiwcError,
    settings: Settings | SiwcError,
    dsh: DshStatus | SiwcError | None,
    catalog: Catalog | None,
    tasks: Sequence[Task],
) -> dict[Area, Concern]:
    """The gravest concern of each area. `dsh` is None while it is not known."""
    found = {
        Area.ACTIVITY: task_concern(tasks),
        Area.ACCOUNT: plan_concern(plan) or _revocations(stored),
        Area.POLICY: Concern(tr("The settings file is invalid")) if isinstance(settings, SiwcError) else None,
        Area.HARNESS: _harness(dsh, catalog) if dsh else None,
        Area.COMPACTION: _compaction(dsh) if dsh else None,
    }
    return {area: concern for area, concern in found.items() if concern}


def _revocations(stored: Accounts | SiwcError) -> Concern | None:
    revocations = () if isinstance(stored, SiwcError) else stored.revocations
    unconfirmed = any(each.state is RevocationState.UNCONFIRMED for each in revocations)
    return Concern(tr("Revocation not confirmed")) if unconfirmed else None


def _harness(dsh: DshStatus | SiwcError, catalog: Catalog | None) -> Concern | None:
    unconnected = Concern(tr("DSH is not connected yet"), urgent=False)
    if isinstance(dsh, SiwcError):
        return unconnected if dsh.code is Code.DSH_NOT_FOUND else Concern(tr("DSH cannot be read"))
    for status in dsh.profiles:
        default = status.default_problem(catalog)
        if (
            status.state is ProfileState.UNREADABLE
            or (status.in_use and (not status.connected or status.parts_off))
            or (default and default.code is Code.DEFAULT_MODEL_RETIRED)
        ):
            return Concern(tr("A profile needs attention"))
    if dsh.routine_updates:
        return Concern(tr("The plugin in DSH has an update"), urgent=False)
    return None if dsh.in_use else unconnected


def _compaction(dsh: DshStatus | SiwcError) -> Concern | None:
    coverages = (
        [] if isinstance(dsh, SiwcError) else [each.coverage for each in dsh.profiles if each.coverage]
    )
    if any(coverage.fault for coverage in coverages):
        return Concern(tr("Compaction does not work in a profile"))
    if any(coverage.stale_note for coverage in coverages):
        return Concern(tr("A compaction bundle is out of date"), urgent=False)
    return None
