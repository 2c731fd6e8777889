"""Remove everything. The data goes only once the window has closed, so that nothing writes it back."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import CHATGPT_URL
from siwc_desktop.dsh.plugin.patch_edits import PatchEdit
from siwc_desktop.dsh.plugin.plans import Description
from siwc_desktop.reset.flow import Outcome, Reset, ResetPlan
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.dialogs import Dialog, confirm
from siwc_desktop.ui.kit.feedback import Notice, Progress
from siwc_desktop.ui.kit.groups import PADDING, Group
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import boxed, vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.plans import fitted, step_view

if TYPE_CHECKING:
    from siwc_desktop.ui.shell.window import Window


class _Working(Dialog):
    """Keeps the user from changing anything meanwhile. Only `on_cancel` can end it early."""

    def __init__(self, window: QWidget, text: str, on_cancel: Handler | None) -> None:
        super().__init__(window, tr("Remove everything"))
        self._on_cancel = on_cancel
        self.progress = Progress(text, on_cancel)
        if line := self.progress.layout():
            line.setContentsMargins(0, 6, 0, 0)
        self.body.addWidget(self.progress)

    def reject(self) -> None:
        if self._on_cancel:
            self._on_cancel()


@asynccontextmanager
async def _working(window: QWidget, text: str, on_cancel: Handler | None = None) -> AsyncIterator[Progress]:
    dialog = _Working(window, text, on_cancel)
    showing = asyncio.ensure_future(dialog.ask())
    await asyncio.sleep(0)  # It is open before any work begins.
    try:
        yield dialog.progress
    finally:
        showing.cancel()
        await asyncio.wait([showing])


async def remove_everything(window: Window) -> None:
    reset = Reset(window.context.provider, window.context.harness)
    plan = await _plan(window, reset)
    while plan.blockers:
        text = tr("Nothing was changed.")
        body = _body(window, [Notice(Tone.WARNING, each.message, each.next_step) for each in plan.blockers])
        if not await confirm(window, tr("Nothing can be removed yet"), text, tr("Try again"), body=body):
            return
        plan = await _plan(window, reset)
    if not await _agrees(window, plan):
        return
    try:
        async with _working(window, tr("Disconnecting DSH…")) as progress:
            await reset.disconnect(plan)
            progress.set(tr("Revoking access…"))
            await reset.revoke(plan)
    except SiwcError:
        window.page.reload()
        raise
    window.last_step = partial(_erase, window, reset, plan)
    window.closed.set()


async def _plan(window: Window, reset: Reset) -> ResetPlan:
    task = asyncio.current_task()
    async with _working(window, tr("Looking for what to remove…"), task.cancel if task else None):
        return await reset.plan()


async def _agrees(window: Window, plan: ResetPlan) -> bool:
    parts: list[QWidget] = [
        *(Notice(Tone.WARNING, "", text) for text in plan.warnings),
        *_group(tr("This will"), plan.steps),
        *_group(tr("This stays"), plan.staying),
        *map(_edit_notice, plan.leaving.edits),
    ]
    text = tr("This cannot be undone. SIWC Desktop quits afterwards.")
    title, action = tr("Remove everything?"), tr("Remove everything")
    return await confirm(window, title, text, action, destructive=True, body=_body(window, parts))


async def _erase(window: Window, reset: Reset, plan: ResetPlan) -> None:
    try:
        outcome = await reset.erase(plan)
        text = tr("The rest was removed.")
    except SiwcError as error:
        outcome, text = Outcome([error], plan.leaving.edits, []), ""
    if outcome.problems or outcome.edits or outcome.notes:
        dialog = Dialog(None, tr("Something is left for you to do"), text, width=560)
        parts: list[QWidget] = [
            *(_problem_notice(window, problem) for problem in outcome.problems),
            *map(_edit_notice, outcome.edits),
            *(Notice(Tone.INFO, "", note) for note in outcome.notes),
        ]
        dialog.body.addWidget(_body(window, parts))
    else:
        dialog = Dialog(None, tr("Everything was removed"), tr("You can now uninstall SIWC Desktop."))
    dialog.add_button(tr("Quit"), 0, Kind.PRIMARY).setFocus()
    await dialog.ask()


def _body(window: QWidget, parts: Iterable[QWidget]) -> QWidget:
    content = boxed(vbox(*parts, spacing=12))
    content.setAccessibleName(tr("Remove everything"))
    return fitted(content, window)


def _group(title: str, steps: Sequence[Description]) -> list[Group]:
    if not steps:
        return []
    group = Group(title)
    for step in steps:
        group.add(step_view(step, (PADDING, 8, PADDING, 8)))
    return [group]


def _edit_notice(edit: PatchEdit) -> Notice:
    notice = Notice(Tone.WARNING, tr("Your own patch file chooses a ChatGPT model"), edit.instruction)
    lines = Label(edit.listing, Style.MONO)
    lines.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    notice.add(lines)
    return notice


def _problem_notice(window: Window, problem: SiwcError) -> Notice:
    actions = []
    if problem.code is Code.REMOTE_REVOCATION_UNCONFIRMED:
        open_settings = partial(window.context.open_url, CHATGPT_URL)
        actions.append(Button(tr("Open ChatGPT"), open_settings, icon="external"))
    return Notice(Tone.WARNING, problem.message, problem.next_step, *actions)
