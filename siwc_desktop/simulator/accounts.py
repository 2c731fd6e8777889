"""The people who can sign in to the simulator, and what they have granted."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class Account:
    """One user in one workspace. Subject and e-mail repeat across workspaces."""

    key: str
    email: str
    subject: str
    workspace: str
    plan: str


ACCOUNTS = {
    account.key: account
    for account in (
        Account("plus", "personal@example.com", "user-personal", "Personal", "Plus"),
        Account("pro", "work@example.com", "user-work", "Personal", "Pro"),
        Account("workspace", "personal@example.com", "user-personal", "Side projects", "Plus"),
        Account("free", "free@example.com", "user-free", "Personal", "Free"),
        Account("managed", "staff@example.com", "user-staff", "Example Ltd", "Enterprise"),
    )
}


@dataclass
class Registration:
    """An issued client ID: one entry in the user's ChatGPT settings."""

    client_id: str
    account: Account
    host_id: str
    name: str
    plan_allowed: bool


class GrantState(Enum):
    LIVE = auto()
    #: Refreshing is refused, but the current access token lasts until it expires.
    INVALIDATED = auto()
    REVOKED = auto()


@dataclass
class Grant:
    """One sign-in, and the only refresh token that is still good for it."""

    registration: Registration
    scopes: frozenset[str]
    refresh_token: str = ""
    state: GrantState = GrantState.LIVE
