"""The doctor's checks and the live checks, with a row for each result."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import N_, listed, sentences, tr, trn
from siwc_desktop.base.text import local_time
from siwc_desktop.core.catalog.costs import everyday_model
from siwc_desktop.diagnostics.acceptance import FULL, SUMMARY, LiveStep, plan_acceptance, run_acceptance
from siwc_desktop.diagnostics.doctor import Check, examine
from siwc_desktop.diagnostics.findings import Finding, Verdict
from siwc_desktop.diagnostics.report import write_report
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import confirm, pick_save_path
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.groups import PADDING, Group, Row
from siwc_desktop.ui.kit.indicators import Icon, Spinner
from siwc_desktop.ui.kit.inputs import Combo
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

_LOOKS = {
    Verdict.SKIPPED: (Tone.NEUTRAL, N_("Skipped")),
    Verdict.PASSED: (Tone.SUCCESS, N_("Passed")),
    Verdict.WARNING: (Tone.WARNING, N_("Warning")),
    Verdict.FAILED: (Tone.DANGER, N_("Failed")),
}
_LABEL_CHARACTERS = 14
_OF_THE_ROUTE = (Check.PROXY, Check.DNS, Check.TLS, Check.AUTH_HOST, Check.API_HOST)

Fixes = Callable[[SiwcError], list[Button]]


def checked_at(when: float) -> str:
    """With the date, as the window can stay open for days."""
    return tr("Checked at {time}.", time=local_time(when))


def _buttons(fixes: Fixes, finding: Finding) -> list[Button]:
    return fixes(SiwcError(finding.code, finding.message, finding.next_step)) if finding.code else []


class FindingRow(QWidget):
    def __init__(self, label: str) -> None:
        super().__init__()
        self.finding: Finding | None = None
        self._icon, self._spinner = Icon("neutral"), Spinner()
        self._message = Label("", Style.MUTED)
        self._next_step = Label("", Style.CAPTION, optional=True)
        self._reference = Label("", Style.CAPTION, optional=True)
        self._actions = hbox()
        title = Label(label)
        title.setFixedWidth(_LABEL_CHARACTERS * title.fontMetrics().averageCharWidth())
        line = hbox(spacing=12, margins=(PADDING, 9, PADDING, 9))
        for widget in (self._icon, self._spinner, title):
            line.addWidget(widget, 0, Qt.AlignmentFlag.AlignTop)
        fixes = hbox(self._actions, STRETCH)
        line.addLayout(vbox(self._message, self._next_step, self._reference, fixes, spacing=3), 1)
        self.setLayout(line)
        self.setAccessibleName(label)
        self.show_waiting()

    def show_waiting(self) -> None:
        self._show(None, tr("Waiting"))

    def show_running(self) -> None:
        self._show(None, tr("Checking…"), running=True)

    def show_stopped(self) -> None:
        if self.finding is None:
            self._show(None, tr("Stopped"))

    def show_finding(self, finding: Finding, *actions: QWidget, at: float | None = None) -> None:
        self._show(finding, finding.message)
        self._reference.setText(" · ".join([*finding.references, *([checked_at(at)] if at else [])]))
        self._actions.setContentsMargins(0, 5 if actions else 0, 0, 0)
        for action in actions:
            self._actions.addWidget(action)

    def _show(self, finding: Finding | None, message: str, *, running: bool = False) -> None:
        self.finding = finding
        tone, verdict = _LOOKS[finding.verdict if finding else Verdict.SKIPPED]
        self._icon.set(tone.icon, tone)
        self._icon.setVisible(not running)
        self._spinner.setVisible(running)
        self._message.setText(message)
        self._message.set_tone(tone if finding and finding.code else None)
        self._next_step.setText(finding.next_step if finding else "")
        self._reference.setText("")
        self.setAccessibleDescription(tr(verdict) if finding else message)
        clear(self._actions)
        self._actions.setContentsMargins(0, 0, 0, 0)


class DoctorGroup(Group):
    """The doctor's checks. Each row is filled in when its check ends."""

    def __init__(self, page: Page, scroll_to: Callable[[QWidget], object], fixes: Fixes) -> None:
        self.button = Button(tr("Run checks"), lambda: self._checking.toggle(self._run), Kind.PRIMARY)
        self._copy = Button(tr("Copy report"), lambda: page.copy(self._report), icon="copy")
        super().__init__(tr("Checks"), "", self._copy, self.button)
        self.rows: dict[Check, FindingRow] = {}
        self._page = page
        self._scroll_to, self._fixes = scroll_to, fixes
        self._checking = TaskSlot(self._draw_state)
        self._report = ""
        #: When the checks that are shown found a route that works.
        self._route_worked_at: float | None = None
        self._empty = self.add(
            Row(
                tr("Not checked yet"),
                tr("The checks cover this computer, the route to OpenAI, your account and DSH."),
                leading=Icon("search", size=32, disc=True),
            )
        )
        self._show_nothing()

    def note_outage(self, at: float) -> None:
        """A result that says the route works is taken away once a later request has found it down."""
        if self._route_worked_at is not None and self._route_worked_at < at:
            self._show_nothing()
            self._empty.title.setText(tr("Not checked since the connection failed"))

    def start(self) -> None:
        if not self._checking.running:
            self._checking.replace(self._run())

    def save_report(self) -> None:
        """Ask where, then run the checks, so that the report says how things are now."""

        async def save() -> None:
            kinds = tr("Text (*.txt)")
            if not (path := await pick_save_path(self, tr("Save a report"), "siwc-report.txt", kinds)):
                return
            self.start()
            await self._checking.wait()
            if self._report:
                await asyncio.to_thread(write_atomically, path, f"{self._report}\n".encode())
                self._page.toast(tr("Saved {name}. It holds no token and no account name.", name=path.name))
            else:
                self._page.toast(tr("The checks were stopped, so no report was saved"))

        self._page.run(save(), retry=self.save_report)

    def _show_nothing(self) -> None:
        self.description.setText(tr("The checks use no quota and renew no token."))
        self._report, self._route_worked_at = "", None
        self._copy.hide()
        self._empty.show()
        for row in self.rows.values():
            row.hide()

    def _run(self) -> asyncio.Task[None]:
        return self._page.run(self._examine())

    async def _examine(self) -> None:
        self.description.setText(tr("Checking the saved route…"))
        self._copy.hide()
        self._empty.hide()
        self._report, self._route_worked_at = "", None
        for check in Check:
            if check not in self.rows:
                self.rows[check] = self.add(FindingRow(check.label))
            self.rows[check].show_running()
            self.rows[check].show()
        self._scroll_to(self)
        provider = self._page.provider
        findings = await examine(provider, self._page.environ, self._show)
        self._report = await asyncio.to_thread(write_report, findings, provider.home)
        self._copy.show()
        names = listed(check.label for check, finding in findings.items() if finding.code)
        verdict = tr("Needs attention: {checks}.", checks=names) if names else tr("No problem was found.")
        self.description.setText(sentences(verdict, checked_at(provider.clock())))
        if all(findings[check].verdict is not Verdict.FAILED for check in _OF_THE_ROUTE):
            self._route_worked_at = provider.clock()
        announce(self, verdict)

    def _draw_state(self) -> None:
        self.button.setText(tr("Stop") if self._checking.running else tr("Run checks"))
        if not self._checking.running and not self._report:
            self.description.setText(tr("The checks were stopped."))
            for row in self.rows.values():
                row.show_stopped()

    def _show(self, check: Check, finding: Finding) -> None:
        self.rows[check].show_finding(finding, *_buttons(self._fixes, finding))


