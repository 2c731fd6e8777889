"""The steps of the self-test, and the last result for each DSH command."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import msgspec

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.home import Home
from siwc_desktop.diagnostics.findings import Finding, Verdict, worst

_MAX_RESULTS = 16


class SelfTestStep(StrEnum):
    TURN = "turn"
    TITLE = "title"
    TOOL_CALL = "tool-call"
    IMAGE = "image"
    COMPACTION = "compaction"
    PARTS = "plugin-parts"

    @property
    def label(self) -> str:
        return tr(_LABELS[self])


_LABELS = {
    SelfTestStep.TURN: N_("Chat"),
    SelfTestStep.TITLE: N_("Session title"),
    SelfTestStep.TOOL_CALL: N_("Tool call"),
    SelfTestStep.IMAGE: N_("Image"),
    SelfTestStep.COMPACTION: N_("Compaction"),
    SelfTestStep.PARTS: N_("Plugin parts"),
}


class Result(msgspec.Struct, frozen=True, rename="camel"):
    command: str
    dsh_version: str
    finished_at: float
    findings: dict[SelfTestStep, Finding]

    @property
    def verdict(self) -> Verdict:
        return worst(self.findings.values()).verdict


class _Results(msgspec.Struct, frozen=True):
    version: int = 1
    #: The newest first.
    results: tuple[Result, ...] = ()


def remembered(home: Home, cli_path: Path, version: str) -> Result | None:
    """None if the self-test has not run on this command since it got this version."""
    with suppress(SiwcError):
        for result in _document(home).read().results:
            if (result.command, result.dsh_version) == (str(cli_path), version) and result.findings:
                return result
    return None


def remember(home: Home, result: Result) -> None:
    def add(stored: _Results) -> _Results:
        others = (each for each in stored.results if each.command != result.command)
        return _Results(results=(result, *others)[:_MAX_RESULTS])

    _document(home).update_blocking(add)


def _document(home: Home) -> Document[_Results]:
    return Document(home.root / "self-test.json", _Results())
