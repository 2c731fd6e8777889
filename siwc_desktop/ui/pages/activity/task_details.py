"""An open task's row: why it stopped and what to do, then its requests."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget
from shiboken6 import isValid

from siwc_desktop.base.codes import Action
from siwc_desktop.base.errors import explain
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.store import Account
from siwc_desktop.core.tasks.task import PAUSING_CODES, Attempt, Task, TaskState
from siwc_desktop.core.tasks.words import move_question
from siwc_desktop.core.usage.entries import CANCELLED, OK
from siwc_desktop.core.usage.live import LiveRequest
from siwc_desktop.core.usage.misses import Miss
from siwc_desktop.core.usage.spending import extra_credits
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.focus import keeping_focus
from siwc_desktop.ui.kit.keyed import KeyedRows
from siwc_desktop.ui.kit.labels import Label, Line, Style, set_tooltip
from siwc_desktop.ui.kit.layout import STRETCH, boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity import words
from siwc_desktop.ui.pages.activity.now import RequestLine
from siwc_desktop.ui.pages.activity.words import compact
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.continuing import cancel_button, continue_at_button, continue_button

_AT_FIRST = 6
_AT_MOST = 60


class TaskDetails(QWidget):
    def __init__(self, page: Page, toggle: QWidget) -> None:
        super().__init__()
        self._page, self._toggle = page, toggle
        self._drawn: object = None
        self._counted: object = None
        self._wanted = _AT_FIRST
        self._reading = TaskSlot()
        self._cause, self._step = Label(optional=True), Label("", Style.MUTED, optional=True)
        self._buttons = vbox(spacing=6)
        self._actions = boxed(self._buttons)
        self._folder, self._summary = Label("", Style.CAPTION, optional=True), Label("", Style.CAPTION)
        self._menu = MenuButton(tr("More for this task"), self._entries)
        facts = hbox(vbox(self._folder, self._summary, spacing=2), self._menu)
        facts.setStretch(0, 1)
        live = vbox(spacing=2)
        self._live = KeyedRows(live, RequestLine)
        self._table = QGridLayout()
        self._table.setHorizontalSpacing(14)
        self._table.setVerticalSpacing(3)
        self._table.setColumnStretch(1, 1)
        self._more = Button(tr("Show earlier requests"), self._show_more, Kind.LINK)
        self._more.hide()
        why = vbox(self._cause, self._step, spacing=2)
        self.setLayout(vbox(why, self._actions, facts, live, self._table, hbox(self._more, STRETCH)))

    def draw(self, task: Task) -> None:
        self._task = task
        if (
            state := (task.state, task.code, task.continue_at, task.can_continue, task.next_step)
        ) != self._drawn:
            self._drawn = state
            with keeping_focus(self._actions, self._toggle):
                self._draw_why(task)
        self._folder.setText(task.folder)
        totals = task.totals
        requests = trn("{count} request", "{count} requests", totals.requests)
        counts = {
            "sent": totals.input_tokens,
            "cached": totals.cached_tokens,
            "received": totals.output_tokens,
        }
        tokens = tr(
            "{sent} tokens in, {cached} of them cached, {received} out",
            **{key: compact(count) for key, count in counts.items()},
        )
        self._summary.setText(f"{requests} · {tokens}")
        if (counted := (totals, task.state)) != self._counted:
            self._counted = counted
            self._read()

    def draw_live(self, requests: Sequence[LiveRequest], now: float) -> None:
        # By purpose, so that a line stays through step after step.
        latest = {request.purpose: request for request in requests}
        for request, line in zip(latest.values(), self._live.keep(list(latest)), strict=True):
            line.draw(request, now)

    def _draw_why(self, task: Task) -> None:
        page, error = self._page, task.error
        if task.state is TaskState.NEEDS_YOU:
            self._cause.setText(tr("It waits in DSH for an answer or an approval."))
        elif task.state is TaskState.STOPPED and not error:
            self._cause.setText(tr("It was stopped in DSH."))
        else:
            self._cause.setText(error.message if error else "")
        # The limit's next step is only the address behind the button.
        is_address = task.is_limited and error and error.code.action is Action.MANAGE_USAGE
        unreachable = task.how_to_resume if task.is_unfinished and not task.continues else ""
        self._step.setText(unreachable if is_address or not error else task.next_step)
        clear(self._buttons)
        if task.obstacle:
            mending = page.action_buttons(Action.ACCOUNT)
        elif error and not task.state.is_open and (is_address or task.code not in PAUSING_CODES):
            mending = page.error_buttons(error)
        else:
            mending = []
        going_on = []
        if task.can_continue:
            later = cancel_button(page, [task]) if task.continue_at else continue_at_button(page, [task])
            going_on = [continue_button(page, [task]), later]
        # Four buttons do not fit the smallest window.
        for line in filter(None, (mending, going_on) if len(mending) > 1 else (mending + going_on,)):
            self._buttons.addLayout(hbox(*line, STRETCH))
        self._actions.setVisible(bool(mending or going_on))

    def _entries(self) -> Iterator[tuple[str, Handler] | None]:
        page, task = self._page, self._task
        if task.needs_attention(page.provider.clock()) and task.is_unfinished:
            yield tr("Dismiss"), lambda: page.run(page.provider.tasks.dismiss([task]))
        yield tr("Copy its ID"), lambda: page.copy(task.id)
        for account in () if task.parent else page.provider.read_accounts().accounts:
            if account.id != task.account and page.provider.account_status(account).is_signed_in:
                yield tr("Move to {account}…", account=account.label), partial(self._move, account)

    def _move(self, account: Account) -> None:
        page, task = self._page, self._task

        async def ask() -> None:
            if await confirm(page, *move_question(account)):
                await page.provider.move_session(task.root, account.id)

        page.run(ask())

    def _show_more(self) -> None:
        self._wanted = _AT_MOST
        self._read()

    def _read(self) -> None:
        async def read() -> None:
            found = await asyncio.to_thread(
                self._page.provider.tasks.attempts, self._task.id, self._wanted + 1
            )
            if isValid(self):
                self._more.setVisible(len(found) > self._wanted == _AT_FIRST)
                self._draw_attempts(found[: self._wanted])

        self._reading.replace(self._page.run(read()))

    def _draw_attempts(self, attempts: Sequence[Attempt]) -> None:
        clear(self._table)
        answered, row = set(), 0
        for attempt in attempts:
            text, tone = _outcome(attempt, recovered=attempt.purpose in answered)
            if attempt.outcome == OK:
                answered.add(attempt.purpose)
            outcome = Label(text, Style.CAPTION, tone=tone, wrap=False)
            outcome.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            what = explain(attempt.outcome).message if attempt.failed else attempt.model
            cells = (
                Label(f"{datetime.fromtimestamp(attempt.at):%m-%d %H:%M:%S}", Style.CAPTION, wrap=False),
                Line(f"{attempt.purpose.label} · {what}", Style.CAPTION),
                outcome,
            )
            if attempt.failed:
                set_tooltip(outcome, attempt.outcome)
            for column, cell in enumerate(cells):
                self._table.addWidget(cell, row, column)
            row += 1
            if attempt.miss:
                self._table.addWidget(
                    Label(_miss_text(attempt.miss, attempt.model), Style.CAPTION), row, 1, 1, 2
                )
                row += 1


def _miss_text(miss: Miss, model: str) -> str:
    facts = [tr("Cache miss of {count} tokens", count=compact(miss.tokens)), miss.cause.label]
    if extra := extra_credits(model, miss.tokens):
        facts.append(tr("{amount} extra", amount=words.credits(extra)))
    return " · ".join(facts)


def _outcome(attempt: Attempt, *, recovered: bool) -> tuple[str, Tone | None]:
    if attempt.ended_task:
        return tr("Ended the task"), Tone.DANGER
    if attempt.failed:
        return (tr("Recovered"), None) if recovered else (tr("Failed"), Tone.WARNING)
    if attempt.outcome == CANCELLED:
        return tr("Cancelled"), None
    return tr(
        "{sent} in, {received} out",
        sent=compact(attempt.input_tokens),
        received=compact(attempt.output_tokens),
    ), None
