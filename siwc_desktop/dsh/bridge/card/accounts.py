"""The card's list of accounts. No I/O."""

from msgspec.structs import replace

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.status import Remedy
from siwc_desktop.core.accounts.store import Account
from siwc_desktop.dsh.bridge.card.buttons import add_account, check_now, sign_in
from siwc_desktop.dsh.bridge.card.facts import Facts
from siwc_desktop.dsh.bridge.card.shapes import Button, Move, Row, Section, Select, SignIn


def accounts_section(facts: Facts) -> Section:
    progress = facts.progress_at("accounts")
    rows = [replace(progress, id="sign-in")] if progress else []
    rows += (_row(facts, account) for account in facts.stored.accounts)
    return Section(tr("Accounts"), tuple(rows), () if facts.is_signing_in else (add_account("accounts"),))


def _row(facts: Facts, account: Account) -> Row:
    stored, root, status = facts.stored, facts.session.root, facts.status_of(account)
    is_active, is_own = account.id == stored.active_id, account == facts.plan.account
    buttons = []
    if status.is_signed_in and not is_active:
        buttons.append(Button(tr("Use for new sessions"), Select(account.id)))
    if root and account in facts.others:
        buttons.append(Button(tr("Move session…"), Move(root.id, account.id)))
    if status.can_send:
        buttons.append(check_now(account))
    # If the session's account needs a sign-in, its button is in the status.
    if not facts.is_signing_in and is_own == status.is_signed_in:
        enable = status.remedy is Remedy.ENABLE_PLAN
        label = tr(Remedy.ENABLE_PLAN.value) if enable else tr("Sign in again")
        buttons.append(sign_in(label, SignIn(account.id, enable_plan=enable, spot="accounts")))
    notes = (
        facts.has_several and root and is_own and tr("This session's account"),
        facts.has_several and is_active and tr("For new sessions"),
        account.email != account.label and account.email,
    )
    text = " · ".join(note for note in notes if note)
    warning = (account is stored.accounts[-1] and stored.duplicate_warning(account)) or ""
    return Row(
        account.id, account.label, text, tuple(buttons), status.severity, badge=status.name, detail=warning
    )
