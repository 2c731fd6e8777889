"""The steps from a first launch to a working DSH."""

from enum import Enum, auto

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.catalog.models import Catalog
from siwc_desktop.dsh.states import ProfileState
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon, Pill
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.dsh_connection import Connection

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
    """It folds away once every step is done."""

    def __init__(self, page: Page, connection: Connection) -> None:
        super().__init__(tr("Get started"))
        self._page, self._connection = page, connection
        self._states: dict[str, StepState] = {}

    def refresh(self, *, signed_in: bool, catalog: Catalog | None) -> None:
        states = {"account": StepState.DONE if signed_in else StepState.TO_DO, "harness": self._dsh(catalog)}
        if states == self._states:
            return
        self._states = states
        upcoming = next((name for name, state in states.items() if state is not StepState.DONE), None)
        # Someone who is signed in has probably connected DSH too, and should not see the steps flash by.
        self.setVisible(upcoming is not None and states[upcoming] is not StepState.UNKNOWN)
        self.clear()
        for name, state in states.items():
            self.add(self._row(name, state, is_next=name == upcoming))

    def _dsh(self, catalog: Catalog | None) -> StepState:
        profiles = self._connection.profiles
        if not profiles:
            return StepState.TO_DO if self._connection.known else StepState.UNKNOWN
        # Keeping another provider's model as the default is a choice, and no fault.
        codes = {problem.code for status in profiles if (problem := status.default_problem(catalog))}
        fine = all(status.connected and status.state is not ProfileState.LINKED for status in profiles)
        return (
            StepState.DONE if fine and Code.DEFAULT_MODEL_RETIRED not in codes else StepState.NEEDS_ATTENTION
        )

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
        if action and state in (StepState.TO_DO, StepState.NEEDS_ATTENTION):
            kind = Kind.PRIMARY if is_next else Kind.SECONDARY
            handler = (
                self._connection.start_connecting if state is StepState.TO_DO else lambda: self._page.go(name)
            )
            controls.append(Button(tr(action), handler, kind))
        row = Row(tr(title), tr(reason), *controls, leading=Icon(name, tone, 36, disc=True))
        row.setAccessibleName(tr(title))
        return row
