"""A sign-in that was started in DSH's pages: where it stands, and its row. No I/O."""

from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.prompts import SignInStage, recovery
from siwc_desktop.core.accounts.status import Severity
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.dsh.bridge.card.buttons import sign_in
from siwc_desktop.dsh.bridge.card.shapes import AskAboutFile, Button, CancelSignIn, Field, Paste, Row, SignIn


class Progress(NamedTuple):
    action: SignIn
    #: The session that was open when it began.
    session_id: str | None
    state: SignInStage | SiwcError
    link: str | None = None

    @property
    def has_failed(self) -> bool:
        return isinstance(self.state, SiwcError)

    def row(self, stored: Accounts) -> Row:
        if isinstance(self.state, SiwcError):
            return _failure(self.action, self.state, stored)
        cancel = Button(tr("Cancel"), CancelSignIn())
        if self.link is None:
            return Row("status", *self.state.words, (cancel,), "busy")
        copy = Button(tr("Copy link"), copy=self.link, done=tr("Copied"))
        paste = Field(
            tr("Browser on another computer?"),
            tr("It ends on a page that cannot be reached. Paste that page's address here."),
            Button(tr("Finish sign-in"), Paste()),
        )
        buttons = (Button(tr("Open the page"), href=self.link), copy, cancel)
        return Row("status", *self.state.words, buttons, "busy", field=paste)


def _failure(action: SignIn, error: SiwcError, stored: Accounts) -> Row:
    ways = recovery(error, stored, action.account_id, new=action.new)
    again = replace(action, new=ways.retry_as_new, use_file=False)
    buttons = [Button(tr("Dismiss"), CancelSignIn())]
    if ways.offers_file:
        buttons.append(Button(tr("Use a file…"), AskAboutFile(again)))
    if ways.offers_new_registration:
        buttons.append(sign_in(tr("Create a new registration"), SignIn(new=True, spot=action.spot)))
    buttons.append(sign_in(tr("Try again"), again, primary=True))
    title = tr("Sign-in did not finish")
    return Row(
        "status", title, error.in_full, tuple(buttons), Severity.ERROR, detail=" · ".join(error.references)
    )
