"""The one status of an account and of the plan, with its words and its next step. No I/O.

DSH's card, the pages, the tray, the badges and the commands only draw it.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, sentences, tr
from siwc_desktop.base.places import advice
from siwc_desktop.base.text import local_time
from siwc_desktop.core.accounts.store import Account, Accounts, Status


class PlanState(Enum):
    #: The accounts or the settings cannot be read.
    UNREADABLE = auto()
    NO_ACCOUNT = auto()
    #: An account is signed in, and none is active.
    NOT_SELECTED = auto()
    SIGNED_OUT = auto()
    #: The active account is signed out, and another is signed in.
    OTHER_SIGNED_IN = auto()
    #: A session's account is signed out, and there are other accounts.
    SESSION_SIGNED_OUT = auto()
    #: A session's account is not in the list.
    REMOVED = auto()
    PLAN_OFF = auto()
    ENDED = auto()
    KEEPS_ENDING = auto()
    KEY_LOST = auto()
    #: The keyring or the key's file cannot be opened now. The account is still signed in.
    KEY_UNAVAILABLE = auto()
    LIMITED = auto()
    #: It would work, and no DSH is known to use it.
    NOT_CONNECTED = auto()
    READY = auto()


class Severity(StrEnum):
    SUCCESS = "success"
    NEUTRAL = "neutral"
    WARNING = "warning"
    ERROR = "error"


class Remedy(Enum):
    """The button that takes the next step. Each value is its text, not translated yet."""

    SIGN_IN = N_("Continue with ChatGPT")
    ENABLE_PLAN = N_("Enable plan use")
    CHECK_AGAIN = N_("Try again")
    MANAGE_USAGE = N_("Manage usage")


class _Row(NamedTuple):
    severity: Severity
    remedy: Remedy | None
    #: Beside an account's name.
    name: str
    #: Stands alone, also in DSH, which has a sign-in of its own.
    label: str
    #: Where these two are empty, the problem's words are used. A cause can be too long for a title.
    title: str = ""
    text: str = ""


_USE = N_("Use your ChatGPT plan")
_ENDED = N_("Sign-in ended")
_UNAVAILABLE = N_("Plan not available")
_LIMIT = N_("Usage limit reached")
_NONE_ACTIVE = N_("No account is active")
_USING = N_("Using ChatGPT plan")
_SIGNED_IN = N_("Signed in with ChatGPT")
_NO_SIGN_IN = _Row(
    Severity.NEUTRAL,
    Remedy.SIGN_IN,
    N_("Signed out"),
    N_("Not signed in to ChatGPT"),
    _USE,
    N_("You need no API key. Requests count towards your plan, and SIWC Desktop charges nothing."),
)
_ROWS = {
    PlanState.UNREADABLE: _Row(
        Severity.ERROR, None, _UNAVAILABLE, _UNAVAILABLE, N_("Your accounts or settings cannot be read")
    ),
    PlanState.NO_ACCOUNT: _NO_SIGN_IN,
    PlanState.NOT_SELECTED: _Row(
        Severity.NEUTRAL,
        None,
        _UNAVAILABLE,
        _NONE_ACTIVE,
        _NONE_ACTIVE,
        N_("Choose one {at.SELECT_ACCOUNT}."),
    ),
    PlanState.SIGNED_OUT: _NO_SIGN_IN,
    PlanState.OTHER_SIGNED_IN: _NO_SIGN_IN._replace(
        title=N_("The active account is signed out"),
        text=N_("Sign in again, or select one of your other accounts."),
    ),
    PlanState.SESSION_SIGNED_OUT: _NO_SIGN_IN._replace(
        severity=Severity.WARNING,
        title=N_("This session's account is signed out"),
        text=N_("Nothing is sent to another account. Sign in again, or move the session."),
    ),
    PlanState.REMOVED: _Row(
        Severity.WARNING,
        None,
        N_("Removed"),
        _UNAVAILABLE,
        N_("This session's account was removed"),
        N_("Nothing is sent to another account until you move the session."),
    ),
    PlanState.PLAN_OFF: _Row(
        Severity.WARNING,
        Remedy.ENABLE_PLAN,
        N_("Plan use off"),
        N_("Plan use off"),
        _USE,
        N_(
            "You are signed in, but have not allowed plan use, so nothing is sent. "
            "Allow it, or use another provider in DSH."
        ),
    ),
    PlanState.ENDED: _Row(
        Severity.WARNING,
        Remedy.SIGN_IN,
        _ENDED,
        _ENDED,
        N_("Your ChatGPT sign-in has ended"),
        N_("Your conversations are kept. Sign in again, then continue your tasks."),
    ),
    PlanState.KEEPS_ENDING: _Row(
        Severity.WARNING,
        Remedy.SIGN_IN,
        _ENDED,
        _ENDED,
        text=N_(
            "Log out of all sessions in ChatGPT's security settings, which can stop this. "
            "Then sign in again here."
        ),
    ),
    PlanState.KEY_LOST: _Row(
        Severity.WARNING,
        Remedy.SIGN_IN,
        _ENDED,
        _ENDED,
        N_("The key to your sign-ins is lost"),
        N_("Sign in again. Your accounts and their registrations are kept."),
    ),
    PlanState.KEY_UNAVAILABLE: _Row(
        Severity.WARNING,
        Remedy.CHECK_AGAIN,
        N_("Signed in, key unavailable"),
        _UNAVAILABLE,
        N_("The key to your sign-ins cannot be read"),
    ),
    PlanState.LIMITED: _Row(
        Severity.WARNING,
        Remedy.MANAGE_USAGE,
        N_("Limit reached"),
        _LIMIT,
        _LIMIT,
        N_(
            "ChatGPT refused a request. The limit may be your plan's, or the one that you set for this app. "
            "When it resets, continue your tasks."
        ),
    ),
    PlanState.NOT_CONNECTED: _Row(
        Severity.NEUTRAL,
        None,
        N_("Signed in"),
        _SIGNED_IN,
        _SIGNED_IN,
        N_("Once DSH is connected, its eligible requests count towards this account's plan."),
    ),
    PlanState.READY: _Row(
        Severity.SUCCESS,
        None,
        N_("Signed in"),
        _USING,
        _USING,
        N_("Requests to models under “ChatGPT plan” in DSH count towards this account's plan."),
    ),
}


class PlanStatus(NamedTuple):
    state: PlanState
    account: Account | None = None
    #: What would stop the next request on this account.
    problem: SiwcError | None = None

    @property
    def severity(self) -> Severity:
        return _ROWS[self.state].severity

    @property
    def remedy(self) -> Remedy | None:
        return _ROWS[self.state].remedy

    @property
    def name(self) -> str:
        return tr(_ROWS[self.state].name)

    @property
    def label(self) -> str:
        return tr(_ROWS[self.state].label)

    @property
    def cause(self) -> str:
        return self.problem.message if self.problem else ""

    @property
    def title(self) -> str:
        return tr(_ROWS[self.state].title) or self.cause

    @property
    def text(self) -> str:
        row = _ROWS[self.state]
        if row.text or not self.problem:
            return advice(row.text)
        return self.problem.in_full if row.title else self.problem.next_step

    @property
    def reference(self) -> str:
        """The code to search for, where the fault is on this computer."""
        local = self.state in (PlanState.UNREADABLE, PlanState.KEY_LOST, PlanState.KEY_UNAVAILABLE)
        return self.problem.code if self.problem and local else ""

    @property
    def can_send(self) -> bool:
        """A limit may have reset, so a request is still sent."""
        return self.problem is None or self.state is PlanState.LIMITED

    @property
    def is_signed_in(self) -> bool:
        """Whether signing in again would add nothing, so that the account can be chosen as it is."""
        return self.can_send or self.state is PlanState.KEY_UNAVAILABLE

    @property
    def limited_at(self) -> float | None:
        return self.account.limit_reached_at if self.account and self.state is PlanState.LIMITED else None

    @property
    def resets_at(self) -> float | None:
        """Only ever what the service has stated."""
        return self.account.limit_resets_at if self.account and self.limited_at else None


def account_status(account: Account, key_problem: SiwcError | None = None) -> PlanStatus:
    """`key_problem` is why this process could not open this account's tokens, when it last tried."""
    if account.status is Status.SIGNED_OUT:
        return PlanStatus(PlanState.SIGNED_OUT, account, _no_sign_in())
    if account.status is Status.PLAN_DISABLED:
        return PlanStatus(PlanState.PLAN_OFF, account, SiwcError(Code.PLAN_PERMISSION_MISSING))
    if account.keeps_ending:
        cause = tr("ChatGPT keeps ending this account's sign-in.")
        step = advice(
            "Log out of all sessions in ChatGPT's security settings, which can stop this. "
            "Then sign in again {at.SIGN_IN}."
        )
        return PlanStatus(PlanState.KEEPS_ENDING, account, SiwcError(Code.SIGN_IN_REQUIRED, cause, step))
    if account.status is Status.SIGN_IN_REQUIRED:
        cause = tr("This account's sign-in has ended.")
        return PlanStatus(PlanState.ENDED, account, SiwcError(Code.SIGN_IN_REQUIRED, cause))
    if key_problem:
        lost = key_problem.code is Code.KEY_LOST
        return PlanStatus(PlanState.KEY_LOST if lost else PlanState.KEY_UNAVAILABLE, account, key_problem)
    if account.limit_reached_at is not None:
        # The limit may have reset since, so this says only what is known.
        cause = tr(
            "ChatGPT refused a request over a usage limit at {when}, and none has succeeded since.",
            when=local_time(account.limit_reached_at),
        )
        if resets := account.limit_resets_at:
            cause = sentences(cause, tr("ChatGPT said to try again at {when}.", when=local_time(resets)))
        return PlanStatus(PlanState.LIMITED, account, SiwcError(Code.USAGE_LIMIT_REACHED, cause))
    return PlanStatus(PlanState.READY, account)


