"""The doctor's checks, filling in as each one finishes."""

from __future__ import annotations

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from siwc_desktop.base.codes import Action
from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.core.home import Home
from siwc_desktop.diagnostics.doctor import Check
from siwc_desktop.diagnostics.findings import Finding
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.pages.network.findings import FindingRow

if TYPE_CHECKING:
    from siwc_desktop.ui.pages.network.page import NetworkPage


class DoctorGroup(Group):
    def __init__(self, page: NetworkPage) -> None:
        self.button = Button(tr("Run checks"), self._toggle, Kind.PRIMARY)
        self._copy = Button(tr("Copy report"), self._copy_report, icon="copy")
        super().__init__(tr("Checks"), tr("They spend no quota and renew no token."), self._copy, self.button)
        self.rows: dict[Check, FindingRow] = {}
        self._page = page
        self._task: asyncio.Task[None] | None = None
        self._report = ""
        self._empty = self.add(
            Row(
                tr("Not checked yet"),
                tr("One click looks at this computer, the way to OpenAI, your account and DSH."),
                leading=Icon("search", size=32, disc=True),
            )
        )
        self._copy.hide()

    def start(self) -> None:
        if self._task is None:
            self._task = self._page.run(self._examine())
            self._task.add_done_callback(self._finished)

    def _toggle(self) -> None:
        if self._task:
            self._task.cancel()
        else:
            self.start()

    async def _examine(self) -> None:
        self.button.setText(tr("Stop"))
        self.description.setText(tr("Checking the saved route…"))
        self._copy.hide()
        self._empty.hide()
        self._report = ""
        for check in Check:
            if check not in self.rows:
                self.rows[check] = self.add(FindingRow(check.label))
            self.rows[check].show_running()
            await asyncio.sleep(0)  # Thirteen new rows at once would hold up a frame.
        self._page.bring_to_top(self)

        await asyncio.to_thread(import_module, "siwc_desktop.diagnostics.doctor")
        from siwc_desktop.diagnostics.doctor import examine

        provider = self._page.provider
        findings = await examine(provider, self._page.environ, self._show)
        self._report = await asyncio.to_thread(_write_report, findings, provider.home)
        self._copy.show()
        names = listed(check.label for check, finding in findings.items() if finding.code)
        self.description.setText(
            tr("Needs attention: {checks}.", checks=names) if names else tr("No problem was found.")
        )
        announce(self, self.description.text())

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._task = None
        self.button.setText(tr("Run checks"))
        if not self._report:
            self.description.setText(tr("The checks were stopped."))
            for row in self.rows.values():
                row.show_stopped()

    def _show(self, check: Check, finding: Finding) -> None:
        self.rows[check].show_finding(finding, *self._fixes(finding))

    def _fixes(self, finding: Finding) -> list[Button]:
        action = finding.code.action if finding.code else Action.NONE
        if action is Action.ENTER_PROXY:
            return [Button(tr("Enter a proxy"), self._page.enter_proxy)]
        if action is Action.ENTER_PASSWORD:
            return [Button(tr("Enter the password"), self._page.enter_password)]
        return self._page.action_buttons(action)

    def _copy_report(self) -> None:
        self._page.copy(self._report)


def _write_report(findings: dict[Check, Finding], home: Home) -> str:
    from siwc_desktop.diagnostics.report import write_report

    return write_report(findings, home)
