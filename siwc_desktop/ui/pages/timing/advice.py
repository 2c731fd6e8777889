"""The advice, with the policy that fits as one click, and the way back."""

from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import Value
from siwc_desktop.core.policy.proposal import Proposal
from siwc_desktop.core.policy.rules import Entries
from siwc_desktop.core.timing.advice import Advice, Remedy
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import Notice, announce
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

_REMEDY_PAGES = {Remedy.COMPACT: "compaction", Remedy.CHECK_NETWORK: "network", Remedy.RAISE_LIMIT: "policy"}


class _Applied(NamedTuple):
    proposal: Proposal
    before: dict[str, Value]


class AdviceView(QWidget):
    """A change that was just applied takes the advice's place, for as long as it can be undone."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._advice: Advice | None = None
        self._applied: _Applied | None = None
        self._drawn: Advice | _Applied | None = None
        self._saving = TaskSlot(self._draw)
        self._offer, self._done = Notice(), Notice(on_dismiss=self._dismiss)
        self.setLayout(vbox(self._offer, self._done))
        self.hide()

    def draw(self, advice: Advice | None) -> None:
        self._advice = advice
        self._draw()

    def notice(self, saved: dict[str, Value]) -> None:
        """Learn what is saved now. A change that was overwritten can no longer be undone."""
        if self._applied and not self._applied.proposal.is_in(saved):
            self._applied = None

    def _draw(self) -> None:
        content = self._applied or self._advice
        if self._saving.running or content == self._drawn:
            return
        drawn, self._drawn = self._drawn, content
        # A new count keeps the buttons, one of which may have the focus.
        if isinstance(content, Advice) and isinstance(drawn, Advice) and content[1:] == drawn[1:]:
            self._offer.text.setText(content.sentence)
            return
        had_focus = relay.release(self)
        self._offer.setVisible(isinstance(content, Advice))
        self._done.setVisible(isinstance(content, _Applied))
        self.setVisible(content is not None)
        buttons = []
        if isinstance(content, _Applied):
            buttons = [Button(tr("Undo"), partial(self._undo, content), icon="undo")]
            title = tr("Saved. DSH uses it from its next request.")
            self._done.set(Tone.SUCCESS, title, "", *buttons, detail=content.proposal.describe())
            announce(self, title)
        elif content:
            buttons = self._buttons(content)
            detail = content.proposal.describe() if content.proposal else ""
            self._offer.set(Tone.INFO, "", content.sentence, *buttons, detail=detail)
        if had_focus and buttons:
            relay.offer(buttons[0])

    def _buttons(self, advice: Advice) -> list[Button]:
        """What the sentence asks for first comes first."""
        go = [self._page.go_button(_REMEDY_PAGES[advice.remedy])] if advice.remedy else []
        if not advice.proposal:
            return go
        apply = Button(tr("Raise the limit"), partial(self._apply, advice.proposal))
        if advice.remedy is not Remedy.RAISE_LIMIT:
            return [*go, apply]
        apply.set_kind(Kind.PRIMARY)
        return [apply, *go]

    def _apply(self, proposal: Proposal) -> None:
        before: dict[str, Value] = {}

        def edit(saved: dict[str, Value]) -> Entries:
            before.update(saved)
            return proposal.applied_to(saved)

        async def save() -> None:
            await self._page.provider.edit_policy(edit)
            self._applied = _Applied(proposal, before)

        if not self._saving.running:
            self._page.clear_error()
            self._saving.replace(self._page.run(save()))

    def _undo(self, applied: _Applied) -> None:
        async def save() -> None:
            await self._page.provider.edit_policy(partial(applied.proposal.undone_in, before=applied.before))
            self._page.redraw()
            self._page.toast(tr("The policy is as it was"))

        if not self._saving.running:
            self._page.clear_error()
            self._saving.replace(self._page.run(save()))

    def _dismiss(self) -> None:
        self._applied = None
        self._draw()
