"""How `siwc doctor` and `siwc check` hand over their findings."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import TypeVar

import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.diagnostics.findings import Finding, Verdict

Name = TypeVar("Name", bound=StrEnum)


def as_rows(findings: Mapping[Name, Finding]) -> list[dict[str, object]]:
    return [{"name": name, **msgspec.to_builtins(finding)} for name, finding in findings.items()]


def exit_on_failure(findings: Iterable[Finding]) -> None:
    """Raise the first failure, which is the likeliest cause of the rest."""
    for each in findings:
        if each.verdict is Verdict.FAILED and each.code:
            raise SiwcError(
                each.code, each.message, each.next_step, status=each.status, request_id=each.request_id
            )
