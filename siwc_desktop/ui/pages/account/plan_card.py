"""The top of the page: the state of the plan, a sign-in under way, and notices about sign-outs."""

from functools import partial

from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.accounts.prompts import SignInStage
from siwc_desktop.core.accounts.status import PlanState, PlanStatus, Remedy, Severity
from siwc_desktop.core.accounts.store import Account, Revocation, RevocationState
from siwc_desktop.core.home import CHATGPT_URL
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import Notice, StateView
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.labels import Label, Style, ago
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.account.rows import AccountActions
from siwc_desktop.ui.pages.base import TONES, Page
from siwc_desktop.ui.pages.dsh_connection import Connection

_ICONS = {Severity.SUCCESS: "check", Severity.NEUTRAL: "account"}


def first_view(plan: PlanStatus, actions: AccountActions, *extra: Button) -> StateView:
    """Before there is any account."""
    view, start = StateView(), Button(tr(Remedy.SIGN_IN.value), actions.sign_in, Kind.SIGN_IN)
    view.show_empty("app", plan.title, plan.text, start, *extra, tone=None)
    return view


def plan_row(page: Page, plan: PlanStatus, actions: AccountActions, connection: Connection) -> Row:
    account_id, text = plan.account.id if plan.account else None, plan.text
    match plan.remedy:
        case Remedy.SIGN_IN:
            buttons = [Button(tr(plan.remedy.value), lambda: actions.sign_in(account_id), Kind.SIGN_IN)]
        case Remedy.ENABLE_PLAN:
            enable = partial(actions.sign_in, account_id, enable_plan=True)
            buttons = [Button(tr(plan.remedy.value), enable, Kind.PRIMARY)]
        case Remedy.CHECK_AGAIN:
            buttons = [Button(tr(plan.remedy.value), page.reload, Kind.PRIMARY)]
        case _:
            buttons = [page.manage_usage_button()] if plan.can_send else []
    if plan.state is PlanState.NOT_SELECTED:
        text = tr("Choose one below.")
    elif plan.state is PlanState.NOT_CONNECTED and not connection.known:
        text = tr("Checking DSH…")
    elif plan.state is PlanState.READY and connection.needs_choice:
        text = tr("In DSH, choose a model under “ChatGPT plan”. This window need not stay open.")
    elif plan.state is PlanState.READY:
        text = sentences(text, tr("This window need not stay open."))
    icon = Icon(_ICONS.get(plan.severity, "warning"), TONES[plan.severity], 36, disc=True)
    row = Row(plan.title, text, *buttons, leading=icon, style=Style.STRONG)
    row.below.setContentsMargins(16, 16, 16, 16)
    if plan.reference:
        code = Label(plan.reference, Style.CAPTION)
        code.setContentsMargins(48, 0, 0, 0)
        row.below.addWidget(code)
    return row


def update_notice(page: Page) -> Notice:
    update = Button(
        tr("Update all profiles"),
        lambda: page.go("harness", lambda harness: harness.update_working_profiles()),
    )
    return Notice(
        Tone.INFO, tr("The plugin in DSH has an update"), tr("The installed one still works."), update
    )


def sign_in_view(stage: SignInStage, *actions: Button) -> StateView:
    view = StateView()
    view.show_loading(*stage.words, *actions)
    return view


def revocation_notice(page: Page, revocation: Revocation, account: Account | None) -> Notice:
    def dismiss() -> None:
        page.run(page.provider.dismiss_revocation(revocation.account_id))

    detail = f"{revocation.label} · {ago(page.provider.clock() - revocation.at)}"
    match revocation.state:
        case RevocationState.REVOKING:
            text = tr("ChatGPT is being asked to revoke this sign-in. If you quit, that resumes next time.")
            return Notice(Tone.INFO, tr("Revoking access…"), text, detail=detail)
        case RevocationState.CONFIRMED:
            text = tr("ChatGPT revoked this sign-in, and its tokens are deleted from this computer.")
            return Notice(Tone.SUCCESS, tr("Revocation confirmed"), text, detail=detail, on_dismiss=dismiss)
        case RevocationState.UNCONFIRMED:
            text = tr(
                "The tokens are deleted here, but may still be valid. To be sure, disconnect SIWC Desktop in "
                "ChatGPT: Settings > Security and login > Sign in with ChatGPT."
            )
            title = tr("Revocation not confirmed")
            if account and account.tokens:
                title = tr("An earlier sign-in may still be valid")
                text = tr(
                    "Its revocation was not confirmed. To be sure, disconnect SIWC Desktop in ChatGPT "
                    "(Settings > Security and login > Sign in with ChatGPT), then sign in here again."
                )
            settings = Button(tr("Open ChatGPT"), lambda: page.open_url(CHATGPT_URL), icon="external")
            return Notice(Tone.WARNING, title, text, settings, detail=detail, on_dismiss=dismiss)
