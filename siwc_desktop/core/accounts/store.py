"""What accounts.json holds. Tokens are sealed inside it, so that one rename commits any change whole."""

import sys
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, Self

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import listed, tr

#: Windows has no owner-only permissions for a key file.
FILE_STORE_OFFERED = sys.platform != "win32"

_MAX_LABEL_LENGTH = 80
# A sign-in "keeps ending" if the service ends it twice within this time.
_REPEAT_SECONDS = 30 * 86_400


def tidy_label(typed: str) -> str:
    return " ".join(typed.split())


class Status(StrEnum):
    SIGNED_IN = "signed-in"
    #: The identity is verified, but the grant does not allow use of the plan.
    PLAN_DISABLED = "plan-disabled"
    #: The service ended the grant.
    SIGN_IN_REQUIRED = "sign-in-required"
    SIGNED_OUT = "signed-out"


class RevocationState(StrEnum):
    REVOKING = "revoking"
    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"


class SecretStore(StrEnum):
    KEYRING = "keyring"
    FILE = "file"


# IDs become file names.
_Id = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{1,64}\Z")]


class _Record(msgspec.Struct, frozen=True, rename="camel"):
    pass


class KeyName(_Record, frozen=True):
    store: SecretStore
    id: _Id


class RefreshAttempt(_Record, frozen=True):
    """The latest refresh that has not succeeded, through which waiting processes share its outcome."""

    at: float
    #: None while the request is in flight, or if its process died.
    failure: str | None = None
    reply_lost: bool = False
    #: The failure came before the request left this machine. An earlier send's reply may still be lost.
    unsent: bool = False

    @property
    def outcome_unknown(self) -> bool:
        return self.failure is None or self.reply_lost


class Account(_Record, frozen=True):
    id: _Id
    client_id: str
    subject: str
    label: str
    status: Status
    email: str | None = None
    tokens: bytes | None = None
    refresh: RefreshAttempt | None = None
    #: When the service last refused a request over a usage limit; the next success clears it.
    limit_reached_at: float | None = None
    #: When that limit resets, if the service has said so.
    limit_resets_at: float | None = None
    #: When the service ended the grant: the last time, and the one before it if that was recent.
    ended_at: tuple[float, ...] = ()
    #: New sessions in these folders, or below them, use this account.
    folders: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [name for name in (self.id, self.label, self.email) if name]

    @property
    def keeps_ending(self) -> bool:
        return self.status is Status.SIGN_IN_REQUIRED and len(self.ended_at) > 1


class Revocation(_Record, frozen=True):
    """Kept apart from its account, so that an unconfirmed one is still shown after Remove."""

    account_id: str
    label: str
    state: RevocationState
    at: float


class Move(_Record, frozen=True):
    account_id: _Id
    at: float


