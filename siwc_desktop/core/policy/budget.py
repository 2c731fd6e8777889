"""How long one step can wait for headers. This bounds those waits alone: a step has no overall deadline."""

from typing import NamedTuple

from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.policy.quantities import DURATIONS

#: Above this headers timeout, the retries must be chosen on purpose.
LONG_HEADERS_MS = 60_000
LONG_HEADERS_RETRIES = 1
BUDGET_MS = 360_000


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
