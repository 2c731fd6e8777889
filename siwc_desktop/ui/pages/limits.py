"""A notice for each account that has met its limit or has paused tasks."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from siwc_desktop.base.codes import Action, Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.accounts.store import Account
from siwc_desktop.core.tasks.board import paused_on
from siwc_desktop.core.tasks.task import Task
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import Notice, announce
from siwc_desktop.ui.kit.focus import keeping_focus
from siwc_desktop.ui.kit.groups import ProblemLabel
from siwc_desktop.ui.kit.keyed import KeyedRows
from siwc_desktop.ui.kit.labels import Label, Line, Style
from siwc_desktop.ui.kit.layout import STRETCH, boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.continuing import cancel_button, continue_at_button, continue_button, moment_name

_AT_FIRST, _AT_MOST = 3, 50


def check_now(
    page: Page, account: Account, say: Callable[[str | None], object], *busy: QWidget
) -> asyncio.Task[None]:
    """One small request. `say` shows that the limit still holds; the rest is in its notice."""

    async def check() -> None:
        await page.shell.warmed.wait()
        await page.provider.probe(account_id=account.id)
        page.toast(tr("ChatGPT answered on {account}", account=account.label))

    def failed(error: SiwcError) -> None:
        if error.code is Code.USAGE_LIMIT_REACHED:
            say(text := tr("The limit has not reset yet."))
            announce(page, text)
        else:
            page.show_error(error, lambda: check_now(page, account, say))

    page.clear_error()
    say(None)
    return page.run(check(), busy=busy, on_error=failed)


class _AccountNotice(Notice):
    def __init__(self, page: Page) -> None:
        super().__init__(on_dismiss=lambda: page.run(self._dismiss()))
        self._page = page
        self._drawn_head: object = None
        self._drawn: object = None
        self._most = _AT_FIRST
        self._tasks = vbox(spacing=0)
        self._problem = ProblemLabel()
        self._words.addWidget(self._problem)
        self._list = boxed(self._tasks)
        self._words.addWidget(self._list)

    def draw(self, account: Account, status: PlanStatus, tasks: Sequence[Task]) -> None:
        self._account, self._status, self._paused = account, status, tasks
        now = self._page.provider.clock()
        listed = [(task.id, task.name, task.continue_at, task.continues) for task in tasks]
        if (head := (status.state, status.limited_at is None and len(tasks))) != self._drawn_head:
            self._drawn_head = head
            self._draw_head(status, len(tasks))
        if (state := (status.state, status.resets_at, listed, self._most)) != self._drawn:
            self._drawn = state
            with keeping_focus(self._list):
                self._draw_tasks(status, now)
        facts = [account.label]
        if status.limited_at:
            facts.append(tr("First refused: {time}", time=moment_name(status.limited_at, now)))
        if status.resets_at:
            facts.append(tr("ChatGPT said to try again: {time}", time=moment_name(status.resets_at, now)))
        self.detail.setText(" · ".join(facts))

    def _draw_head(self, status: PlanStatus, count: int) -> None:
        page = self._page
        if status.limited_at:
            check: Button = Button(tr("Check now"), lambda: check_now(page, self._account, self._say, check))
            self.set(Tone.WARNING, status.title, status.text, page.manage_usage_button(Kind.PRIMARY), check)
            return
        self._say(None)
        title = trn("{count} task is paused", "{count} tasks are paused", count)
        if status.can_send:
            self.set(Tone.INFO, title)
        else:
            text = tr("Sign in to this account first.")
            self.set(Tone.WARNING, title, text, *page.action_buttons(Action.ACCOUNT))

    def _draw_tasks(self, status: PlanStatus, now: float) -> None:
        page, tasks = self._page, self._paused
        clear(self._tasks)
        self._tasks.setContentsMargins(0, 8 if tasks else 0, 0, 0)
        if tasks and status.limited_at:
            self._tasks.addWidget(Label(tr("Paused tasks"), Style.STRONG))
        for task in tasks[: self._most]:
            line = hbox()
            line.addWidget(Line(" · ".join(filter(None, (task.name, task.project)))), 1)
            line.addStrut(26)
            self._tasks.addLayout(line)
            if not task.continues:
                self._tasks.addWidget(Label(task.how_to_resume, Style.CAPTION))
            elif task.continue_at:
                when = tr("Continues: {time}", time=moment_name(task.continue_at, now))
                line.addWidget(Label(when, Style.CAPTION, wrap=False))
                line.addWidget(_named(cancel_button(page, [task], Kind.LINK), task))
            elif status.can_send and len(tasks) > 1:
                line.addWidget(_named(continue_button(page, [task], Kind.LINK), task))
        if (more := len(tasks) - self._most) > 0:
            text = trn("{count} more task", "{count} more tasks", more)
            rest = (
                Button(text, self._show_all, Kind.LINK)
                if self._most == _AT_FIRST
                else Label(text, Style.CAPTION)
            )
            self._tasks.addLayout(hbox(rest, STRETCH))
        if status.can_send and (able := [task for task in tasks if task.continues]):
            kind = Kind.SECONDARY if status.limited_at else Kind.PRIMARY
            buttons = [continue_button(page, able, kind), continue_at_button(page, able, status.resets_at)]
            if len(timed := [task for task in able if task.continue_at]) > 1:
                buttons.append(cancel_button(page, timed))
            self._tasks.addLayout(hbox(*buttons, STRETCH, margins=(0, 7, 0, 0)))

    def _show_all(self) -> None:
        self._most = _AT_MOST
        self.draw(self._account, self._status, self._paused)

    def _say(self, text: str | None) -> None:
        if isValid(self):
            self._problem.set(text, tone=Tone.WARNING)

    async def _dismiss(self) -> None:
        provider, tasks = self._page.provider, self._paused
        await provider.dismiss_limit(self._account.id)
        await provider.tasks.dismiss([task for task in tasks if not task.continue_at])


def _named(button: Button, task: Task) -> Button:
    button.setAccessibleName(tr("{name}: {value}", name=button.text(), value=task.name))
    return button


class LimitNotices(QWidget):
    """Call `refresh` from the page's, and `start` and `stop` as it comes into view and leaves."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._tasks: Sequence[Task] = ()
        self._following = TaskSlot()
        column = vbox(spacing=12)
        self.setLayout(column)
        self._notices = KeyedRows(column, lambda: _AccountNotice(page))
        self.hide()

    def start(self) -> None:
        self._following.replace(self._page.run(self._follow()))

    def stop(self) -> None:
        self._following.cancel()

    def refresh(self) -> None:
        provider = self._page.provider
        stored = provider.read_accounts()
        found = [
            (account, provider.account_status(account), paused_on(self._tasks, account.id, stored.active_id))
            for account in stored.accounts
        ]
        shown = [(account, status, tasks) for account, status, tasks in found if status.limited_at or tasks]
        for parts, notice in zip(shown, self._notices.keep([each[0].id for each in shown]), strict=True):
            notice.draw(*parts)
        self.setVisible(bool(shown))

    async def _follow(self) -> None:
        await self._page.shell.painted.wait()
        async for found in self._page.provider.tasks.follow():
            self._tasks = () if isinstance(found, SiwcError) else found  # The list of tasks reports it.
            with suppress(SiwcError):  # The page reports a broken file.
                self.refresh()
