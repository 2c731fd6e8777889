"""Turns the accounts and a sign-in's progress into what DSH's pages draw. No I/O."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop import APP_NAME
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.accounts.prompts import Question, SignInStage, plan_notice, recovery
from siwc_desktop.core.accounts.status import PlanStatus, Remedy, Severity
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.dsh.bridge.card.shapes import (
    AcknowledgePlan,
    Action,
    AskAboutFile,
    Button,
    CancelSignIn,
    DismissLimit,
    Field,
    OpenStore,
    OpenWindow,
    Paste,
    Row,
    Section,
    Select,
    SignIn,
    View,
)


class Underway(NamedTuple):
    stage: SignInStage
    link: str | None = None


class Failed(NamedTuple):
    action: SignIn
    error: SiwcError


Progress = Underway | Failed | None


def draw(
    plan: PlanStatus,
    stored: Accounts,
    status_of: Callable[[Account], PlanStatus],
    progress: Progress,
    tokens_today: int | None,
) -> View:
    status = _progress(progress, stored) if progress else _status(plan)
    label = Row("label", plan.label, buttons=(_manage_usage(),) if plan.can_send else (), tone=plan.severity)
    sections = [Section("", (status,))]
    if stored.accounts:
        sections.append(_accounts(stored, status_of, idle=not isinstance(progress, Underway)))
    sections.append(Section("", (_usage(tokens_today), _window()) if stored.accounts else (_window(),)))
    return View(
        tr("ChatGPT plan"),
        tr("The ChatGPT account whose plan DSH uses."),
        tr("Close"),
        label,
        tuple(sections),
        notice=status if progress or plan.problem else None,
        dialog=_plan_notice() if plan.can_send and stored.plan_notice_due else None,
    )


def question(asked: Question, then: Action) -> Row:
    agree = Button(asked.yes, then, primary=True, opens_tab=isinstance(then, SignIn))
    return Row("question", asked.title, asked.text, (Button(tr("Cancel")), agree))


def _status(plan: PlanStatus) -> Row:
    account, buttons = plan.account, []
    match plan.remedy:
        case Remedy.MANAGE_USAGE if account:
            buttons = [Button(tr("Dismiss"), DismissLimit(account.id)), _manage_usage(primary=True)]
        case Remedy.CHECK_AGAIN:
            buttons = [Button(tr(plan.remedy.value), OpenStore(), primary=True)]
        case Remedy.SIGN_IN | Remedy.ENABLE_PLAN:
            action = SignIn(account.id if account else None, enable_plan=plan.remedy is Remedy.ENABLE_PLAN)
            buttons = [_sign_in(tr(plan.remedy.value), action, primary=True)]
    detail = " · ".join(filter(None, (account.label if account else "", plan.reference)))
    return Row(
        "status", plan.title, plan.text, tuple(buttons), plan.severity, detail=detail, at=plan.limited_at
    )


def _progress(progress: Underway | Failed, stored: Accounts) -> Row:
    if isinstance(progress, Failed):
        return _failure(progress.action, progress.error, stored)
    cancel = Button(tr("Cancel"), CancelSignIn())
    if progress.link is None:
        # The browser's stage begins a moment before its link is known.
        stage = SignInStage.PREPARING if progress.stage is SignInStage.WAITING else progress.stage
        return Row("status", *stage.words, (cancel,), "busy")
    copy = Button(tr("Copy link"), copy=progress.link, done=tr("Copied"))
    paste = Field(
        tr("Browser on another computer?"),
        tr("It ends on a page that cannot be reached. Paste that page's address here."),
        Button(tr("Finish sign-in"), Paste()),
    )
    return Row(
        "status",
        *progress.stage.words,
        (Button(tr("Open the page"), href=progress.link), copy, cancel),
        "busy",
        field=paste,
    )


def _failure(action: SignIn, error: SiwcError, stored: Accounts) -> Row:
    ways = recovery(error, stored, action.account_id, new=action.new)
    again = replace(action, new=ways.retry_as_new)
    buttons = [Button(tr("Dismiss"), CancelSignIn())]
    if ways.offers_file:
        buttons.append(Button(tr("Use a file…"), AskAboutFile(again)))
    if ways.offers_new_registration:
        buttons.append(_sign_in(tr("Create a new registration"), SignIn(new=True)))
    buttons.append(_sign_in(tr("Try again"), again, primary=True))
    title = tr("Sign-in did not finish")
    return Row(
        "status", title, error.in_full, tuple(buttons), Severity.ERROR, detail=" · ".join(error.references)
    )


def _accounts(stored: Accounts, status_of: Callable[[Account], PlanStatus], *, idle: bool) -> Section:
    rows = []
    for account in stored.accounts:
        active, status = account.id == stored.active_id, status_of(account)
        buttons: tuple[Button, ...] = ()
        if not active and status.is_signed_in:
            buttons = (Button(tr("Use"), Select(account.id)),)
        # If the active account needs a sign-in, its button is in the status.
        elif idle and (not active or status.is_signed_in):
            enable = status.remedy is Remedy.ENABLE_PLAN
            label = tr(Remedy.ENABLE_PLAN.value) if enable else tr("Sign in again")
            buttons = (_sign_in(label, SignIn(account.id, enable_plan=enable)),)
        facts = (active and tr("Active account"), account.email != account.label and account.email)
        text = " · ".join(fact for fact in facts if fact)
        warning = (account is stored.accounts[-1] and stored.duplicate_warning(account)) or ""
        rows.append(
            Row(account.id, account.label, text, buttons, status.severity, badge=status.name, detail=warning)
        )
    add = (_sign_in(tr("Add account"), SignIn(new=True)),) if idle else ()
    return Section(tr("Accounts"), tuple(rows), add)


def _usage(tokens: int | None) -> Row:
    if tokens is None:
        return Row("usage", tr("Usage"), tr("SIWC Desktop has no count for today."), (_manage_usage(),))
    title = trn("{count} token today", "{count} tokens today", tokens)
    text = tr("Counted on this computer. Your limits are in ChatGPT's settings.")
    return Row("usage", title, text, (_manage_usage(),))


def _window() -> Row:
    text = tr("Models, timeouts, the network and signing out.")
    return Row("window", APP_NAME, text, (Button(tr("Open SIWC Desktop"), OpenWindow()),))


def _plan_notice() -> Row:
    notice = plan_notice(connected=True)
    got_it = Button(notice.yes, AcknowledgePlan(), primary=True)
    return Row("plan", notice.title, notice.text, (_manage_usage(), got_it))


def _manage_usage(*, primary: bool = False) -> Button:
    return Button(tr("Manage usage"), href=USAGE_URL, primary=primary)


def _sign_in(label: str, action: SignIn, *, primary: bool = False) -> Button:
    return Button(label, action, primary=primary, opens_tab=True)
