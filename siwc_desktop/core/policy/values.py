"""One setting's value: reading it from what was typed or stored, and writing it for people."""

import math
import reprlib
from typing import NamedTuple

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import LEAST_BUDGET_TOKENS, Setting, Value, ValueKind
from siwc_desktop.core.policy.quantities import DURATIONS, NUMBERS, SIZES, TOKENS, Amount

_SCALES = {
    ValueKind.DURATION: DURATIONS,
    ValueKind.WAIT: DURATIONS,
    ValueKind.SIZE: SIZES,
    ValueKind.RETRIES: NUMBERS,
    ValueKind.TOKENS: TOKENS,
}
_SWITCH_WORDS = {"true": True, "false": False}
_MEANS_ON = ("true", "on", "yes", "y", "1", "enabled")


class InvalidValue(NamedTuple):
    rule: str
    #: The valid value nearest to what was meant, if that can be told.
    nearest: Value | None = None


def from_typed(text: str) -> object:
    """What a file would hold for this text from a field or a command line."""
    text = text.strip()
    return _SWITCH_WORDS.get(text.lower(), text)


def to_typed(setting: Setting, value: Value) -> str:
    if setting.kind is ValueKind.SWITCH:
        return "true" if value else "false"
    return str(value) if setting.kind is ValueKind.RETRIES else _SCALES[setting.kind].write(value)


def respelled(setting: Setting, raw: object) -> str:
    """The text for a field: a valid value in its usual spelling, and anything else as it was written."""
    if not isinstance(value := read_value(setting, raw), InvalidValue):
        return to_typed(setting, value)
    return raw if isinstance(raw, str) else quoted(raw)


def quoted(raw: object) -> str:
    """A user's value, short enough for a message."""
    if raw is None or isinstance(raw, bool):
        return {None: "null", True: "true", False: "false"}[raw]
    if isinstance(raw, int) and raw.bit_length() > 128:
        return "…"
    return reprlib.repr(raw)


def read_value(setting: Setting, raw: object) -> Value | InvalidValue:
    kind = setting.kind
    if kind is ValueKind.SWITCH:
        if isinstance(raw, bool):
            return raw
        rule = tr("Must be true or false, not {value}.", value=quoted(raw))
        return InvalidValue(rule, quoted(raw).strip("'").lower() in _MEANS_ON)
    if kind is ValueKind.RETRIES and isinstance(raw, str) and raw.strip().lower() == "always":
        return InvalidValue(tr("Retries are never unlimited: the most is {most}.", most=kind.most), kind.most)
    amount = _amount(kind, raw)
    if amount is None:
        return InvalidValue(_wanted(kind, quoted(raw)))
    if kind is ValueKind.TOKENS and 0 < amount.value < LEAST_BUDGET_TOKENS:
        return _too_few_tokens(amount.value)
    nearest = min(max(amount.value, kind.least), kind.most)
    if not amount.whole:
        return InvalidValue(_no_fractions(kind), nearest)
    if amount.value == nearest:
        return nearest
    if kind is ValueKind.RETRIES:
        return InvalidValue(tr("Must be from {least} to {most}.", least=kind.least, most=kind.most), nearest)
    if amount.value < 0 and kind.least == 0:
        return InvalidValue(tr("Must be zero or more."), nearest)
    if amount.value < kind.least:
        return InvalidValue(tr("Must be more than zero. It cannot be turned off."))
    return InvalidValue(tr("Must be at most {most}.", most=to_typed(setting, kind.most)), nearest)


def _too_few_tokens(tokens: int) -> InvalidValue:
    rule = tr(
        "Must be 0, or at least {least:,}. With fewer tokens, nearly every step would need a summary.",
        least=LEAST_BUDGET_TOKENS,
    )
    in_thousands = tokens < 1000 and tokens * 1000 >= LEAST_BUDGET_TOKENS
    return InvalidValue(rule, tokens * 1000 if in_thousands else None)


def _amount(kind: ValueKind, raw: object) -> Amount | None:
    if isinstance(raw, str):
        return _SCALES[kind].read(raw)
    if isinstance(raw, int) and not isinstance(raw, bool):
        return Amount(raw, whole=True)
    if isinstance(raw, float) and math.isfinite(raw):
        return Amount(round(raw), raw.is_integer())
    return None


def _wanted(kind: ValueKind, value: str) -> str:
    if _SCALES[kind] is DURATIONS:
        return tr("Must be a duration such as 90s, 2 min or 1500ms, not {value}.", value=value)
    if kind is ValueKind.TOKENS:
        return tr("Must be a number of tokens such as 150k or 150,000, not {value}.", value=value)
    if kind is ValueKind.SIZE:
        return tr("Must be a size such as 16 MiB or 500 kB, not {value}.", value=value)
    return tr(
        "Must be a number from {least} to {most}, not {value}.", least=kind.least, most=kind.most, value=value
    )


def _no_fractions(kind: ValueKind) -> str:
    if _SCALES[kind] is DURATIONS:
        return tr("Must be a whole number of milliseconds.")
    return tr("Must be a whole number of bytes.") if kind is ValueKind.SIZE else tr("Must be a whole number.")
