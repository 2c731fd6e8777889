"""What the tray says, from what was already read. No I/O."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.accounts.store import Account
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.core.usage.reports import Totals
from siwc_desktop.diagnostics.attention import plan_concern, task_concern
from siwc_desktop.ui.pages.activity import words

_MAX_NAME_LENGTH = 48


class TrayAccount(NamedTuple):
    id: str
    text: str
    active: bool


class TrayTask(NamedTuple):
    id: str
    text: str


class TrayState(NamedTuple):
    text: str
    #: Only our own texts, because some trays read a tooltip as markup.
    tooltip: str
    urgent: bool
    tasks: tuple[TrayTask, ...]
    accounts: tuple[TrayAccount, ...]


def tray_state(
    plan: PlanStatus,
    accounts: Sequence[Account],
    status_of: Callable[[Account], PlanStatus],
    tasks: Sequence[Task],
) -> TrayState:
    """`tasks` are those that need attention."""
    choices = []
    for account in accounts:
        status = status_of(account)
        text = f"{account.label} · {status.name}" if status.problem else account.label
        choices.append(TrayAccount(account.id, text, account == plan.account))
    # The usage under this line is that account's alone.
    whose = f" · {printable(plan.account.label, _MAX_NAME_LENGTH)}" if plan.account and accounts[1:] else ""
    of_plan, of_tasks = plan_concern(plan), task_concern(tasks)
    return TrayState(
        plan.label + whose,
        f"{plan.label} · {of_tasks.text}" if of_tasks else plan.label,
        any(each and each.urgent for each in (of_plan, of_tasks)),
        tuple(
            TrayTask(each.id, f"{each.state.label} · {printable(each.name, _MAX_NAME_LENGTH)}")
            for each in tasks
        ),
        tuple(choices),
    )


def five_hours_text(totals: Totals) -> str:
    if not totals.requests:
        return tr("Last 5 hours: no requests")
    amounts = [tr("{count} uncached tokens", count=words.compact(totals.uncached_tokens))]
    if totals.credits:
        amounts.append(words.credits(totals.credits))
    return tr("Last 5 hours: {amounts}", amounts=listed(amounts))
