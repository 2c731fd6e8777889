"""A change to the policy that is offered as one step, and can be taken back."""

from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.core.policy.declarations import HEADERS, RETRIES, SETTINGS, Policy, Setting, Value
from siwc_desktop.core.policy.rules import BUDGET_MS, LONG_HEADERS_MS, Entries, entries_of, most_retries
from siwc_desktop.core.policy.values import to_typed

#: The longest headers timeouts that allow all the retries, one and none, with a step between.
_HEADERS_STEPS = (LONG_HEADERS_MS, 2 * LONG_HEADERS_MS, BUDGET_MS // 2, BUDGET_MS)


class Proposal(NamedTuple):
    #: The policy that it was made for.
    policy: Policy
    values: dict[str, Value]

    @property
    def command(self) -> str:
        words = (f"{key}={to_typed(SETTINGS[key], value)}" for key, value in self.values.items())
        return "siwc policy set " + " ".join(word.replace(" ", "").replace(",", "") for word in words)

    def describe(self) -> str:
        """A line for each setting that changes."""
        changes = ((SETTINGS[key], value) for key, value in self.values.items())
        return "\n".join(
            tr(
                "{setting}: {old} → {new}",
                setting=tr(setting.title),
                old=to_typed(setting, setting.value_in(self.policy)),
                new=to_typed(setting, value),
            )
            for setting, value in changes
            if value != setting.value_in(self.policy)
        )

    def applied_to(self, saved: dict[str, Value]) -> Entries:
        return entries_of(saved | self.values)

    def is_in(self, saved: dict[str, Value]) -> bool:
        return self.values.items() <= saved.items()

    def undone_in(self, saved: dict[str, Value], before: dict[str, Value]) -> Entries:
        """Its own settings as they were `before`, set or unset. The others stay as they are `saved`."""
        if not self.is_in(saved):
            raise SiwcError(
                Code.POLICY_CONFLICT,
                tr("These settings were changed again, so nothing was undone."),
                advice("Change them {at.POLICY}."),
            )
        others = {key: value for key, value in saved.items() if key not in self.values}
        return entries_of(others | {key: value for key, value in before.items() if key in self.values})


def longer_headers(policy: Policy, needed_ms: float = 0) -> Proposal | None:
    """The next longer headers timeout that covers `needed_ms`, with the retries that it allows."""
    longer = [step for step in _HEADERS_STEPS if step > policy.response_headers_timeout_ms]
    if not longer:
        return None
    headers = next((step for step in longer if step >= needed_ms), longer[-1])
    if headers <= LONG_HEADERS_MS:
        return Proposal(policy, {HEADERS.key: headers})
    return Proposal(
        policy, {HEADERS.key: headers, RETRIES.key: min(policy.max_retries, most_retries(headers))}
    )


def doubled(setting: Setting, policy: Policy) -> Proposal | None:
    """Twice the limit, and at least its default."""
    longer = max(2 * setting.value_in(policy), setting.default)
    return Proposal(policy, {setting.key: longer}) if longer <= setting.kind.most else None
