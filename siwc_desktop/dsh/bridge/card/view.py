"""Turns the accounts and a sign-in's progress into what DSH's pages draw. No I/O."""

from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop import APP_NAME
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED, Account, Accounts, SignInStage, Status
from siwc_desktop.core.home import USAGE_URL
from siwc_desktop.dsh.bridge.card.shapes import (
    AcknowledgePlan,
    AskAboutFile,
    Button,
    CancelSignIn,
    DismissLimit,
    Field,
    OpenWindow,
    Paste,
    Row,
    Section,
    Select,
    SignIn,
    Tone,
    View,
)

_TONES: dict[Status, Tone] = {Status.SIGNED_IN: "success", Status.SIGNED_OUT: "neutral"}


class Underway(NamedTuple):
    stage: SignInStage
    link: str | None = None


class Failed(NamedTuple):
    action: SignIn
    error: SiwcError


Progress = Underway | Failed | None


def draw(stored: Accounts, progress: Progress, tokens_today: int | None) -> View:
    active = stored.active
    usable = active is not None and active.status is Status.SIGNED_IN
    status = _progress(progress, stored) if progress else _status(stored)
    # DSH has a sign-in of its own, so "Signed out" would not say whose.
    label = Row("label", tr("Not signed in to ChatGPT"), tone="neutral")
    if active and usable:
        title = tr("Usage limit reached") if active.limited else tr("Using ChatGPT plan")
        label = Row("label", title, buttons=(_manage_usage(),), tone=_tone(active))
    elif active and active.status is not Status.SIGNED_OUT:
        label = Row("label", active.state_name, tone=_tone(active))
    sections = [Section("", (status,))]
    if stored.accounts:
        sections.append(_accounts(stored, idle=not isinstance(progress, Underway)))
    sections.append(Section("", (_usage(tokens_today), _window()) if stored.accounts else (_window(),)))
    return _view(
        label,
        *sections,
        notice=None if status.tone == "success" else status,
        dialog=_plan_notice() if usable and stored.plan_notice_due else None,
    )


def draw_unreadable(error: SiwcError) -> View:
    problem = Row("status", error.message, error.next_step, tone="error", detail=error.code)
    label = Row("label", tr("Plan not available"), tone="error")
    return _view(label, Section("", (problem,)), Section("", (_window(),)), notice=problem)


def switch_question(account: Account) -> Row:
    return Row(
        "question",
        tr("Switch to {account} now?", account=account.label),
        tr("Replies are running. DSH sends them again on this account."),
        (Button(tr("Cancel")), Button(tr("Switch"), Select(account.id, confirmed=True), primary=True)),
    )


def file_question(then: SignIn) -> Row:
    text = tr(
        "Only your user can open the file, but any program that you run, and any backup, could then "
        "read your tokens. Choose this when you have no keyring."
    )
    agree = _sign_in(tr("Use a file"), replace(then, use_file=True), primary=True)
    return Row("question", tr("Keep the key in a file?"), text, (Button(tr("Cancel")), agree))


def _view(label: Row, *sections: Section, notice: Row | None, dialog: Row | None = None) -> View:
    intro = tr("The ChatGPT account whose plan DSH uses.")
    return View(tr("ChatGPT plan"), intro, tr("Close"), label, sections, notice, dialog)


def _status(stored: Accounts) -> Row:
    active = stored.active
    if active and active.status is Status.SIGNED_IN:
        if active.limited:
            return _limit(active)
        text = tr("Requests to models under “ChatGPT plan” count towards this account's plan.")
        return Row("status", tr("Using ChatGPT plan"), text, tone="success", detail=active.label)
    title, label = tr("Use your ChatGPT plan"), tr("Continue with ChatGPT")
    action = SignIn(active.id) if active else SignIn()
    if active is None and any(each.status is Status.SIGNED_IN for each in stored.accounts):
        text = tr("No account is active. Choose one in Settings, under ChatGPT.")
        return Row("status", title, text, tone="neutral")
    if active is None or active.status is Status.SIGNED_OUT:
        text = tr("You need no API key. Requests count towards your plan, and SIWC Desktop charges nothing.")
    elif active.status is Status.PLAN_DISABLED:
        label, action = tr("Enable plan use"), SignIn(active.id, enable_plan=True)
        text = tr(
            "You are signed in, but have not allowed plan use, so nothing is sent. "
            "Allow it, or use another provider in DSH."
        )
    elif active.keeps_ending:
        title = tr("ChatGPT keeps ending this account's sign-in.")
        text = tr(
            "Log out of all sessions in ChatGPT's security settings, which can stop this. "
            "Then sign in again here."
        )
    else:
        title = tr("Your ChatGPT sign-in has ended")
        text = tr("Your conversation is kept. Sign in again, then send a message to go on.")
    tone, detail = (_tone(active), active.label) if active else ("neutral", "")
    return Row("status", title, text, (_sign_in(label, action, primary=True),), tone, detail=detail)


