"""One DSH profile: the plugin's state there, what is wrong, and the next step."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.dsh.plugin.state import PluginState
from siwc_desktop.dsh.status import ProfileStatus
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.groups import PADDING, Row
from siwc_desktop.ui.kit.indicators import Pill
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.harness.steps import step_view

_PURPOSES = {
    "desktop": N_("The DSH Desktop app"),
    "web": N_("DSH in the browser"),
    "headless": N_("Single tasks from the command line"),
    "sdk": N_("Programs that use DSH's SDK"),
    "sdk-minimal": N_("Programs that use DSH's SDK, with few tools"),
    "acp": N_("Editors that speak the Agent Client Protocol"),
}


class ProfileActions(NamedTuple):
    install: Handler
    repair: Handler
    uninstall: Handler
    check_again: Handler
    review_compaction: Handler


class ProfileRow(Row):
    """If it `leads`, its first next step is the page's one primary action."""

    def __init__(self, report: ProfileStatus, intents: ProfileActions, *, leads: bool) -> None:
        name = report.profile.name
        super().__init__(name, tr(_PURPOSES.get(name, N_("A profile of your own"))), _pill(report))
        self.setAccessibleName(name)
        self.has_next_step = False
        self._report, self._intents, self._leads = report, intents, leads
        if report.compaction_repaired:
            self.subtitle.setText(f"{self.subtitle.text()} · {tr('Compaction repaired')}")
        if report.plan and not report.in_use:
            self.controls.addWidget(self._next_step(tr("Install…"), intents.install))
        if report.removable:
            self.controls.addWidget(Button(tr("Uninstall…"), intents.uninstall))
        for notice in self._notices():
            self.below.addWidget(notice)
            self.below.setContentsMargins(PADDING, 10, PADDING, PADDING)

    def _next_step(self, text: str, handler: Handler) -> Button:
        first, self.has_next_step = not self.has_next_step, True
        return Button(text, handler, Kind.PRIMARY if first and self._leads else Kind.SECONDARY)

    def _notices(self) -> Iterator[QWidget]:
        report, intents = self._report, self._intents
        if report.plugin and report.plugin.staleness:
            yield self._repair_notice(map(report.plugin.explain, report.plugin.staleness))
        if error := report.obstacle:
            tone = (
                Tone.INFO if error.code in (Code.DESKTOP_RUNNING, Code.DESKTOP_NEVER_OPENED) else Tone.DANGER
            )
            again = self._next_step(tr("Try again"), intents.check_again)
            yield Notice(
                tone, error.message, error.next_step, again, detail="" if tone is Tone.INFO else error.code
            )
        for error in report.problems:
            yield Notice(
                Tone.WARNING, error.message, error.next_step, *self._remedies(error.code), detail=error.code
            )
        if gap := report.compaction:
            review = (
                [self._next_step(tr("Go to Compaction"), intents.review_compaction)]
                if report.compaction_reviewable
                else []
            )
            yield Notice(Tone.WARNING, gap.message, gap.next_step, *review)

    def _repair_notice(self, causes: Iterator[str]) -> Notice:
        """It says what Repair will change, so that one click is enough."""
        plan, title = self._report.plan, "\n".join(causes)
        if plan is None:
            return Notice(Tone.WARNING, title)
        repair = self._next_step(tr("Repair"), self._intents.repair)
        notice = Notice(Tone.WARNING, title, tr("Repair will:"), repair)
        for step in plan.steps:
            notice.add(step_view(step, (12, 3, 0, 0)))
        return notice

    def _remedies(self, code: Code) -> list[Button]:
        report = self._report
        if code is not Code.ROUTE_TAKEN or not (report.plan and report.plan.switch_off):
            return [Button(tr("Check again"), self._intents.check_again)]
        # Otherwise Install or Repair does it.
        working = report.plugin is not None and report.plugin.state is PluginState.INSTALLED
        return [self._next_step(tr("Switch it off"), self._intents.repair)] if working else []


def _pill(report: ProfileStatus) -> Pill:
    if report.plugin is None:
        return Pill(tr("Unreadable"), Tone.DANGER)
    match report.plugin.state:
        case PluginState.NOT_INSTALLED:
            return Pill(tr("Not installed"), icon="")
        case PluginState.STALE:
            return Pill(tr("Needs repair"), Tone.WARNING)
        case PluginState.LINKED:
            return Pill(tr("Linked"), Tone.WARNING)
        case PluginState.INSTALLED if report.obstacle or report.problems:
            return Pill(tr("Needs attention"), Tone.WARNING)
        case PluginState.INSTALLED:
            return Pill(tr("Installed"), Tone.SUCCESS)