class AcceptanceGroup(Group):
    """The live checks. They use quota, so they ask first."""

    def __init__(self, page: Page, scroll_to: Callable[[QWidget], object]) -> None:
        self.model: Combo[str] = Combo(tr("Model for the live checks"))
        super().__init__(tr("Live checks"), "", self.model)
        self.rows: dict[LiveStep, FindingRow] = {}
        self._page = page
        self._scroll_to = scroll_to
        self._checking = TaskSlot(self._draw_state)
        self._models: list[tuple[str, str]] = []
        self._checks: dict[Sequence[LiveStep], tuple[Row, Button]] = {}
        self._add_check(
            FULL, tr("Full check"), tr("Text, tools, cancellation, a large request and the cache.")
        )
        self._add_check(SUMMARY, tr("Summary check"), tr("One small compaction summary, and a follow-up."))

    def refresh(self) -> None:
        provider = self._page.provider
        plan = provider.plan_status()
        catalog = provider.cached_catalog() if plan.is_signed_in else None
        description = (
            tr("Real requests on your plan. You are asked before any is sent.")
            if plan.is_signed_in
            else plan.cause
        )
        self.description.setText(description)
        models = [(model.slug, model.name) for model in catalog.models] if catalog else []
        if models != self._models:
            self._models, chosen = models, self.model.value()
            self.model.set_choices(models)
            if catalog and self.model.value() != chosen and (everyday := everyday_model(catalog.models)):
                self.model.set_value(everyday.slug)
        self.model.setVisible(bool(models))
        if not self._checking.running:
            for _, button in self._checks.values():
                button.setText(tr("Run…"))
                button.setEnabled(plan.is_signed_in)

    def _add_check(self, steps: Sequence[LiveStep], title: str, subtitle: str) -> None:
        button = Button(tr("Run…"), partial(self._toggle, steps))
        button.setAccessibleName(title)
        self._checks[steps] = self.add(Row(title, subtitle, button)), button

    def _toggle(self, steps: Sequence[LiveStep]) -> None:
        self._checking.toggle(lambda: self._page.run(self._accept(steps)))
        for each, (_, button) in self._checks.items():
            button.setEnabled(each is steps)
        self._checks[steps][1].setText(tr("Stop"))

    async def _accept(self, steps: Sequence[LiveStep]) -> None:
        provider = self._page.provider
        plan = await plan_acceptance(provider, steps, self.model.value())
        action = trn("Send {count} request", "Send {count} requests", plan.requests)
        if not await confirm(self, tr("Run a live check?"), plan.describe(), action):
            return

        def show(step: LiveStep, finding: Finding) -> None:
            fixes = _buttons(self._page.error_buttons, finding)
            self.rows[step].show_finding(finding, *fixes, at=provider.clock())
            announce(self, finding.message)
            if step is not steps[-1]:
                self.rows[steps[steps.index(step) + 1]].show_running()

        first = self.card.rows.indexOf(self._checks[steps][0]) + 1
        for place, step in enumerate(steps, first):
            if step not in self.rows:
                self.rows[step] = FindingRow(step.label)
                self.card.rows.insertWidget(place, self.rows[step])
            self.rows[step].show_waiting()
        self.rows[steps[0]].show_running()
        self._scroll_to(self)
        await run_acceptance(provider, plan, show)

    def _draw_state(self) -> None:
        if not self._checking.running:
            for row in self.rows.values():
                row.show_stopped()
            self.refresh()
