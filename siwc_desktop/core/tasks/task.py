"""A task, its states and their words. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import PureWindowsPath
from typing import NamedTuple

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.base.i18n import N_, sentences, tr
from siwc_desktop.base.text import printable
from siwc_desktop.core.accounts.status import Severity
from siwc_desktop.core.usage.entries import CANCELLED, OK, Purpose
from siwc_desktop.core.usage.misses import Miss
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.reports import Totals

MAX_TITLE_LENGTH = 200
#: The user can lift these, and then wants the task to go on.
PAUSING_CODES = (Code.USAGE_LIMIT_REACHED, Code.SIGN_IN_REQUIRED, Code.SIGNED_OUT, Code.KEY_LOST)


class TaskState(StrEnum):
    RUNNING = "running"
    #: For an answer or an approval.
    NEEDS_YOU = "needs-you"
    #: For the network or the service.
    WAITING = "waiting"
    PAUSED = "paused"
    STOPPED = "stopped"
    DONE = "done"

    @property
    def label(self) -> str:
        return tr(_LABELS[self])

    @property
    def is_open(self) -> bool:
        """Whether its turn has yet to end."""
        return self in (TaskState.RUNNING, TaskState.NEEDS_YOU, TaskState.WAITING)


_LABELS = {
    TaskState.RUNNING: N_("Running"),
    TaskState.NEEDS_YOU: N_("Needs you"),
    TaskState.WAITING: N_("Waiting"),
    TaskState.PAUSED: N_("Paused"),
    TaskState.STOPPED: N_("Stopped"),
    TaskState.DONE: N_("Done"),
}


class Task(msgspec.Struct, frozen=True, gc=False):
    """One session of DSH. Its state and times are those of its latest run, and its totals those of all."""

    id: str
    #: The task at the top, which is this one unless it is a subagent.
    root: str
    parent: str | None
    title: str
    folder: str
    dsh_home: str
    profile: str
    #: An ID. Empty if there was none to use.
    account: str
    model: str
    state: TaskState
    #: What ended it, or what it waits for: a code, or a deadline's token. None if the user stopped it.
    code: str | None
    started_at: float
    changed_at: float
    #: The `live.Process` that ran it.
    owner: str
    #: Whether its DSH can start it again when asked from outside.
    continues: bool
    #: The user has seen why it ended, so it needs no more attention.
    dismissed: bool = False
    # These are not columns of its row.
    totals: Totals = Totals()
    continue_at: float | None = None
    #: The next step, if its account cannot send. A limit may have reset, so it is no obstacle.
    obstacle: str = ""
    is_limited: bool = False

    @property
    def name(self) -> str:
        """One harmless line."""
        fallback = tr("Subagent") if self.parent else tr("Untitled task")
        return printable(self.title, MAX_TITLE_LENGTH) or fallback

    @property
    def project(self) -> str:
        return printable(project_of(self.folder), MAX_TITLE_LENGTH)

    @property
    def error(self) -> SiwcError | None:
        return explain(self.code) if self.code else None

    @property
    def severity(self) -> Severity:
        if self.state is TaskState.STOPPED and self.code:
            return Severity.ERROR
        if self.state in (TaskState.NEEDS_YOU, TaskState.WAITING, TaskState.PAUSED):
            return Severity.WARNING
        return Severity.SUCCESS if self.state is TaskState.DONE else Severity.NEUTRAL

    @property
    def is_unfinished(self) -> bool:
        """Whether it can go on. A subagent goes on through its parent."""
        return self.state in (TaskState.PAUSED, TaskState.STOPPED) and self.parent is None

    @property
    def is_paused(self) -> bool:
        """Whether a notice lists it."""
        return self.state is TaskState.PAUSED and self.is_unfinished and not self.dismissed

    @property
    def next_step(self) -> str:
        if self.state.is_open or not (error := self.error):
            return ""
        is_cured = self.code in PAUSING_CODES and not (
            self.is_limited and error.code is Code.USAGE_LIMIT_REACHED
        )
        step = self.obstacle or ("" if is_cured else error.next_step)
        if self.parent:
            return step
        if self.continues:
            return step or tr("Continue the task.")
        return sentences(self.obstacle if error.code is Code.TASK_INTERRUPTED else step, self.how_to_resume)

    @property
    def can_continue(self) -> bool:
        return self.is_unfinished and self.continues and not self.obstacle

    def needs_attention(self, now: float) -> bool:
        if not self.is_unfinished:
            return self.state is TaskState.NEEDS_YOU
        is_news = self.state is TaskState.PAUSED or (self.code is not None and now - self.changed_at < DAY)
        return is_news and not self.dismissed and self.continue_at is None

    def seconds(self, now: float) -> float:
        return max(0, (now if self.state.is_open else self.changed_at) - self.started_at)

    @property
    def how_to_resume(self) -> str:
        """For a task that cannot be continued from outside."""
        task_id = printable(self.id, 100)
        if self.profile == "headless":
            command = f"dsh --profile headless --session-id {task_id} continue"
            return tr("To resume it, run this in its folder: {command}", command=command)
        return tr("Resume the session {id} from the program that started it, and send a message.", id=task_id)


class Attempt(NamedTuple):
    """One of a task's requests."""

    at: float
    model: str
    purpose: Purpose
    outcome: str
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    #: It failed, and the task did not recover.
    ended_task: bool
    miss: Miss | None

    @property
    def failed(self) -> bool:
        return self.outcome not in (OK, CANCELLED)


def project_of(folder: str) -> str:
    """The last part of a folder, of any system."""
    return PureWindowsPath(folder).name or folder


def nested(tasks: Iterable[Task]) -> Iterator[tuple[int, Task]]:
    """Each task in the given order and with its depth, followed by its subagents, the oldest first."""
    known = {task.id: task for task in tasks}
    children = defaultdict(list)
    for task in known.values():
        above = task.parent if task.parent in known else task.root if task.root in known else None
        children[None if above == task.id else above].append(task)
    waiting = [(0, task) for task in reversed(children[None])]
    while waiting:
        depth, task = waiting.pop()
        yield depth, task
        waiting += [
            (depth + 1, each) for each in sorted(children[task.id], key=lambda each: -each.started_at)
        ]
