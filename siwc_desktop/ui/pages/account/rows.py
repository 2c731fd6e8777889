"""One account, with its state and what can be done about it."""

from collections.abc import Iterator
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.status import PlanStatus, Remedy
from siwc_desktop.core.accounts.store import Account, Accounts, RevocationState, Status
from siwc_desktop.ui.kit.buttons import Button, Handler, MenuButton
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.indicators import Pill
from siwc_desktop.ui.kit.labels import set_tooltip
from siwc_desktop.ui.kit.painting import draw_text, fill_rounded, painting
from siwc_desktop.ui.kit.theme import colors, font
from siwc_desktop.ui.pages.base import TONES


class AccountActions(Protocol):
    def sign_in(self, account_id: str | None = None, *, enable_plan: bool = False) -> None: ...
    def select(self, account: Account) -> None: ...
    def move_sessions(self, account: Account) -> None: ...
    def check(self, account: Account) -> None: ...
    def rename(self, account: Account) -> None: ...
    def sign_out(self, account: Account) -> None: ...
    def remove(self, account: Account) -> None: ...


class _Avatar(QWidget):
    def __init__(self, label: str, active: bool) -> None:
        super().__init__()
        self._initial, self._active = label[:1].upper(), active
        self.setFont(font(1.1, bold=True))
        self.setFixedSize(36, 36)

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme = colors()
        fill, ink = (scheme.accent, scheme.on_accent) if self._active else (scheme.control, scheme.muted)
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), 18, fill)
            draw_text(painter, self.rect(), self._initial, ink, Qt.AlignmentFlag.AlignHCenter)


def account_row(account: Account, status: PlanStatus, stored: Accounts, actions: AccountActions) -> Row:
    active = account.id == stored.active_id
    revocation = stored.revocation(account.id)
    revoking = revocation is not None and revocation.state is RevocationState.REVOKING

    def entries() -> Iterator[tuple[str, Handler] | None]:
        if not active:
            yield tr("Use for new sessions"), lambda: actions.select(account)
        if status.is_signed_in:
            yield tr("Move all sessions here…"), lambda: actions.move_sessions(account)
        if status.can_send:
            yield tr("Check now"), lambda: actions.check(account)
        if status.is_signed_in or not active:
            yield None
        yield tr("Rename…"), lambda: actions.rename(account)
        yield tr("Sign in again"), lambda: actions.sign_in(account.id)
        yield None
        if account.status is not Status.SIGNED_OUT:
            yield tr("Sign out…"), lambda: actions.sign_out(account)
        yield tr("Remove…"), lambda: actions.remove(account)

    controls: list[QWidget] = [Pill(tr("Signing out") if revoking else status.name, TONES[status.severity])]
    if status.limited_at:
        controls.insert(0, Button(tr("Check now"), lambda: actions.check(account)))
    elif not active and not revoking:  # The active account's next step is on the card above the list.
        controls.insert(0, _next_step(account, status, actions))
    controls.append(MenuButton(tr("More for {account}", account=account.label), entries))
    facts = (
        tr("Active account") if active else None,
        None if account.email == account.label else account.email,
    )
    row = Row(
        account.label, " · ".join(filter(None, facts)), *controls, leading=_Avatar(account.label, active)
    )
    row.setAccessibleName(account.label)
    return row


def _next_step(account: Account, status: PlanStatus, actions: AccountActions) -> Button:
    if status.is_signed_in:
        use = Button(tr("Use"), lambda: actions.select(account))
        set_tooltip(use, tr("Use for new sessions"))
        return use
    if status.remedy is Remedy.ENABLE_PLAN:
        return Button(tr(status.remedy.value), lambda: actions.sign_in(account.id, enable_plan=True))
    return Button(tr("Sign in again"), lambda: actions.sign_in(account.id))