class Accounts(_Record, frozen=True):
    version: int = 1
    host_id: str | None = None
    key: KeyName | None = None
    #: Identifies the folder that made the key. A copy of it shares the keyring entry, but does not own it.
    key_owner: str | None = None
    #: Version 0.1.0 saved no owner, so the owner is only the first folder that used the key since.
    key_owner_assumed: bool = False
    #: A client ID that was issued, but whose sign-in has not succeeded yet.
    pending_client_id: str | None = None
    #: The account for new sessions.
    active_id: str | None = None
    #: Rises with each sign-out and each move of a session, so that running streams look again.
    generation: int = 0
    #: The last time that the user moved every session.
    all_moved: Move | None = None
    plan_notice_seen: bool = False
    accounts: tuple[Account, ...] = ()
    revocations: tuple[Revocation, ...] = ()
    proxy_password: bytes | None = None

    @property
    def active(self) -> Account | None:
        return self.find(self.active_id)

    @property
    def has_tokens(self) -> bool:
        return any(each.tokens for each in self.accounts)

    @property
    def plan_notice_due(self) -> bool:
        return not self.plan_notice_seen and any(each.status is Status.SIGNED_IN for each in self.accounts)

    def secret_store(self, first_choice: str) -> SecretStore:
        """Where the key is. `first_choice` counts only until there is one."""
        return self.key.store if self.key else SecretStore(first_choice)

    def find(self, account_id: str | None) -> Account | None:
        return next((each for each in self.accounts if each.id == account_id), None)

    def get(self, account_id: str) -> Account:
        if account := self.find(account_id):
            return account
        raise SiwcError(Code.ACCOUNT_UNKNOWN, name=account_id)

    def named(self, name: str) -> Account:
        """The one account with this ID, or else with this label or e-mail, or else with this start of one."""
        typed = tidy_label(name)
        folded = typed.casefold()
        tests: tuple[Callable[[Account], bool], ...] = (
            lambda each: typed == each.id,
            lambda each: typed in each.names,
            lambda each: folded in map(str.casefold, each.names),
            lambda each: any(known.casefold().startswith(folded) for known in each.names),
        )
        for test in tests if typed else ():
            match list(filter(test, self.accounts)):
                case [account]:
                    return account
                case [_, *_] as several:
                    lines = "".join(f"\n  {each.id}  {each.label}" for each in several)
                    raise SiwcError(Code.ACCOUNT_AMBIGUOUS, name=typed, accounts=lines)
        raise SiwcError(Code.ACCOUNT_UNKNOWN, name=typed[:_MAX_LABEL_LENGTH])

    def duplicate_warning(self, account: Account) -> str | None:
        """The service names no workspace, so two sign-ins of one user may or may not be the same account."""
        others = [
            each.label
            for each in self.accounts
            if each.id != account.id and each.subject == account.subject and each.tokens
        ]
        if not (others and account.tokens):
            return None
        return tr(
            "{account} is the same ChatGPT user as {others}. Unless you chose another workspace, "
            "they share one plan and its limit, and you can remove one.",
            account=account.label,
            others=listed(others),
        )

    def label_problem(self, account_id: str, typed: str) -> str | None:
        label = tidy_label(typed)
        taken = any(each.label == label and each.id != account_id for each in self.accounts)
        if taken or not 0 < len(label) <= _MAX_LABEL_LENGTH or not label.isprintable():
            return tr(Code.LABEL_INVALID.message, limit=_MAX_LABEL_LENGTH)
        return None

    def revocation(self, account_id: str) -> Revocation | None:
        return next((each for each in self.revocations if each.account_id == account_id), None)

    def with_account(self, account_id: str, **changes: Any) -> Self:
        changed = replace(self.get(account_id), **changes)
        return replace(self, accounts=tuple(changed if a.id == account_id else a for a in self.accounts))

    def with_label(self, account_id: str, typed: str) -> Self:
        if problem := self.label_problem(account_id, typed):
            raise SiwcError(Code.LABEL_INVALID, problem)
        return self.with_account(account_id, label=tidy_label(typed))

    def with_grant_ended(self, account_id: str, by_service_at: float | None = None) -> Self:
        """Drop tokens that can never work again, and keep the registration."""
        account = self.get(account_id)
        status = Status.SIGNED_OUT if account.status is Status.SIGNED_OUT else Status.SIGN_IN_REQUIRED
        ended_at: tuple[float, ...] = ()
        if by_service_at is not None:
            recent = [at for at in account.ended_at if 0 < abs(by_service_at - at) < _REPEAT_SECONDS]
            ended_at = (*recent[-1:], by_service_at)
        return self.with_account(account_id, tokens=None, refresh=None, status=status, ended_at=ended_at)

    def with_active(self, account_id: str | None) -> Self:
        return replace(self, active_id=account_id)

    def with_next_generation(self) -> Self:
        return replace(self, generation=self.generation + 1)

    def with_revocation(self, account_id: str, revocation: Revocation | None) -> Self:
        others = tuple(each for each in self.revocations if each.account_id != account_id)
        return replace(self, revocations=(*others, revocation) if revocation else others)

    def with_revocation_dismissed(self, account_id: str) -> Self:
        revocation = self.revocation(account_id)
        finished = revocation and revocation.state is not RevocationState.REVOKING
        return self.with_revocation(account_id, None) if finished else self
