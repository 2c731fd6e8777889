"""The rules of a policy. The editor, the commands and the settings loader all ask `review`, so they agree."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.policy.declarations import (
    COMPACT_AT,
    HEADERS,
    RETRIES,
    SAVER_COMPACT_AT,
    SETTINGS,
    Policy,
    Section,
    Setting,
    Value,
    ValueKind,
)
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.policy.values import InvalidValue, quoted, read_value, to_typed

#: Above this headers timeout, the retries must be chosen on purpose.
LONG_HEADERS_MS = 60_000
LONG_HEADERS_RETRIES = 1
BUDGET_MS = 360_000
_WASTEFUL_BELOW_TOKENS = 80_000

_TOO_SHORT = {
    ValueKind.DURATION: N_("{value} is less than a second, so most requests would time out."),
    ValueKind.WAIT: N_("{value} is less than a second, and most outages last longer."),
}


class Budget(NamedTuple):
    headers_ms: int
    retries: int

    @classmethod
    def of(cls, policy: Policy) -> "Budget":
        return cls(policy.response_headers_timeout_ms, policy.max_retries)

    @property
    def attempts(self) -> int:
        return self.retries + 1

    @property
    def worst_ms(self) -> int:
        return self.attempts * self.headers_ms

    @property
    def exceeded(self) -> bool:
        return self.worst_ms > BUDGET_MS

    def __str__(self) -> str:
        return f"{self.attempts} × {DURATIONS.write(self.headers_ms)} = {self.worst_ms / 1000:,.12g} s"


#: Where a value was written: its section, then its key.
Place = tuple[str, str]
#: A policy as it was written, valid or not.
Entries = Mapping[Place, object]

#: Makes a new policy from the saved values.
PolicyEdit = Callable[[dict[str, Value]], Entries]

MAX_ENTRIES = 64


class Fix(NamedTuple):
    """Removes the entry with the problem and sets `values`."""

    label: str
    values: dict[str, Value]


class Problem(NamedTuple):
    place: Place
    rule: str
    fix: Fix

    @property
    def key(self) -> str:
        return self.place[1]

    def __str__(self) -> str:
        return f"{self.key if self.key in SETTINGS else quoted(self.key)}: {self.rule}"


class Validation(NamedTuple):
    #: The settings whose own value is valid.
    values: dict[str, Value]
    problems: list[Problem]

    def accepted(self) -> dict[str, Value]:
        if self.problems:
            raise invalid_policy(self.problems)
        return self.values


def invalid_policy(problems: Sequence[Problem]) -> SiwcError:
    return SiwcError(
        Code.POLICY_INVALID, "\n".join(map(str, problems)), fixes="; ".join(map(_spelled_out, problems))
    )


def _spelled_out(problem: Problem) -> str:
    return _assignments(problem.fix) or tr("leave out {key}", key=quoted(problem.key))


def _assignments(fix: Fix) -> str:
    return ", ".join(f"{key}={to_typed(SETTINGS[key], value)}" for key, value in fix.values.items())


def place_of(key: str) -> Place:
    return (SETTINGS[key].section.value if key in SETTINGS else Section.REQUEST_POLICY.value, key)


def entries_of(values: Mapping[str, object]) -> dict[Place, object]:
    return {place_of(key): value for key, value in values.items()}


def with_fix(entries: Entries, problem: Problem) -> dict[Place, object]:
    kept = {place: raw for place, raw in entries.items() if place != problem.place}
    return kept | entries_of(problem.fix.values)


def review(entries: Entries) -> Validation:
    """Every problem at once. Each one's fix removes it, and never brings a new one."""
    if len(entries) > MAX_ENTRIES:
        raise SiwcError(
            Code.POLICY_INVALID,
            tr(
                "There are {count:,} keys, and a policy has at most {most}.",
                count=len(entries),
                most=len(SETTINGS),
            ),
            tr(Code.FILE_TOO_LARGE.next_step),
        )
    outcomes = {
        key: read_value(SETTINGS[key], raw)
        for (section, key), raw in entries.items()
        if key in SETTINGS and SETTINGS[key].section == section
    }
    values = {key: outcome for key, outcome in outcomes.items() if not isinstance(outcome, InvalidValue)}
    problems = []
    for place, raw in entries.items():
        if place[1] not in outcomes or place != place_of(place[1]):
            problems.append(_stray(place, raw, outcomes, values))
        elif isinstance(refusal := outcomes[place[1]], InvalidValue):
            fix = _fix(SETTINGS[place[1]], refusal.nearest, values)
            problems.append(Problem(place, refusal.rule, fix))
    return Validation(values, problems + _combinations(values, retries_written=RETRIES.key in outcomes))


