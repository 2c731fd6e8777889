"""Turns the facts about a session's account into what DSH's pages draw. No I/O."""

from msgspec.structs import replace

from siwc_desktop import APP_NAME
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.status import PlanState, Remedy
from siwc_desktop.dsh.bridge.card.accounts import accounts_section
from siwc_desktop.dsh.bridge.card.buttons import add_account, check_now, manage_usage, sign_in
from siwc_desktop.dsh.bridge.card.facts import Facts
from siwc_desktop.dsh.bridge.card.offer import model_offer, plan_dialog
from siwc_desktop.dsh.bridge.card.paused import paused_row, unscheduled
from siwc_desktop.dsh.bridge.card.shapes import (
    Button,
    DismissLimit,
    Moment,
    Move,
    OpenStore,
    OpenWindow,
    Row,
    Section,
    Select,
    SignIn,
    Spot,
    View,
)


def draw(facts: Facts) -> View:
    plan, stored = facts.plan, facts.stored
    sections = [Section("", (facts.progress_at("status") or _status(facts, "status"),))]
    if stored.accounts:
        sections.append(accounts_section(facts))
    sections.append(Section("", (_usage(facts.tokens_today), _window()) if stored.accounts else (_window(),)))
    explains = plan.can_send and not facts.is_signing_in and (stored.plan_notice_due or facts.is_fresh)
    return View(
        tr("ChatGPT plan"),
        tr("Each session stays on the account where it began.")
        if facts.has_several
        else tr("The ChatGPT account whose plan DSH uses."),
        tr("Close"),
        tr("Waiting for ChatGPT's sign-in page…"),
        tr("DSH does not answer. Check that it is running, then try again."),
        _label(facts),
        tuple(sections),
        notice=facts.progress_at("notice") or (_notice(facts) if plan.problem else None),
        paused=paused_row(facts),
        dialog=plan_dialog(on_plan=facts.session.on_plan, models=facts.models) if explains else None,
    )


def _label(facts: Facts) -> Row:
    plan = facts.plan
    name = plan.account.label if plan.account and facts.has_several else ""
    if plan.state is PlanState.LIMITED:  # The notice, right above, says so and has the link.
        return Row("label", tr("ChatGPT plan"), name, tone=plan.severity)
    return Row("label", plan.label, name, (manage_usage(),) if plan.can_send else (), plan.severity)


def _status(facts: Facts, spot: Spot) -> Row:
    plan, account, buttons = facts.plan, facts.plan.account, []
    detail = " · ".join(filter(None, (account.label if account else "", plan.reference)))
    if plan.state is PlanState.READY and not facts.session.on_plan:
        unused = plan._replace(state=PlanState.NOT_CONNECTED)
        return replace(model_offer("status", unused.title, facts.models), tone=unused.severity, detail=detail)
    match plan.remedy:
        case Remedy.MANAGE_USAGE:
            buttons = [manage_usage(primary=True)]
        case Remedy.CHECK_AGAIN:
            buttons = [Button(tr(plan.remedy.value), OpenStore(), primary=True)]
        case Remedy.SIGN_IN | Remedy.ENABLE_PLAN:
            enable = plan.remedy is Remedy.ENABLE_PLAN
            action = SignIn(account.id if account else None, enable_plan=enable, spot=spot)
            buttons = [sign_in(tr(plan.remedy.value), action, primary=True)]
        case None if plan.state is PlanState.REMOVED and (spot == "notice" or not facts.stored.accounts):
            buttons = [add_account(spot)]
    known = (
        (tr("First refused: {time}"), plan.limited_at),
        (tr("ChatGPT said to try again: {time}"), plan.resets_at),
    )
    times = tuple(Moment(text, at) for text, at in known if at)
    return Row("status", plan.title, plan.text, tuple(buttons), plan.severity, detail=detail, times=times)


def _notice(facts: Facts) -> Row:
    """The status, with the ways on that the card has in its list of accounts."""
    plan, root, more = facts.plan, facts.session.root, []
    if plan.state is PlanState.LIMITED and plan.account:
        dismiss = DismissLimit(plan.account.id, unscheduled(facts.paused))
        more = [check_now(plan.account), Button(tr("Dismiss"), dismiss)]
    elif plan.state in (PlanState.NOT_SELECTED, PlanState.OTHER_SIGNED_IN):
        more = [Button(tr("Use {account}", account=each.label), Select(each.id)) for each in facts.others]
    elif root and not plan.is_signed_in:
        more = [
            Button(tr("Move to {account}…", account=each.label), Move(root.id, each.id))
            for each in facts.others
        ]
    status = _status(facts, "notice")
    return replace(status, buttons=(*status.buttons, *more))


def _usage(tokens: int | None) -> Row:
    if tokens is None:
        return Row("usage", tr("Usage"), tr("SIWC Desktop has no count for today."), (manage_usage(),))
    title = trn("{count} token today", "{count} tokens today", tokens)
    text = tr("Counted on this computer. Your limits are in ChatGPT's settings.")
    return Row("usage", title, text, (manage_usage(),))


def _window() -> Row:
    text = tr("Models, timeouts, the network and signing out.")
    return Row("window", APP_NAME, text, (Button(tr("Open SIWC Desktop"), OpenWindow()),))
