"""The buttons and questions that several parts of the view share."""

from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.accounts.prompts import Question
from siwc_desktop.core.accounts.store import Account
from siwc_desktop.dsh.bridge.card.shapes import Action, Button, Check, Row, SignIn, Spot


def manage_usage(*, primary: bool = False) -> Button:
    return Button(tr("Manage usage"), href=USAGE_URL, primary=primary)


def sign_in(label: str, action: SignIn, *, primary: bool = False) -> Button:
    return Button(label, action, primary=primary, opens_tab=True)


def add_account(spot: Spot) -> Button:
    return sign_in(tr("Add account"), SignIn(new=True, spot=spot))


def check_now(account: Account) -> Button:
    return Button(tr("Check now"), Check(account.id))


def question(asked: Question, then: Action) -> Row:
    agree = Button(asked.yes, then, primary=True, opens_tab=isinstance(then, SignIn))
    return Row("question", asked.title, asked.text, (Button(tr("Cancel")), agree))
