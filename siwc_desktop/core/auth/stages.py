"""The stages of a sign-in, in order. Any of them can end in an error or be cancelled."""

from enum import Enum, auto


class SignInStage(Enum):
    #: Opening the secret store, reading discovery, binding the callback.
    PREPARING = auto()
    #: The user is in the browser.
    WAITING = auto()
    #: Exchanging the code and checking the identity.
    VERIFYING = auto()
