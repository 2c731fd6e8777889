"""What tokens cost in credits, by OpenAI's Codex rate card.

It is an estimate: there is no card for Sign in with ChatGPT, and credits alone do not decide a limit.
"""

from datetime import date
from typing import NamedTuple

#: The month of the newest card in the table.
RATES_DATE = date(2026, 11, 1)
RATES_SOURCE = "OpenAI's Codex rate card"


class _Rate(NamedTuple):
    """Credits for a million tokens."""

    input: float
    cached: float
    output: float


_RATES = {
    "gpt-5.5": _Rate(125, 12.5, 750),
    "gpt-6-astra": _Rate(250, 25, 1250),
    "gpt-6-luna": _Rate(2.5, 0.25, 12.5),
    "gpt-6.1-sol": _Rate(50, 2.5, 250),
    "gpt-6.1-terra": _Rate(25, 1.25, 125),
    # These two are from reports of the card, not from the card itself.
    "gpt-6.2-astra": _Rate(200, 10, 1000),
    "gpt-6.2-sol": _Rate(50, 2.5, 250),
}


def credits_for(model: str, input_tokens: int, cached_tokens: int, output_tokens: int) -> float | None:
    """`input_tokens` includes the cached ones. None if the model's rate is unknown."""
    if (rate := _RATES.get(model)) is None:
        return None
    cached = min(cached_tokens, input_tokens)  # A server may report any number.
    return ((input_tokens - cached) * rate.input + cached * rate.cached + output_tokens * rate.output) / 1e6
