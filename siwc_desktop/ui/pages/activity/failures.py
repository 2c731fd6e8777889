"""Recent failures, each with its next step."""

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
from siwc_desktop.ui.kit.theme import Tone

_AT_FIRST = 3
_ICON = 18

Buttons = Callable[[SiwcError], list[Button]]


class _FailureRow(Row):
    def __init__(self, buttons: Buttons) -> None:
        super().__init__("", leading=Icon(Tone.WARNING.icon, Tone.WARNING, _ICON))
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
            for button in self._buttons(error):
                self.controls.addWidget(button)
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
    def __init__(self, buttons: Buttons) -> None:
        self._more = Button("", self._toggle, Kind.LINK)
        text = tr("From the last 7 days. DSH may have tried again and succeeded.")
        super().__init__(tr("Recent failures"), text, self._more)
        self._rows = KeyedRows(self.card.rows, lambda: _FailureRow(buttons))
        self._none = self.add(Row(tr("No request has failed"), leading=Icon("success", Tone.SUCCESS, _ICON)))
        self._all = False
        self._drawn: tuple[Sequence[Failure], float] = ((), 0)

    def draw(self, failures: Sequence[Failure], now: float) -> None:
        self._drawn = failures, now
        shown = failures if self._all else failures[:_AT_FIRST]
        keys = [(each.code, each.account, each.model, each.profile, each.purpose) for each in shown]
        for failure, row in zip(shown, self._rows.keep(keys), strict=True):
            row.draw(failure, now)
        self._none.setVisible(not failures)
        self._more.setText(tr("Show fewer") if self._all else tr("Show all {count}", count=len(failures)))
        self._more.setVisible(len(failures) > _AT_FIRST)

    def _toggle(self) -> None:
        self._all = not self._all
        self.draw(*self._drawn)
