"""The paused tasks in DSH's notice, and the question of when to continue them. No I/O."""

from collections.abc import Sequence

from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.status import Severity
from siwc_desktop.core.tasks import words
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.dsh.bridge.card.facts import Facts
from siwc_desktop.dsh.bridge.card.shapes import (
    Button,
    CancelTime,
    Continue,
    ContinueAt,
    DismissTasks,
    Input,
    Moment,
    Row,
)


def paused_row(facts: Facts) -> Row | None:
    plan, root = facts.plan, facts.session.root
    tasks = sorted(facts.paused, key=lambda task: not (root and task.id == root.id))
    if not tasks:
        return None
    # Under another notice, that one has the main button and Dismiss.
    is_alone = plan.problem is None
    buttons = _buttons(tasks, can_send=plan.can_send, primary=is_alone)
    if is_alone and (ids := unscheduled(tasks)):
        buttons += (Button(tr("Dismiss"), DismissTasks(ids)),)
    shared = _time(tasks)
    items = (
        Row(
            task.id,
            task.name,
            "" if task.continues else task.how_to_resume,
            _buttons([task], can_send=plan.can_send) if len(tasks) > 1 else (),
            times=() if shared else _time([task]),
            opens=task.id,
        )
        for task in tasks
    )
    return Row(
        "paused",
        trn("{count} task is paused", "{count} tasks are paused", len(tasks)),
        buttons=buttons,
        tone=Severity.WARNING if is_alone else None,
        times=shared,
        items=tuple(items),
        more=tr("Show all"),
    )


def unscheduled(tasks: Sequence[Task]) -> tuple[str, ...]:
    """Those that Dismiss takes off the notice. A set time must stay in sight."""
    return tuple(task.id for task in tasks if task.continue_at is None)


def time_question(action: ContinueAt, resets_at: float | None) -> Row:
    asked = words.time_question(len(action.tasks))
    buttons = Button(tr("Cancel")), Button(asked.yes, action, primary=True)
    return Row(
        "question",
        asked.title,
        asked.text,
        buttons,
        input=Input("time", tr("Date and time"), str(resets_at or "")),
    )


def _buttons(tasks: Sequence[Task], *, can_send: bool, primary: bool = False) -> tuple[Button, ...]:
    buttons = []
    if can_send and (ids := tuple(task.id for task in tasks if task.continues)):
        label = tr("Continue all") if len(tasks) > 1 else tr("Continue")
        buttons.append(Button(label, Continue(ids), primary=primary))
        if set(ids) & set(unscheduled(tasks)):
            buttons.append(Button(tr("Continue at…"), ContinueAt(ids)))
    scheduled = tuple(task.id for task in tasks if task.continue_at)
    if len(scheduled) >= min(len(tasks), 2):  # One among several has a button of its own.
        buttons.append(Button(tr("Cancel set time"), CancelTime(scheduled)))
    return tuple(buttons)


def _time(tasks: Sequence[Task]) -> tuple[Moment, ...]:
    """The set time, if they all have the same."""
    at, *others = {task.continue_at for task in tasks}
    return (Moment(tr("Continues: {time}"), at),) if at and not others else ()
