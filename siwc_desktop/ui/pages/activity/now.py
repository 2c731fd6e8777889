"""Each running DSH, with any request that no task lists. Rows change in place, so that none jumps."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.errors import explain
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.core.usage.live import LiveRequest, Process, Stage
from siwc_desktop.dsh.restarts import restart_reasons
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon, Pill
from siwc_desktop.ui.kit.keyed import KeyedRows
from siwc_desktop.ui.kit.labels import Label, Style, ago, shortened
from siwc_desktop.ui.kit.layout import hbox, vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity.words import stopwatch

_MOST_REQUESTS = 12
_ICON = 36
#: Lines up with the text beside the icon.
_INDENT = _ICON + 12
_LINE_HEIGHT = 26
_WAITS = {Stage.WAITING_FOR_NETWORK: "offline", Stage.WAITING_TO_RETRY: "refresh"}


class RequestLine(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._what, self.stage = Label(), Pill()
        self._note = Label("", Style.CAPTION, optional=True)
        self.age = Label("", Style.MUTED, wrap=False)
        self.age.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.age.setMinimumWidth(self.fontMetrics().horizontalAdvance("00:00"))
        line = hbox(self._what, self.stage, self.age)
        line.setStretch(0, 1)
        line.addStrut(_LINE_HEIGHT)
        self.setLayout(vbox(line, self._note, spacing=0))

    def draw(self, request: LiveRequest, now: float) -> None:
        self._what.setText(f"{shortened(request.model, 60)} · {request.purpose.label}")
        if self.stage.text() != request.stage.label:
            icon = _WAITS.get(request.stage, "")
            self.stage.set(request.stage.label, Tone.WARNING if icon else Tone.INFO, icon)
        self.age.setText(stopwatch(now - request.started_at))
        self._note.setText(_retry_note(request, now))


def _retry_note(request: LiveRequest, now: float) -> str:
    if request.last_failure is None:
        return ""
    cause = explain(request.last_failure).message
    if request.retry_at is not None and (seconds := round(request.retry_at - now)) > 0:
        return tr("{cause} Next attempt in about {seconds} s.", cause=cause, seconds=seconds)
    if request.retry_at is not None:
        return cause
    return tr("{cause} This is attempt {number}.", cause=cause, number=request.attempt)


class ProcessRow(Row):
    def __init__(self) -> None:
        self._state, self._icon = Pill(), Icon("harness", Tone.SUCCESS, _ICON, disc=True)
        super().__init__("", "", self._state, leading=self._icon, style=Style.STRONG)
        self._restart = Label("", Style.CAPTION, tone=Tone.WARNING, optional=True)
        # It is as high as one request, so that the page holds still while a task runs turn after turn.
        self._rest = Label("", Style.MUTED, optional=True)
        self._rest.setMinimumHeight(_LINE_HEIGHT)
        lines = vbox(spacing=2)
        self.requests = KeyedRows(lines, RequestLine)
        self.below.addLayout(vbox(self._restart, lines, self._rest, spacing=2, margins=(_INDENT, 0, 0, 0)))
        self.below.setSpacing(4)

    def draw(self, process: Process, now: float, listed: Mapping[str | None, Task]) -> None:
        self.title.setText(shortened(process.title, 60))
        self.setAccessibleName(self.title.text())
        self.subtitle.setText(_facts(process, now))
        reasons = [reason.explanation for reason in restart_reasons(process)]
        self._restart.setText("\n".join(reasons))
        state = (tr("Needs a restart"), Tone.WARNING, None) if reasons else (tr("Running"), Tone.INFO, "play")
        if self._state.text() != state[0]:
            self._state.set(*state)
            self._icon.set("harness" if process.host else "flask", state[1])
        others = [request for request in process.requests if request.task not in listed]
        shown, more = others[:_MOST_REQUESTS], len(others) - _MOST_REQUESTS
        for request, line in zip(shown, self.requests.keep([each.id for each in shown]), strict=True):
            line.draw(request, now)
        if more > 0:
            self._rest.setText(trn("{count} more request", "{count} more requests", more))
        elif count := sum(task.owner == process.id for task in listed.values()):
            self._rest.setText(trn("{count} task is under way", "{count} tasks are under way", count))
        else:
            self._rest.setText("" if shown else tr("No request is running"))


def _facts(process: Process, now: float) -> str:
    if process.host is None:
        return tr("A test from the window or the command line")
    started = tr("Started {when}", when=ago(now - process.started_at))
    return (
        f"DSH {shortened(process.host.dsh_version, 40)} · {started}" if process.host.dsh_version else started
    )


class NowGroup(Group):
    def __init__(self, *idle_actions: QWidget) -> None:
        super().__init__(tr("Now"))
        self.processes = KeyedRows(self.card.rows, ProcessRow)
        self._idle = self.add(
            Row(
                tr("No connected DSH is running"),
                tr("Start DSH, or restart it if it is running. It then appears here."),
                *idle_actions,
                leading=Icon("harness", Tone.NEUTRAL, _ICON, disc=True),
                style=Style.STRONG,
            )
        )

    def draw(self, processes: Sequence[Process], now: float, listed: Mapping[str | None, Task]) -> None:
        """`listed` are the open tasks that the page shows."""
        for process, row in zip(processes, self.processes.keep([each.id for each in processes]), strict=True):
            row.draw(process, now, listed)
        self._idle.setVisible(not any(process.host for process in processes))
