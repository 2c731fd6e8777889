"""Continuing tasks from the window: now, or at a time that the user picks."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.core.tasks.words import time_question
from siwc_desktop.core.usage.periods import HOUR, day_of
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.kit.groups import ProblemLabel
from siwc_desktop.ui.kit.inputs import Combo, Field
from siwc_desktop.ui.kit.layout import hbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import Page

#: A weekly limit fits.
_DAYS_OFFERED = 8


def day_name(day: date, now: float) -> str:
    names = {-1: tr("Yesterday"), 0: tr("Today"), 1: tr("Tomorrow")}
    return names.get((day - day_of(now)).days) or day.isoformat()


def moment_name(moment: float, now: float) -> str:
    return f"{day_name(day_of(moment), now)} {datetime.fromtimestamp(moment):%H:%M}"


async def resume(page: Page, tasks: Sequence[Task]) -> None:
    page.clear_error()
    await page.provider.tasks.resume(tasks)
    page.toast(trn("{count} task goes on", "{count} tasks go on", len(tasks)))


def continue_button(page: Page, tasks: Sequence[Task], kind: Kind = Kind.SECONDARY) -> Button:
    text = tr("Continue all") if len(tasks) > 1 else tr("Continue")
    work = TaskSlot()  # Disabling the button would take the keyboard's place from it.
    return Button(text, lambda: None if work.running else work.replace(page.run(resume(page, tasks))), kind)


def continue_at_button(page: Page, tasks: Sequence[Task], stated: float | None = None) -> Button:
    """`stated` is a reset time that the service gave, which the dialog then starts on."""

    async def schedule() -> None:
        if at := await _ask_time(page, len(tasks), stated):
            page.clear_error()
            await page.provider.tasks.resume(tasks, at)

    return Button(tr("Continue at…"), lambda: page.run(schedule()))


def cancel_button(page: Page, tasks: Sequence[Task], kind: Kind = Kind.SECONDARY) -> Button:
    return Button(
        tr("Cancel") if kind is Kind.LINK else tr("Cancel set time"),
        lambda: page.run(page.provider.tasks.cancel(tasks)),
        kind,
    )


async def _ask_time(page: Page, count: int, stated: float | None) -> float | None:
    clock = page.provider.clock
    now = clock()
    start = datetime.fromtimestamp(math.ceil(stated / 60) * 60 if stated and stated > now else now + HOUR)
    days = sorted({start.date(), *(day_of(now) + timedelta(ahead) for ahead in range(_DAYS_OFFERED))})
    question = time_question(count)
    dialog = Dialog(page, question.title, question.text)
    day = Combo(tr("Day"), [(each.toordinal(), day_name(each, now)) for each in days], lambda _: check())
    of_day, note = Field(tr("Time")), ProblemLabel()
    dialog.body.addLayout(hbox(day, of_day))
    dialog.body.addWidget(note)
    dialog.add_button(tr("Cancel"), 0)
    accept = dialog.add_button(question.yes, 1, Kind.PRIMARY)

    def chosen() -> float | None:
        typed = re.fullmatch(r"([01]?[0-9]|2[0-3])[:：.]([0-5][0-9])", of_day.text().strip())
        if not (typed and (ordinal := day.value())):
            return None
        return datetime.combine(date.fromordinal(ordinal), time(int(typed[1]), int(typed[2]))).timestamp()

    def check() -> None:
        if (at := chosen()) is None:
            problem = tr("Give a time such as 18:30.")
        else:
            problem = "" if at > clock() else tr("That time has passed.")
        note.set(problem)
        of_day.set_invalid(bool(problem))
        accept.setEnabled(not problem)

    day.set_value(start.toordinal())
    of_day.setText(f"{start:%H:%M}")
    of_day.textChanged.connect(check)
    of_day.selectAll()
    of_day.setFocus()
    return chosen() if await dialog.ask() else None