def plan_status(
    stored: Accounts, key_problem: SiwcError | None = None, *, connected: bool = True
) -> PlanStatus:
    """The status of the active account, or of having none."""
    active = stored.active
    if active and active.status is not Status.SIGNED_OUT:
        status = account_status(active, key_problem)
        return status if connected or status.problem else PlanStatus(PlanState.NOT_CONNECTED, active)
    if not any(each.status is Status.SIGNED_IN for each in stored.accounts):
        return PlanStatus(PlanState.SIGNED_OUT if active else PlanState.NO_ACCOUNT, active, _no_sign_in())
    cause = tr("The account that is signed in is not the selected one.")
    if active:
        step = advice("Select it {at.SELECT_ACCOUNT}, or sign in to the selected one again.")
        return PlanStatus(PlanState.OTHER_SIGNED_IN, active, SiwcError(Code.SIGN_IN_REQUIRED, cause, step))
    step = advice("Select it {at.SELECT_ACCOUNT}.")
    return PlanStatus(PlanState.NOT_SELECTED, None, SiwcError(Code.SIGN_IN_REQUIRED, cause, step))


def chosen_status(
    stored: Accounts, account_id: str | None, key_problem: SiwcError | None = None
) -> PlanStatus:
    """For an account that no other may stand in for, such as a session's. None is the active one."""
    if account_id is None:
        return plan_status(stored, key_problem)
    if (account := stored.find(account_id)) is None:
        return PlanStatus(PlanState.REMOVED, None, SiwcError(Code.SESSION_ACCOUNT_REMOVED))
    status = account_status(account, key_problem)
    if not status.problem or status.is_signed_in or stored.accounts == (stored.active,):
        return status
    # A plain sign-in would go to the active account.
    if status.state is PlanState.PLAN_OFF:
        step = advice("Enable plan use for it {at.ENABLE_PLAN_OF}.")
    else:
        step = advice("Sign in again to that account {at.SIGN_IN_AGAIN}.")
    if status.state is PlanState.SIGNED_OUT:
        cause = tr("The account is signed out, and nothing is sent to another.")
        return PlanStatus(
            PlanState.SESSION_SIGNED_OUT, account, SiwcError(Code.SIGN_IN_REQUIRED, cause, step)
        )
    if status.state is PlanState.KEEPS_ENDING:
        step = sentences(
            tr("Log out of all sessions in ChatGPT's security settings, which can stop this."), step
        )
    return status._replace(problem=status.problem.replace(next_step=step))


def usable(stored: Accounts, account_id: str | None = None) -> Account:
    """This account, or else the active one, if a request may be sent on it. Otherwise raise why not."""
    status = chosen_status(stored, account_id)
    if status.problem and not status.can_send:
        raise status.problem
    assert status.account
    return status.account


def _no_sign_in() -> SiwcError:
    return SiwcError(
        Code.SIGN_IN_REQUIRED, tr("No ChatGPT account is signed in."), advice(Code.SIGNED_OUT.next_step)
    )
