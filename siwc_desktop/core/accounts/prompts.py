"""What the window and DSH's card both say and offer around a sign-in. No I/O."""

from enum import Enum
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED, Accounts, Status


class SignInStage(Enum):
    #: Opening the secret store.
    PREPARING = N_("Getting ready…"), N_("If your keyring asks to be unlocked, unlock it.")
    #: Reading discovery, and binding the callback.
    CONNECTING = N_("Contacting ChatGPT…"), N_("Waiting for its sign-in service to answer.")
    WAITING = (
        N_("Continue in your browser"),
        N_("Approve the request on ChatGPT's page. If no page opened, copy the link into a browser."),
    )
    #: Exchanging the code and checking the identity.
    VERIFYING = N_("Checking your sign-in…"), ""

    @property
    def words(self) -> tuple[str, str]:
        """A title and a text."""
        return tr(self.value[0]), tr(self.value[1])


class Question(NamedTuple):
    title: str
    text: str
    #: The button that agrees.
    yes: str


def file_question() -> Question:
    text = tr(
        "Only your user can open the file, but any program that you run, and any backup, could then "
        "read your tokens. Choose this when you have no keyring."
    )
    return Question(tr("Keep the key in a file?"), text, tr("Use a file"))


def plan_notice(*, connected: bool) -> Question:
    """OpenAI requires it once, after the first sign-in."""
    if connected:
        title = tr("You're using your ChatGPT plan")
        use = tr("Eligible requests from DeepSeek Harness now use your ChatGPT plan.")
    else:
        title = tr("Your ChatGPT plan is ready to use")
        use = tr("While DeepSeek Harness is connected, its eligible requests use your ChatGPT plan.")
    review = tr("You can review and limit that usage in ChatGPT's settings.")
    return Question(title, f"{use}\n{review}", tr("Got it"))


class Recovery(NamedTuple):
    """The ways on from a sign-in that failed."""

    #: Whether the next try adds an account. If it can, it uses a registration that was issued meanwhile.
    retry_as_new: bool
    offers_file: bool
    offers_new_registration: bool


def recovery(error: SiwcError, stored: Accounts, account_id: str | None, *, new: bool) -> Recovery:
    pending = account_id is None and stored.pending_client_id is not None
    # A sign-in that names no account goes to the active one, if that one needs it.
    resumes = pending and (stored.active is None or stored.active.status is Status.SIGNED_IN)
    return Recovery(
        new and not resumes,
        file_would_help(error, stored),
        resumes or "{at.ADD_ACCOUNT}" in error.code.next_step,
    )


def file_would_help(error: SiwcError, stored: Accounts) -> bool:
    """A new key in a file cannot open the tokens that are saved already."""
    return error.code is Code.KEYRING_UNAVAILABLE and FILE_STORE_OFFERED and not stored.has_tokens
