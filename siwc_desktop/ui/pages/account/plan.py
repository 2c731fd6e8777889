"""The card at the top of the page: the offer to use the plan, a sign-in under way, or the plan in use."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Accounts, SignInStage, Status
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import StateView
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.text import Style
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.account.rows import AccountActions
from siwc_desktop.ui.pages.base import Page


def plan_view(page: Page, stored: Accounts, actions: AccountActions, *extra: Button) -> QWidget:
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
    if active and active.status is Status.SIGNED_IN:
        text = tr("Eligible requests from DSH count towards this account's plan. This app charges nothing.")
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
    text = tr("DSH cannot use the plan until the active account signs in again.")
    return _row("account", Tone.NEUTRAL, tr("Use your ChatGPT plan"), text, again)


def sign_in_view(stage: SignInStage, *actions: Button) -> StateView:
    view = StateView()
    match stage:
        case SignInStage.PREPARING:
            view.show_loading(
                tr("Getting ready…"), tr("If your keyring asks to be unlocked, unlock it."), *actions
            )
        case SignInStage.WAITING:
            text = tr(
                "Approve the request on ChatGPT's page. "
                "If no page opened, copy the link into a browser on this computer."
            )
            view.show_loading(tr("Continue in your browser"), text, *actions)
        case SignInStage.VERIFYING:
            view.show_loading(tr("Checking your sign-in…"), "", *actions)
    return view


def _row(icon: str, tone: Tone, title: str, text: str, *controls: QWidget) -> Row:
    row = Row(title, text, *controls, leading=Icon(icon, tone, 36, disc=True), style=Style.STRONG)
    row.below.setContentsMargins(16, 16, 16, 16)
    return row
