"""The top of the page: the state of the plan, a sign-in under way, and notices about sign-outs."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import (
    Account,
    Accounts,
    Revocation,
    RevocationState,
    SignInStage,
    Status,
)
from siwc_desktop.core.home import CHATGPT_URL
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import Notice, StateView
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.text import Style, ago
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.account.rows import AccountActions
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.dsh_connection import Connection


def plan_view(
    page: Page,
    stored: Accounts,
    actions: AccountActions,
    connection: Connection,
    *extra: Button,
    tokens_readable: bool,
) -> QWidget:
    """`extra` goes beside the sign-in button of the first launch."""
    active = stored.active
    if not stored.accounts:
        view = StateView()
        text = tr(
            "Bring your plan's models to DeepSeek Harness, with no API key. "
            "Requests count towards your plan, and this app charges nothing."
        )
        start = Button(tr("Continue with ChatGPT"), actions.sign_in, Kind.SIGN_IN)
        view.show_empty("app", tr("Use your ChatGPT plan"), text, start, *extra, tone=None)
        return view
    if active and active.status is Status.SIGNED_IN and not tokens_readable:
        text = tr("DSH's requests may fail until the problem above is solved.")
        return _row("lock", Tone.NEUTRAL, tr("Signed in with ChatGPT"), text)
    if active and active.limited:
        text = tr("DSH's requests may be refused until the limit resets or is raised.")
        return _row("account", Tone.NEUTRAL, tr("Signed in with ChatGPT"), text)
    if active and active.status is Status.SIGNED_IN and not connection.connected:
        text = (
            tr("Once DSH is connected, its eligible requests count towards this account's plan.")
            if connection.known
            else tr("Checking DSH…")
        )
        return _row("account", Tone.INFO, tr("Signed in with ChatGPT"), text, page.manage_usage_button())
    if active and active.status is Status.SIGNED_IN:
        text = tr(
            "Eligible requests from DSH count towards this account's plan. "
            "This app charges nothing, and its window need not stay open."
        )
        if connection.needs_choice:
            text = tr("In DSH, choose a model under “ChatGPT plan”. This window need not stay open.")
        return _row("check", Tone.SUCCESS, tr("Using ChatGPT plan"), text, page.manage_usage_button())
    if active is None:
        text = tr("No account is active. Choose one below, or add another.")
        return _row("account", Tone.NEUTRAL, tr("Use your ChatGPT plan"), text)
    if active.status is Status.PLAN_DISABLED:
        text = tr(
            "You are signed in, but have not allowed plan use, so nothing is sent. "
            "Allow it, or use another provider in DSH."
        )
        enable = Button(
            tr("Enable plan use"), lambda: actions.sign_in(active.id, enable_plan=True), Kind.PRIMARY
        )
        return _row("lock", Tone.WARNING, tr("Use your ChatGPT plan"), text, enable)
    again = Button(tr("Continue with ChatGPT"), lambda: actions.sign_in(active.id), Kind.SIGN_IN)
    if active.keeps_ending:
        text = tr(
            "Log out of all sessions in ChatGPT's security settings, which can stop this. "
            "Then sign in again here."
        )
        return _row("warning", Tone.WARNING, tr("ChatGPT keeps ending this account's sign-in."), text, again)
    text = tr("DSH cannot use the plan until the active account signs in again.")
    return _row("account", Tone.NEUTRAL, tr("Use your ChatGPT plan"), text, again)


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
    match stage:
        case SignInStage.PREPARING:
            view.show_loading(
                tr("Getting ready…"), tr("If your keyring asks to be unlocked, unlock it."), *actions
            )
        case SignInStage.WAITING:
            text = tr(
                "Approve the request on ChatGPT's page. If no page opened, copy the link into a browser."
            )
            view.show_loading(tr("Continue in your browser"), text, *actions)
        case SignInStage.VERIFYING:
            view.show_loading(tr("Checking your sign-in…"), "", *actions)
    return view


def _row(icon: str, tone: Tone, title: str, text: str, *controls: QWidget) -> Row:
    row = Row(title, text, *controls, leading=Icon(icon, tone, 36, disc=True), style=Style.STRONG)
    row.below.setContentsMargins(16, 16, 16, 16)
    return row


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
