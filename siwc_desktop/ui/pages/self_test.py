"""The self-test, for the Harness page and the end of Connect."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING

from siwc_desktop.base.i18n import N_, listed, tr
from siwc_desktop.diagnostics.findings import Finding, Verdict
from siwc_desktop.diagnostics.selftest import SelfTestStep, remembered, self_test
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon, Spinner
from siwc_desktop.ui.kit.labels import ago
from siwc_desktop.ui.kit.layout import boxed, hbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profiles import Cli

_LOOKS = {
    Verdict.SKIPPED: (Tone.NEUTRAL, N_("Skipped")),
    Verdict.PASSED: (Tone.SUCCESS, N_("Passed")),
    Verdict.WARNING: (Tone.WARNING, N_("Warning")),
    Verdict.FAILED: (Tone.DANGER, N_("Failed")),
}


class _StatusRow(Row):
    def __init__(self, title: str, *controls: Button) -> None:
        self._icon, self._spinner = Icon("neutral"), Spinner()
        super().__init__(title, "", *controls, leading=boxed(hbox(self._icon, self._spinner)))
        self.show_state("")

    def show_state(self, text: str, verdict: Verdict | None = None, *, running: bool = False) -> None:
        tone, word = _LOOKS[verdict or Verdict.SKIPPED]
        self._icon.set(tone.icon, tone)
        self._icon.setVisible(not running)
        self._spinner.setVisible(running)
        self.subtitle.setText(text)
        self.setAccessibleName(self.title.text())
        self.setAccessibleDescription(tr(word) if verdict else text)

    def show_finding(self, finding: Finding) -> None:
        self.show_state(finding.message, finding.verdict)


class SelfTestGroup(Group):
    """The last result for one DSH command, or an offer to test it. It is hidden until `show_for`."""

    def __init__(self, page: Page, title: str) -> None:
        super().__init__(
            title, tr("Runs your DSH on a simulator. It uses neither your plan nor your DSH home.")
        )
        self._page = page
        self._testing = TaskSlot(self._changed)
        self._target: tuple[Cli, str] | None = None
        #: Of the test that ran here, which the data folder may have failed to keep.
        self._findings: Mapping[SelfTestStep, Finding] = {}
        self.button = Button(tr("Run self-test"), lambda: self._testing.toggle(self._run))
        self._summary = self.add(_StatusRow("", self.button))
        self.rows: dict[SelfTestStep, _StatusRow] = {}
        self.hide()

    @property
    def running(self) -> bool:
        return self._testing.running

    def show_for(self, cli: Cli, version: str) -> None:
        """Call it whenever DSH's status has been read. A test that is running goes on."""
        if not self._target or (self._target[0].path, self._target[1]) != (cli.path, version):
            self._findings = {}
        self._target = cli, version
        if not self.running:
            self._draw_result()
        self.show()

    def start(self) -> None:
        """Test the command that `show_for` was given."""
        if not self.running:
            self._testing.replace(self._run())

    def stop(self) -> None:
        self._testing.cancel()

    def _run(self) -> asyncio.Task[None]:
        return self._page.run(self._test())

    async def _test(self) -> None:
        if not self._target:
            return
        target, steps = self._target, list(SelfTestStep)

        def show(step: SelfTestStep, finding: Finding) -> None:
            self.rows[step].show_finding(finding)
            if step is not steps[-1]:
                self.rows[steps[steps.index(step) + 1]].show_state(tr("Checking…"), running=True)

        self._findings = {}
        self._summary.title.setText(tr("Testing DSH {version}…", version=target[1]))
        self._summary.show_state(tr("This takes a few seconds."), running=True)
        for step in steps:
            self._row(step).show_state(tr("Waiting"))
            self._row(step).show()
        self.rows[steps[0]].show_state(tr("Checking…"), running=True)
        findings = await self_test(self._page.provider.home, target[0], show)
        if (self._target[0].path, self._target[1]) == (target[0].path, target[1]):
            self._findings = findings

    def _changed(self) -> None:
        self.button.setText(tr("Stop"))
        if not self.running:
            self._draw_result()
            announce(self, self._summary.title.text())

    def _draw_result(self) -> None:
        if not self._target:
            return
        cli, version = self._target
        result = remembered(self._page.provider.home, cli.path, version)
        findings = self._findings or (result.findings if result else {})
        problems = {step: finding for step, finding in findings.items() if finding.code}
        when = ago(self._page.provider.clock() - result.finished_at if result else 0)
        verdict: Verdict | None = Verdict.PASSED
        if not findings:
            title, verdict = tr("DSH {version} has not been tested yet", version=version), None
            text = tr("Check that chat, titles, tools, images and compaction work on it.")
        elif not problems:
            title, text = (
                tr("DSH {version} passed the self-test", version=version),
                tr("Tested {when}", when=when),
            )
        else:
            title = tr("Needs attention: {checks}.", checks=listed(step.label for step in problems))
            text = f"DSH {version} · {when}\n{next(iter(problems.values())).next_step}"
            failed = any(finding.verdict is Verdict.FAILED for finding in problems.values())
            verdict = Verdict.FAILED if failed else Verdict.WARNING
        self._summary.title.setText(title)
        self._summary.show_state(text, verdict)
        self.button.setText(tr("Run again") if findings else tr("Run self-test"))
        # Of an earlier run, only what went wrong needs a row.
        shown = self._findings or problems
        for step, finding in shown.items():
            self._row(step).show_finding(finding)
        for step, row in self.rows.items():
            row.setVisible(step in shown)

    def _row(self, step: SelfTestStep) -> _StatusRow:
        if not self.rows:
            self.rows = {each: self.add(_StatusRow(each.label)) for each in SelfTestStep}
        return self.rows[step]
