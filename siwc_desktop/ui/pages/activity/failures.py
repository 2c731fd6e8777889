"""Recent failures, each with its next step. Those that ended a task are a group of their own."""

from collections.abc import Callable, Sequence

from siwc_desktop.base.codes import Action
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.usage.entries import profile_label
from siwc_desktop.core.usage.reports import Failure
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.keyed import KeyedRows
from siwc_desktop.ui.kit.labels import Label, Style, ago, shortened
from siwc_desktop.ui.kit.layout import STRETCH, hbox
from siwc_desktop.ui.kit.theme import Tone

_AT_FIRST = 3
_ICON = 18

Buttons = Callable[[SiwcError], list[Button]]


class _FailureRow(Row):
    def __init__(self, buttons: Buttons, tone: Tone) -> None:
        super().__init__("", leading=Icon("error" if tone is Tone.DANGER else "info", tone, _ICON))
        self._buttons = buttons
        self._facts = Label("", Style.CAPTION)
        self._facts.setContentsMargins(_ICON + 12, 0, 0, 0)
        self.below.addWidget(self._facts)
        self.below.setSpacing(4)

    def draw(self, failure: Failure, now: float) -> None:
        if not self.title.text():
            error = failure.error
            self.title.setText(error.message)
            # That next step is only the address behind the button.
            self.subtitle.setText("" if error.code.action is Action.MANAGE_USAGE else error.next_step)
            self.setAccessibleName(error.message)
            if len(buttons := self._buttons(error)) > 1:  # Two leave the text no room in a small window.
                self.below.addLayout(hbox(*buttons, STRETCH, margins=(_ICON + 12, 4, 0, 0)))
            elif buttons:
                self.controls.addWidget(buttons[0])
        when = ago(now - failure.at)
        facts = (
            tr("{count:,} times, last {when}", count=failure.count, when=when) if failure.count > 1 else when,
            profile_label(failure.profile),
            failure.model,
            failure.purpose.label,
            failure.code,
        )
        self._facts.setText(" · ".join(shortened(fact, 60) for fact in facts if fact))


class FailuresGroup(Group):
    def __init__(self, buttons: Buttons, *, ended_task: bool) -> None:
        self._more = Button("", self._toggle, Kind.LINK)
        self._ended_task = ended_task
        if ended_task:
            super().__init__(tr("Failures that ended a task"), tr("From the last 7 days."), self._more)
        else:
            text = tr("From the last 7 days. A task recovered from these, or they are of no recorded task.")
            super().__init__(tr("Other failures"), text, self._more)
        self._rows = KeyedRows(
            self.card.rows, lambda: _FailureRow(buttons, Tone.DANGER if ended_task else Tone.NEUTRAL)
        )
        self._all = False
        self._drawn: tuple[Sequence[Failure], float] = ((), 0)

    def draw(self, failures: Sequence[Failure], now: float) -> None:
        self._drawn = failures, now
        failures = [each for each in failures if each.ended_task == self._ended_task]
        shown = failures if self._all else failures[:_AT_FIRST]
        keys = [(each.code, each.account, each.model, each.profile, each.purpose) for each in shown]
        for failure, row in zip(shown, self._rows.keep(keys), strict=True):
            row.draw(failure, now)
        self.setVisible(bool(failures))
        self._more.setText(tr("Show fewer") if self._all else tr("Show all {count}", count=len(failures)))
        self._more.setVisible(len(failures) > _AT_FIRST)

    def _toggle(self) -> None:
        self._all = not self._all
        self.draw(*self._drawn)
