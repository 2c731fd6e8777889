"""One check as a row: waiting, under way, or with what it found."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.diagnostics.findings import Finding, Verdict
from siwc_desktop.ui.kit.groups import PADDING
from siwc_desktop.ui.kit.indicators import Icon, Spinner
from siwc_desktop.ui.kit.layout import STRETCH, clear, hbox, vbox
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import Tone

_LOOKS = {
    Verdict.SKIPPED: (Tone.NEUTRAL, N_("Skipped")),
    Verdict.PASSED: (Tone.SUCCESS, N_("Passed")),
    Verdict.WARNING: (Tone.WARNING, N_("Warning")),
    Verdict.FAILED: (Tone.DANGER, N_("Failed")),
}
_LABEL_CHARACTERS = 14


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

    def show_finding(self, finding: Finding, *actions: QWidget) -> None:
        self._show(finding, finding.message)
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
        self._reference.setText(" · ".join(finding.references) if finding else "")
        self.setAccessibleDescription(tr(verdict) if finding else message)
        clear(self._actions)
        self._actions.setContentsMargins(0, 0, 0, 0)
