"""What needs the user's attention, judged from what was already read. Nothing here does I/O."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_
from siwc_desktop.core.accounts.store import STATUS_NAMES, Account, Accounts, RevocationState, Status
from siwc_desktop.dsh.states import ProfileState

if TYPE_CHECKING:
    from siwc_desktop.core.catalog.models import Catalog
    from siwc_desktop.core.settings import Settings
    from siwc_desktop.dsh.status import DshStatus


class Area(StrEnum):
    """Where the user can act. Each value is a page's name."""

    ACCOUNT = "account"
    POLICY = "policy"
    HARNESS = "harness"
    COMPACTION = "compaction"


class Concern(NamedTuple):
    #: Not translated yet.
    text: str
    #: False for advice, while nothing is broken.
    urgent: bool = True


def account_obstacle(account: Account) -> str | None:
    """Why requests on this account fail, not translated yet."""
    limit = N_("Usage limit reached") if account.limit_reached_at else None
    return limit if account.status is Status.SIGNED_IN else STATUS_NAMES[account.status]


def plan_concern(stored: Accounts | SiwcError) -> Concern | None:
    """What keeps DSH from using the plan, as far as the accounts can tell."""
    if isinstance(stored, SiwcError):
        return Concern(N_("A file needs your attention"))
    if not stored.accounts:
        return Concern(N_("Not signed in"), urgent=False)
    obstacle = account_obstacle(stored.active) if stored.active else N_("No account is active")
    return Concern(obstacle) if obstacle else None


def is_connected(dsh: DshStatus | SiwcError | None) -> bool:
    return dsh is not None and not isinstance(dsh, SiwcError) and dsh.connected


def concerns(
    stored: Accounts | SiwcError,
    settings: Settings | SiwcError,
    dsh: DshStatus | SiwcError | None,
    catalog: Catalog | None,
) -> dict[Area, Concern]:
    """The gravest concern of each area. `dsh` is None while it is not known."""
    found = {
        Area.ACCOUNT: plan_concern(stored) or _revocations(stored),
        Area.POLICY: Concern(N_("The settings file is invalid")) if isinstance(settings, SiwcError) else None,
        Area.HARNESS: _harness(dsh, catalog) if dsh else None,
        Area.COMPACTION: _compaction(dsh) if dsh else None,
    }
    return {area: concern for area, concern in found.items() if concern}


def _revocations(stored: Accounts | SiwcError) -> Concern | None:
    revocations = () if isinstance(stored, SiwcError) else stored.revocations
    unconfirmed = any(each.state is RevocationState.UNCONFIRMED for each in revocations)
    return Concern(N_("Revocation not confirmed")) if unconfirmed else None


def _harness(dsh: DshStatus | SiwcError, catalog: Catalog | None) -> Concern | None:
    unconnected = Concern(N_("DSH is not connected yet"), urgent=False)
    if isinstance(dsh, SiwcError):
        return unconnected if dsh.code is Code.DSH_NOT_FOUND else Concern(N_("DSH cannot be read"))
    for status in dsh.profiles:
        default = status.default_problem(catalog)
        if (
            status.state is ProfileState.UNREADABLE
            or (status.in_use and (not status.connected or status.parts_off))
            or (default and default.code is Code.DEFAULT_MODEL_RETIRED)
        ):
            return Concern(N_("A profile needs attention"))
    if dsh.routine_updates:
        return Concern(N_("The plugin in DSH has an update"), urgent=False)
    return None if dsh.in_use else unconnected


def _compaction(dsh: DshStatus | SiwcError) -> Concern | None:
    coverages = (
        [] if isinstance(dsh, SiwcError) else [each.coverage for each in dsh.profiles if each.coverage]
    )
    if any(coverage.fault for coverage in coverages):
        return Concern(N_("Compaction does not work in a profile"))
    if any(coverage.stale_note for coverage in coverages):
        return Concern(N_("A compaction bundle is out of date"), urgent=False)
    return None
