"""One task in the list. Closed, it is always two lines high, so that no change moves the others."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.tasks.task import Task, TaskState
from siwc_desktop.core.tasks.words import account_label, duration
from siwc_desktop.core.usage.reports import Totals
from siwc_desktop.ui.kit.buttons import IconButton
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.indicators import Pill
from siwc_desktop.ui.kit.labels import Label, Line, Style, ago, set_tooltip, shortened
from siwc_desktop.ui.kit.layout import boxed, hbox, vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity import words
from siwc_desktop.ui.pages.activity.task_details import TaskDetails
from siwc_desktop.ui.pages.base import TONES, Page
from siwc_desktop.ui.pages.continuing import moment_name

_BUTTON = 26
_INDENT = 22
_DEEPEST = 3
_ICONS = {
    TaskState.RUNNING: "play",
    TaskState.NEEDS_YOU: "account",
    TaskState.WAITING: "refresh",
    TaskState.PAUSED: "pause",
    TaskState.STOPPED: "stop",
    TaskState.DONE: "check",
}


def cost(totals: Totals) -> str:
    """Tokens are counted as under Usage, without the cached ones."""
    if totals.credits is None or not totals.tokens:
        return tr("{count} tokens", count=words.compact(totals.uncached_tokens))
    return words.credits(totals.credits)


class TaskRow(QWidget):
    def __init__(self, page: Page, on_toggle: Callable[[], object]) -> None:
        super().__init__()
        self._page, self._on_toggle = page, on_toggle
        self.details: TaskDetails | None = None
        self.toggle = IconButton("chevron-right", "", lambda: self.set_open(self.details is None))
        self._link = IconButton("external", tr("Open in DSH"), self._open_in_dsh)
        keeps_room = self._link.sizePolicy()
        keeps_room.setRetainSizeWhenHidden(True)
        self._link.setSizePolicy(keeps_room)
        for button in (self.toggle, self._link):
            button.setFixedSize(_BUTTON, _BUTTON)
        self.title, self.facts = Line("", Style.STRONG), Line("", Style.CAPTION)
        self.state, self.figures = Pill(), Label("", Style.CAPTION, wrap=False)
        first, second = hbox(self.title, self.state), hbox(self.facts, self.figures, spacing=12)
        first.setStretch(0, 1)
        second.setStretch(0, 1)
        line = hbox(self.toggle, vbox(first, second, spacing=2), self._link, spacing=6)
        line.setStretch(1, 1)
        self._head = boxed(line)
        self._column = vbox(self._head)
        self.setLayout(self._column)

    def draw(self, task: Task, depth: int, subagents: int, stored: Accounts, link: str | None) -> None:
        self.task, self._address = task, link
        self._column.setContentsMargins(8 + _INDENT * min(depth, _DEEPEST), 9, 8, 9)
        self.title.setText(task.name)
        self.setAccessibleName(task.name)
        self.toggle.setAccessibleName(tr("Details of {task}", task=task.name))
        own = [tr("Subagent")] if task.parent and task.title else []
        place = own if task.parent else [shortened(task.project, 20), account_label(task, stored)]
        count = [trn("{count} subagent", "{count} subagents", subagents)] if subagents else []
        self.facts.setText(" · ".join(filter(None, (*place, task.model, *count))))
        tone = Tone.INFO if task.state is TaskState.RUNNING else TONES[task.severity]
        self.state.set(task.state.label, tone, _ICONS[task.state])
        self._link.setVisible(link is not None and (task.parent is None or task.state is TaskState.NEEDS_YOU))
        self._link.setAccessibleName(tr("Open {task} in DSH", task=task.name))
        if self.details:
            self.details.draw(task)
        self.tick()

    def tick(self) -> None:
        task, now = self.task, self._page.provider.clock()
        if task.continue_at:
            times = [tr("Continues: {time}", time=moment_name(task.continue_at, now))]
        else:
            times = ["" if task.state.is_open else ago(now - task.changed_at), duration(task.seconds(now))]
        self.figures.setText(" · ".join(filter(None, (*times, cost(task.totals)))))

    def set_open(self, wanted: bool) -> None:
        if wanted == (self.details is not None):
            return
        if self.details:
            relay.release(self.details)
            self.details.hide()
            self.details.deleteLater()
            self.details = None
        else:
            self.details = TaskDetails(self._page, self.toggle)
            self.details.setContentsMargins(_BUTTON + 6, 0, _BUTTON + 6, 3)
            self._column.addWidget(self.details)
            self.details.draw(self.task)
        self.toggle.set_icon("chevron-down" if wanted else "chevron-right")
        set_tooltip(self.toggle, tr("Hide the details") if wanted else tr("Show the details"))
        self._on_toggle()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and self._head.geometry().contains(
            event.position().toPoint()
        ):
            self.toggle.click()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()  # Otherwise the release goes to the page.

    def _open_in_dsh(self) -> None:
        if self._address:
            self._page.open_url(self._address)
