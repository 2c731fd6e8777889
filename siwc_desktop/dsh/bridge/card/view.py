"""Turns the accounts and a sign-in's progress into what DSH's pages draw. No I/O."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop import APP_NAME
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.status import PlanState, PlanStatus, Remedy
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.dsh.bridge.card.buttons import manage_usage, sign_in
from siwc_desktop.dsh.bridge.card.offer import model_offer, plan_dialog
from siwc_desktop.dsh.bridge.card.progress import Progress
from siwc_desktop.dsh.bridge.card.shapes import (
    Button,
    DismissLimit,
    OpenStore,
    OpenWindow,
    Row,
    Section,
    Select,
    Session,
    SignIn,
    Spot,
    View,
)


class Facts(NamedTuple):
    session: Session
    plan: PlanStatus
    stored: Accounts
    status_of: Callable[[Account], PlanStatus]
    models: Sequence[Model] = ()
    progress: Progress | None = None
    #: A sign-in in this session has just made the plan usable.
    is_fresh: bool = False
    tokens_today: int | None = None


def draw(facts: Facts) -> View:
    plan, stored, progress = facts.plan, facts.stored, facts.progress
    idle = progress is None or progress.has_failed
    label = Row("label", plan.label, buttons=(manage_usage(),) if plan.can_send else (), tone=plan.severity)
    sections = [Section("", (_progress(facts, "status") or _status(facts, "status"),))]
    if stored.accounts:
        sections.append(_accounts(facts, idle=idle))
    sections.append(Section("", (_usage(facts.tokens_today), _window()) if stored.accounts else (_window(),)))
    explains = idle and plan.can_send and (stored.plan_notice_due or facts.is_fresh)
    return View(
        tr("ChatGPT plan"),
        tr("The ChatGPT account whose plan DSH uses."),
        tr("Close"),
        tr("Waiting for ChatGPT's sign-in page…"),
        tr("DSH does not answer. Check that it is running, then try again."),
        label,
        tuple(sections),
        notice=_progress(facts, "notice") or (_status(facts, "notice") if plan.problem else None),
        dialog=plan_dialog(on_plan=facts.session.on_plan, models=facts.models) if explains else None,
    )


def _progress(facts: Facts, spot: Spot) -> Row | None:
    progress = facts.progress
    if progress is None:
        return None
    is_here = progress.action.spot == spot and (spot != "notice" or progress.session_id == facts.session.id)
    # Only one sign-in can run, so the card always has a way to finish or cancel it.
    stands_in = spot == "status" and progress.action.spot == "notice" and not progress.has_failed
    return progress.row(facts.stored) if is_here or stands_in else None


def _status(facts: Facts, spot: Spot) -> Row:
    plan, account, buttons = facts.plan, facts.plan.account, []
    detail = " · ".join(filter(None, (account.label if account else "", plan.reference)))
    if plan.state is PlanState.READY and not facts.session.on_plan:
        unused = plan._replace(state=PlanState.NOT_CONNECTED)
        return replace(model_offer("status", unused.title, facts.models), tone=unused.severity, detail=detail)
    match plan.remedy:
        case Remedy.MANAGE_USAGE if account:
            buttons = [Button(tr("Dismiss"), DismissLimit(account.id)), manage_usage(primary=True)]
        case Remedy.CHECK_AGAIN:
            buttons = [Button(tr(plan.remedy.value), OpenStore(), primary=True)]
        case Remedy.SIGN_IN | Remedy.ENABLE_PLAN:
            enable = plan.remedy is Remedy.ENABLE_PLAN
            action = SignIn(account.id if account else None, enable_plan=enable, spot=spot)
            buttons = [sign_in(tr(plan.remedy.value), action, primary=True)]
    return Row(
        "status", plan.title, plan.text, tuple(buttons), plan.severity, detail=detail, at=plan.limited_at
    )


def _accounts(facts: Facts, *, idle: bool) -> Section:
    stored, progress = facts.stored, _progress(facts, "accounts")
    rows = [replace(progress, id="sign-in")] if progress else []
    for account in stored.accounts:
        active, status = account.id == stored.active_id, facts.status_of(account)
        buttons: tuple[Button, ...] = ()
        if not active and status.is_signed_in:
            buttons = (Button(tr("Use"), Select(account.id)),)
        # If the active account needs a sign-in, its button is in the status.
        elif idle and (not active or status.is_signed_in):
            enable = status.remedy is Remedy.ENABLE_PLAN
            label = tr(Remedy.ENABLE_PLAN.value) if enable else tr("Sign in again")
            buttons = (sign_in(label, SignIn(account.id, enable_plan=enable, spot="accounts")),)
        notes = (active and tr("Active account"), account.email != account.label and account.email)
        text = " · ".join(note for note in notes if note)
        warning = (account is stored.accounts[-1] and stored.duplicate_warning(account)) or ""
        rows.append(
            Row(account.id, account.label, text, buttons, status.severity, badge=status.name, detail=warning)
        )
    add = (sign_in(tr("Add account"), SignIn(new=True, spot="accounts")),) if idle else ()
    return Section(tr("Accounts"), tuple(rows), add)


def _usage(tokens: int | None) -> Row:
    if tokens is None:
        return Row("usage", tr("Usage"), tr("SIWC Desktop has no count for today."), (manage_usage(),))
    title = trn("{count} token today", "{count} tokens today", tokens)
    text = tr("Counted on this computer. Your limits are in ChatGPT's settings.")
    return Row("usage", title, text, (manage_usage(),))


def _window() -> Row:
    text = tr("Models, timeouts, the network and signing out.")
    return Row("window", APP_NAME, text, (Button(tr("Open SIWC Desktop"), OpenWindow()),))
