"""The steps from a first launch to a working DSH."""

from contextlib import suppress
from enum import Enum, auto

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon, Pill, Spinner
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

#: By the page on which each is done: its title, its reason, and its button.
_STEPS = {
    "account": (N_("Sign in"), N_("Allow this app to use your ChatGPT plan."), ""),
    "harness": (
        N_("Connect DSH"),
        N_("Add your ChatGPT models to DeepSeek Harness."),
        N_("Connect…"),
    ),
}


class StepState(Enum):
    UNKNOWN = auto()
    TO_DO = auto()
    NEEDS_ATTENTION = auto()
    DONE = auto()


class Steps(Group):
    def __init__(self, page: Page) -> None:
        super().__init__(tr("Get started"))
        self._page = page
        self._states = dict.fromkeys(_STEPS, StepState.UNKNOWN)
        self._checking = TaskSlot()

    def set_signed_in(self, signed_in: bool) -> None:
        self._set(account=StepState.DONE if signed_in else StepState.TO_DO)

    def check_dsh(self) -> None:
        self._checking.replace(self._page.run(self._check_dsh()))

    async def _check_dsh(self) -> None:
        page = self._page
        await page.shell.warmed.wait()
        profiles = []
        with suppress(SiwcError):  # The Harness page explains what is wrong with DSH.
            profiles = (await page.harness.status(only_with_plugin=True)).profiles
        connected = [status for status in profiles if status.state.connected]
        if len(connected) < len(profiles):
            connection = StepState.NEEDS_ATTENTION
        else:
            connection = StepState.DONE if connected else StepState.TO_DO
        self._set(harness=connection)

    def _set(self, **changes: StepState) -> None:
        if changes.items() <= self._states.items():
            return
        self._states |= changes
        upcoming = next((name for name, state in self._states.items() if state is not StepState.DONE), None)
        self.title.setText(tr("Get started") if upcoming else tr("Everything is set up"))
        self.description.setText("" if upcoming else how_to_use())
        self.clear()
        for name, state in self._states.items():
            self.add(self._row(name, state, is_next=name == upcoming))

    def _row(self, name: str, state: StepState, *, is_next: bool) -> Row:
        title, reason, action = _STEPS[name]
        tone = Tone.INFO if is_next else Tone.NEUTRAL
        controls: list[QWidget] = []
        if state is StepState.DONE:
            tone = Tone.SUCCESS
            controls.append(Pill(tr("Done"), tone))
        elif state is StepState.NEEDS_ATTENTION:
            tone, action = Tone.WARNING, N_("Review…")
            controls.append(Pill(tr("Needs attention"), tone))
        elif state is StepState.UNKNOWN and is_next and name == "harness":
            controls.append(Spinner())
        if action and state in (StepState.TO_DO, StepState.NEEDS_ATTENTION):
            kind = Kind.PRIMARY if is_next else Kind.SECONDARY
            controls.append(Button(tr(action), lambda: self._page.go(name), kind))
        row = Row(tr(title), tr(reason), *controls, leading=Icon(name, tone, 36, disc=True))
        row.setAccessibleName(tr(title))
        return row


def how_to_use() -> str:
    return tr("In DSH, choose a model under “ChatGPT plan”. This window need not stay open.")