def cautions(values: dict[str, Value]) -> list[Problem]:
    """Valid values that are probably a slip, such as 90 typed for 90 s."""
    found = [
        Problem(
            place_of(key), tr(rule, value=DURATIONS.write(value)), _fix(SETTINGS[key], value * 1000, values)
        )
        for key, value in values.items()
        if (rule := _TOO_SHORT.get(SETTINGS[key].kind)) and 0 < value < 1000
    ]
    if 0 < (tokens := values.get(COMPACT_AT.key, 0)) < _WASTEFUL_BELOW_TOKENS:
        text = tr("{tokens:,} is so low that summaries cost more than they save.", tokens=tokens)
        found.append(Problem(place_of(COMPACT_AT.key), text, _fix(COMPACT_AT, SAVER_COMPACT_AT, values)))
    return found


def _nearest_key(key: str) -> str | None:
    folded = {each.lower(): each for each in (*SETTINGS, *map(str, Section))}
    written = key[:64].lower().replace("_", "").replace("-", "")
    return next((folded[match] for match in get_close_matches(written, folded, n=1)), None)


def _stray(place: Place, raw: object, written: Mapping[str, object], values: dict[str, Value]) -> Problem:
    meant = _nearest_key(place[1])
    remove = Fix(tr("Remove it"), {})
    if meant is None or (meant == place[1] and meant not in SETTINGS):
        return Problem(place, tr("There is no such setting."), remove)
    if meant not in SETTINGS:
        return Problem(place, tr("There is no such setting. Did you mean {key}?", key=meant), remove)
    setting = SETTINGS[meant]
    if meant == place[1]:
        rule, label = tr("It belongs under {section}.", section=setting.section.value), tr("Move it")
    else:
        rule = tr("There is no such setting. Did you mean {key}?", key=meant)
        label = tr("Rename to {key}", key=meant)
    if meant in written:
        return Problem(place, rule, remove)
    outcome = read_value(setting, raw)
    fix = _fix(setting, outcome.nearest if isinstance(outcome, InvalidValue) else outcome, values)
    if not fix.values:
        return Problem(place, rule, remove)
    if fix.values != {meant: outcome}:
        label = tr("Correct it")
    return Problem(place, rule, Fix(label, fix.values))


def why_few_retries() -> str:
    return tr("Each retry can wait that long again, and may use your plan again.")


def most_retries(long_headers_ms: int) -> int:
    return min(LONG_HEADERS_RETRIES, max(0, BUDGET_MS // long_headers_ms - 1))


def _combinations(values: dict[str, Value], *, retries_written: bool) -> list[Problem]:
    headers, retries = values.get(HEADERS.key, HEADERS.default), values.get(RETRIES.key)
    if headers <= LONG_HEADERS_MS:
        return []
    problems = []
    if not retries_written or (retries or 0) > LONG_HEADERS_RETRIES:
        rule = tr(
            "A headers timeout above {limit} needs retries set explicitly to 0 or 1. {reason}",
            limit=DURATIONS.write(LONG_HEADERS_MS),
            reason=why_few_retries(),
        )
        problems.append(Problem(place_of(RETRIES.key), rule, _fix(RETRIES, LONG_HEADERS_RETRIES, values)))
    # While the retries have a problem of their own, only a timeout that no count allows is blamed.
    budget = Budget(headers, retries if retries and retries <= LONG_HEADERS_RETRIES else 0)
    if budget.exceeded:
        rule = tr(
            "(Retries + 1) × headers timeout must be at most {budget} s, but {attempts} × {each} is more.",
            budget=BUDGET_MS // 1000,
            attempts=budget.attempts,
            each=DURATIONS.write(headers),
        )
        problems.append(Problem(place_of(HEADERS.key), rule, _fix(HEADERS, headers, values)))
    return problems


def _fix(setting: Setting, wanted: Value | None, values: dict[str, Value]) -> Fix:
    """The change nearest to `wanted` that also keeps the rules between headers and retries."""
    headers = values.get(HEADERS.key, HEADERS.default)
    if setting is RETRIES and headers > LONG_HEADERS_MS:
        most = most_retries(headers)
        wanted = most if wanted is None else min(wanted, most)
    if wanted is None:
        return Fix(tr("Use the default, {value}", value=to_typed(setting, setting.default)), {})
    if setting is HEADERS and wanted > LONG_HEADERS_MS:
        retries = values.get(RETRIES.key)
        if retries is None or retries > LONG_HEADERS_RETRIES:
            wanted = min(wanted, BUDGET_MS)
            retries = most_retries(wanted)
            label = tr(
                "Use {value}, with retries at {retries}", value=DURATIONS.write(wanted), retries=retries
            )
            return Fix(label, {HEADERS.key: wanted, RETRIES.key: retries})
        wanted = min(wanted, BUDGET_MS // (retries + 1))
    return Fix(tr("Use {value}", value=to_typed(setting, wanted)), {setting.key: wanted})
