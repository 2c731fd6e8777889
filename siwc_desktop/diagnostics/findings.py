"""What one check found. The doctor and the live acceptance both report in this form."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Self

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError


class Verdict(StrEnum):
    """From best to worst."""

    SKIPPED = "skipped"
    PASSED = "passed"
    WARNING = "warning"
    FAILED = "failed"


_MARKS = {Verdict.SKIPPED: "--", Verdict.PASSED: "ok", Verdict.WARNING: "WARN", Verdict.FAILED: "FAIL"}


class Finding(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    verdict: Verdict
    message: str
    next_step: str = ""
    code: Code | None = None
    status: int | None = None
    request_id: str | None = None

    @classmethod
    def of(cls, error: SiwcError, verdict: Verdict = Verdict.FAILED) -> Self:
        return cls(verdict, error.message, error.next_step, error.code, error.status, error.request_id)

    @property
    def references(self) -> list[str]:
        """What to search for, or to quote to support."""
        facts = (self.code, f"HTTP {self.status}" if self.status else None, self.request_id)
        return [fact for fact in facts if fact]

    def as_text(self, label: str) -> str:
        lines = [*self.message.splitlines(), self.next_step, ", ".join(self.references)]
        head = f"{_MARKS[self.verdict]:<4}  {label:<15}  "
        return head + f"\n{' ' * len(head)}".join(filter(None, lines))


def worst(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda finding: list(Verdict).index(finding.verdict))


def passed(message: str) -> Finding:
    return Finding(Verdict.PASSED, message)


def skipped(message: str) -> Finding:
    return Finding(Verdict.SKIPPED, message)


def warning(code: Code, message: str | None = None, next_step: str | None = None, **fields: Any) -> Finding:
    return Finding.of(SiwcError(code, message, next_step, **fields), Verdict.WARNING)
