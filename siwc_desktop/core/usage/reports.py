"""What the ledger answers with."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec

from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.usage.credits import credits_for
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.periods import Period


class Split(StrEnum):
    MODEL = "model"
    ACCOUNT = "account"
    PROFILE = "profile"
    PURPOSE = "purpose"

    @property
    def label(self) -> str:
        return tr(_SPLITS[self])


_SPLITS = {
    Split.MODEL: N_("Model"),
    Split.ACCOUNT: N_("Account"),
    Split.PROFILE: N_("Profile"),
    Split.PURPOSE: N_("Purpose"),
}


class Totals(msgspec.Struct, frozen=True, rename="camel"):
    #: Those that were sent, whatever came of them.
    requests: int = 0
    #: Attempts that failed, sent or not. A cancel is no failure.
    failed: int = 0
    #: Summaries that the model finished, less those that were then refused.
    compactions: int = 0
    #: All input, the cached part included.
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    #: An estimate. None if any of the tokens are of a model whose rate is unknown.
    credits: float | None = None

    def __post_init__(self) -> None:
        if not self.tokens:
            msgspec.structs.force_setattr(self, "credits", 0.0)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def uncached_tokens(self) -> int:
        """Output, and the input that was not cached. Cached input is most of the tokens, and costs little."""
        return max(0, self.input_tokens - self.cached_tokens) + self.output_tokens

    @property
    def cached_share(self) -> float | None:
        return self.cached_tokens / self.input_tokens if self.input_tokens else None


def added(parts: Iterable[Totals]) -> Totals:
    columns = zip(*map(msgspec.structs.astuple, parts), strict=True)
    return Totals(*(None if None in column else sum(column) for column in columns))  # type: ignore[arg-type]


def priced(model: str, counts: Iterable[int]) -> Totals:
    """One model's totals, from the ledger's measures in their order."""
    requests, failed, compactions, input_tokens, cached, output = map(int, counts)
    estimate = credits_for(model, input_tokens, cached, output)
    return Totals(requests, failed, compactions, input_tokens, cached, output, estimate)


#: By the key of a group.
Sums = dict[str, Totals]


def gathered(parts: Iterable[tuple[str, Totals]]) -> Sums:
    by_key = defaultdict(list)
    for key, totals in parts:
        by_key[key].append(totals)
    return {key: found[0] if len(found) == 1 else added(found) for key, found in by_key.items()}


def merged(parts: Iterable[Sums]) -> Sums:
    return gathered(item for sums in parts for item in sums.items())


class Group(NamedTuple):
    key: str
    label: str
    totals: Totals


def grouped(sums: Sums, label: Callable[[str], str]) -> tuple[Group, ...]:
    """The one with the most tokens is first."""
    groups = (Group(key, label(key), totals) for key, totals in sums.items())
    return tuple(sorted(groups, key=lambda each: (-each.totals.tokens, -each.totals.requests, each.key)))


class Breakdown(NamedTuple):
    total: Totals
    #: By account, without credits.
    accounts: Sums

    def of(self, account: str | None) -> Totals:
        return self.total if account is None else self.accounts.get(account, Totals())


class Limit(NamedTuple):
    """What an account used through this app before its limit. Other apps use the plan too: it is no quota."""

    at: float
    account: str
    account_label: str
    five_hours: Totals
    #: Without credits, which would take a read of each attempt.
    seven_days: Totals


class Failure(msgspec.Struct, frozen=True, rename="camel"):
    """Attempts that failed in the same way."""

    #: The latest of them.
    at: float
    count: int
    code: str
    account: str
    model: str
    profile: str
    purpose: Purpose
    ended_task: bool = False

    @property
    def error(self) -> SiwcError:
        return explain(self.code)


class Overview(NamedTuple):
    periods: dict[Period, Breakdown]
    #: The label of each account that is here, or was used in the last 30 days.
    accounts: dict[str, str]
    active_account: str | None
    #: Newest first.
    failures: tuple[Failure, ...]
    #: Why nothing new can be saved.
    problem: SiwcError | None
    empty: bool