def _limit(account: Account) -> Row:
    return Row(
        "status",
        tr("Usage limit reached"),
        tr(
            "ChatGPT refused a request. The limit may be your plan's, or the one that you set for this app. "
            "When it resets, send your message again."
        ),
        (Button(tr("Dismiss"), DismissLimit(account.id)), _manage_usage(primary=True)),
        "warning",
        detail=account.label,
        at=account.limit_reached_at,
    )


def _progress(progress: Underway | Failed, stored: Accounts) -> Row:
    if isinstance(progress, Failed):
        return _failure(progress.action, progress.error, stored)
    cancel = Button(tr("Cancel"), CancelSignIn())
    if progress.stage is SignInStage.VERIFYING:
        return Row("status", tr("Checking your sign-in…"), "", (cancel,), "busy")
    if progress.link is None:
        text = tr("If your keyring asks to be unlocked, unlock it.")
        return Row("status", tr("Getting ready…"), text, (cancel,), "busy")
    copy = Button(tr("Copy link"), copy=progress.link, done=tr("Copied"))
    paste = Field(
        tr("Browser on another computer?"),
        tr("It ends on a page that cannot be reached. Paste that page's address here."),
        Button(tr("Finish sign-in"), Paste()),
    )
    return Row(
        "status",
        tr("Continue in your browser"),
        tr("Approve the request on ChatGPT's page."),
        (Button(tr("Open the page"), href=progress.link), copy, cancel),
        "busy",
        field=paste,
    )


def _failure(action: SignIn, error: SiwcError, stored: Accounts) -> Row:
    pending = action.account_id is None and stored.pending_client_id is not None
    again = replace(action, new=action.new and not pending)
    buttons = [Button(tr("Dismiss"), CancelSignIn())]
    if error.code is Code.KEYRING_UNAVAILABLE and FILE_STORE_OFFERED:
        buttons.append(Button(tr("Use a file…"), AskAboutFile(again)))
    if pending or error.code is Code.REGISTRATION_REJECTED:
        buttons.append(_sign_in(tr("Create a new registration"), SignIn(new=True)))
    buttons.append(_sign_in(tr("Try again"), again, primary=True))
    title = tr("Sign-in did not finish")
    return Row("status", title, error.in_full, tuple(buttons), "error", detail=" · ".join(error.references))


def _accounts(stored: Accounts, *, idle: bool) -> Section:
    rows = []
    for account in stored.accounts:
        active = account.id == stored.active_id
        buttons: tuple[Button, ...] = ()
        if not active and account.status is Status.SIGNED_IN:
            buttons = (Button(tr("Use"), Select(account.id)),)
        # The active account's next step is in the status, unless it only looks signed in, as with a lost key.
        elif idle and (not active or account.status is Status.SIGNED_IN):
            enable = account.status is Status.PLAN_DISABLED
            label = tr("Enable plan use") if enable else tr("Sign in again")
            buttons = (_sign_in(label, SignIn(account.id, enable_plan=enable)),)
        facts = (active and tr("Active account"), account.email != account.label and account.email)
        state, tone = account.state_name, _tone(account)
        text = " · ".join(fact for fact in facts if fact)
        warning = (account is stored.accounts[-1] and stored.duplicate_warning(account)) or ""
        rows.append(Row(account.id, account.label, text, buttons, tone, badge=state, detail=warning))
    add = (_sign_in(tr("Add account"), SignIn(new=True)),) if idle else ()
    return Section(tr("Accounts"), tuple(rows), add)


def _tone(account: Account) -> Tone:
    return "warning" if account.limited else _TONES.get(account.status, "warning")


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
    use = tr("Eligible requests from DeepSeek Harness now use your ChatGPT plan.")
    text = use + "\n" + tr("You can review and limit that usage in ChatGPT's settings.")
    got_it = Button(tr("Got it"), AcknowledgePlan(), primary=True)
    return Row("plan", tr("You're using your ChatGPT plan"), text, (_manage_usage(), got_it))


def _manage_usage(*, primary: bool = False) -> Button:
    return Button(tr("Manage usage"), href=USAGE_URL, primary=primary)


def _sign_in(label: str, action: SignIn, *, primary: bool = False) -> Button:
    return Button(label, action, primary=primary, opens_tab=True)
