"""Says on a profile's row that its DSH is running, and why it needs a restart."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.usage.live import Process
from siwc_desktop.dsh.restarts import restart_reasons, runs
from siwc_desktop.ui.kit.groups import ProblemLabel, Row
from siwc_desktop.ui.kit.indicators import Pill
from siwc_desktop.ui.kit.layout import hbox
from siwc_desktop.ui.kit.theme import Tone

if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profiles import Profile


class RunningMark(QWidget):
    """It looks only while it can be seen, and is empty while the profile does not run."""

    def __init__(self, row: Row, profile: Profile, running: Callable[[], list[Process]]) -> None:
        super().__init__()
        self._profile, self._running = profile, running
        self._drawn: object = None
        self._pill, self._reasons = Pill(), ProblemLabel()
        self.setLayout(hbox(self._pill))
        self._timer = QTimer(self, interval=500)
        self._timer.timeout.connect(self._look)
        row.controls.insertWidget(0, self)
        row.below.insertWidget(1, self._reasons)
        self._look()

    def showEvent(self, event: QShowEvent) -> None:
        self._look()
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _look(self) -> None:
        own = [each for each in self._running() if runs(each, self._profile.home, self._profile.name)]
        reasons = list(dict.fromkeys(reason.explanation for each in own for reason in restart_reasons(each)))
        if (state := (bool(own), reasons)) == self._drawn:
            return
        self._drawn = state
        if reasons:
            self._pill.set(tr("Needs a restart"), Tone.WARNING)
        else:
            self._pill.set(tr("Running"), Tone.INFO, "play")
        self._pill.setVisible(bool(own))
        self._reasons.set("\n".join(reasons), tone=Tone.WARNING)
