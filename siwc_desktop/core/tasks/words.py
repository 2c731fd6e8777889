"""What the window, DSH's pages and the commands all say about tasks and their accounts. No I/O."""

from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.prompts import Question
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.core.tasks.task import Task


def account_label(task: Task, stored: Accounts) -> str:
    if account := stored.find(task.account):
        return account.label
    return tr("Removed account") if task.account else tr("No account")


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return tr("{hours} h {minutes} min", hours=minutes // 60, minutes=minutes % 60)
    return tr("{minutes} min", minutes=minutes) if minutes else tr("{seconds} s", seconds=rest)


def move_question(account: Account) -> Question:
    text = tr(
        "With its next request, the session's whole history goes to that account. "
        "A reply that is running starts again there."
    )
    return Question(tr("Move this session to {account}?", account=account.label), text, tr("Move"))


def move_all_question(account: Account) -> Question:
    text = tr(
        "With its next request, each session's whole history goes to that account, "
        "also from a pinned folder. Replies that are running start again there."
    )
    return Question(tr("Move all sessions to {account}?", account=account.label), text, tr("Move all"))


def time_question(count: int) -> Question:
    text = tr("DSH tries once, at this time. If it is not running then, it tries when it next starts.")
    return Question(
        trn("Continue this task later", "Continue {count} tasks later", count), text, tr("Set time")
    )
