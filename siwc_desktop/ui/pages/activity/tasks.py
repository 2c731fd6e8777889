"""The list of tasks. While it is in view, a row keeps its place, and new rows come in at the top."""

from collections import Counter
from collections.abc import Sequence

from PySide6.QtCore import QTimer

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.tasks.board import session_link
from siwc_desktop.core.tasks.task import Task, TaskState, nested
from siwc_desktop.core.usage.live import Process
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.focus import reveal
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.keyed import KeyedRows
from siwc_desktop.ui.kit.labels import Style
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity.task_row import TaskRow
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.continuing import resume

_AT_FIRST = 6
_MORE = 20
#: Making more rows than this would stall the window.
_AT_ONCE = 6
#: Besides the newest: older ones that are open or need attention.
_MOST_OLDER = 10
#: Of one task, while its row is closed and while it is open.
_FEW_SUBAGENTS, _MOST_SUBAGENTS = 3, 30


class TasksGroup(Group):
    def __init__(self, page: Page) -> None:
        self._more = Button(tr("Show more"), self._show_more, Kind.LINK)
        self._continue = Button(tr("Continue all paused tasks"), self._continue_all, Kind.LINK)
        super().__init__(tr("Tasks"), "", self._continue, self._more)
        self._continue.hide()
        #: When the page came into view. What has changed since then stays on show.
        self._since = 0.0
        self._page = page
        self._more.hide()
        self.following = TaskSlot()
        #: None until they have been read.
        self.found: Sequence[Task] | SiwcError | None = None
        self._stored, self._recording = Accounts(), True
        self._newest = _AT_FIRST
        #: The top tasks on show, in their order.
        self._places: list[str] = []
        self._wanted: str | None = None
        self._hosts: object = None
        self.rows = KeyedRows(self.card.rows, lambda: TaskRow(page, self._draw))
        self._icon = Icon("activity", Tone.NEUTRAL, 36, disc=True)
        self._state = self.add(Row("", leading=self._icon, style=Style.STRONG))

    def start(self) -> None:
        async def follow() -> None:
            await self._page.shell.painted.wait()
            is_first = True
            # One more than is shown tells whether there are more.
            async for found in self._page.provider.tasks.follow(self._newest + 1):
                if is_first:
                    self._places, self._since, is_first = [], self._page.provider.clock(), False
                self.found = found
                self._draw()

        self.following.replace(self._page.run(follow()))

    def stop(self) -> None:
        self.following.cancel()

    def refresh(self) -> None:
        provider = self._page.provider
        self._stored, self._recording = provider.read_accounts(), provider.read_settings().record_usage
        self._draw()

    def tick(self, processes: Sequence[Process], now: float) -> None:
        if (hosts := [process.host for process in processes if process.host]) != self._hosts:
            self._hosts = hosts
            self._draw()  # Which sessions can be opened has changed.
        requests = [request for process in processes for request in process.requests]
        for row in self.rows.rows.values():
            row.tick()
            if row.details:
                row.details.draw_live([each for each in requests if each.task == row.task.id], now)

    def show_task(self, task_id: str) -> None:
        self._wanted = task_id
        self._draw()

    @property
    def under_way(self) -> dict[str | None, Task]:
        return {task.id: task for task in self._tasks if task.state.is_open}

    @property
    def _tasks(self) -> Sequence[Task]:
        return () if self.found is None or isinstance(self.found, SiwcError) else self.found

    @property
    def _paused(self) -> list[Task]:
        return [task for task in self._tasks if task.state is TaskState.PAUSED and task.can_continue]

    def _continue_all(self) -> None:
        self._page.run(resume(self._page, self._paused))

    def _is_in_use(self, task: Task) -> bool:
        row = self.rows.rows.get(task.id)
        return row is not None and (
            task.changed_at > self._since
            or row.details is not None
            or row.isAncestorOf(self.focusWidget() or self)
        )

    def _show_more(self) -> None:
        self._newest += _MORE
        self.start()

    def _draw(self) -> None:
        tasks = self._tasks
        tops = [task for task in tasks if task.parent is None]
        self._places = self._placed(tops)
        by_id = {task.id: task for task in tops}
        subagents = Counter(task.root for task in tasks if task.parent)
        shown = list(nested([*(by_id[each] for each in self._places), *self._subagents(subagents)]))
        if later := set([task.id for _, task in shown if task.id not in self.rows.rows][_AT_ONCE:]):
            shown = [each for each in shown if each[1].id not in later]
            QTimer.singleShot(1, self, self._draw)
        processes = self._page.provider.running()
        for (depth, task), row in zip(shown, self.rows.keep([task.id for _, task in shown]), strict=True):
            row.draw(task, depth, subagents[task.id], self._stored, session_link(task, processes))
        self._more.setVisible(len(tops) > len(self._places))
        self._continue.setVisible(any(task.dismissed for task in self._paused))  # Otherwise a notice has it.
        self._draw_state(bool(shown))
        if wanted := self.rows.rows.get(self._wanted):
            self._wanted = None
            wanted.set_open(True)
            wanted.toggle.setFocus()
            reveal(wanted)

    def _placed(self, tops: Sequence[Task]) -> list[str]:
        now = self._page.provider.clock()
        urgent = {
            task.root
            for task in self._tasks
            if task.state.is_open or task.needs_attention(now) or task.continue_at
        }
        older = [task.id for task in tops[self._newest :] if task.id in urgent][:_MOST_OLDER]
        asked = {task.root for task in self._tasks if task.id == self._wanted}
        watched = [task.id for task in tops[self._newest :] if self._is_in_use(task)][:_MORE]
        wanted = {*(task.id for task in tops[: self._newest]), *older, *asked, *watched}
        order = [task.id for task in tops if task.id in wanted]
        kept = [each for each in self._places if each in set(order)]
        first = min(map(order.index, kept), default=0)
        new = [each for each in order if each not in kept]
        return (
            [each for each in new if order.index(each) < first]
            + kept
            + [each for each in new if order.index(each) >= first]
        )

    def _subagents(self, counts: Counter[str]) -> list[Task]:
        """Those that are open come first, where not all can be shown."""
        found, taken = [], Counter[str]()
        own = [task for task in self._tasks if task.parent and task.root in self._places]
        for task in sorted(own, key=lambda task: (task.id != self._wanted, not task.state.is_open)):
            row = self.rows.rows.get(task.root)
            matters = task.state.is_open or self._is_in_use(task) or task.id == self._wanted
            shows_all = counts[task.root] <= _FEW_SUBAGENTS or (row and row.details)
            if (matters or shows_all) and taken[task.root] < _MOST_SUBAGENTS:
                taken[task.root] += 1
                found.append(task)
        return found

    def _draw_state(self, has_rows: bool) -> None:
        icon, tone, text = "activity", Tone.NEUTRAL, ""
        if isinstance(self.found, SiwcError):
            icon, tone, title, text = (
                "warning",
                Tone.WARNING,
                tr("The tasks cannot be read"),
                self.found.in_full,
            )
        elif not self._recording:
            title = tr("Tasks are not recorded")
            text = tr(
                "Turn on Record, under Usage, to see each task here. Sessions still stay on their accounts."
            )
        elif self.found is None:
            title = tr("Reading the tasks…")
        else:
            title, text = (
                tr("No tasks yet"),
                tr("Send a message in DSH to a model of your plan, and it appears here."),
            )
        self._icon.set(icon, tone)
        self._state.title.setText(title)
        self._state.subtitle.setText(text)
        self._state.setVisible(not (has_rows and self._recording))
