"""One setting of the policy as a row, as the Request policy and Compaction pages show it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.policy.declarations import SETTINGS, Setting, ValueKind
from siwc_desktop.core.policy.rules import Problem
from siwc_desktop.core.policy.values import from_typed, respelled, to_typed
from siwc_desktop.ui.kit.buttons import Button, IconButton
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.inputs import Field, Switch
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.theme import Tone

OnType = Callable[[Setting, str], object]
OnFix = Callable[[Problem], object]

#: A longer help would be a tall, narrow block beside the field, so it goes below.
_HELP_BESIDE = 120


def _placeholder(setting: Setting) -> str:
    return tr("Default: {value}", value=to_typed(setting, setting.default))


class SettingRow(Row):
    """An empty field is unset, and shows its default in grey. `on_done` is called when an edit ends."""

    def __init__(
        self, setting: Setting, on_type: OnType, on_fix: OnFix, on_done: Callable[[], object] = lambda: None
    ) -> None:
        self.setting = setting
        self._on_type, self._on_fix, self._on_done = partial(on_type, setting), on_fix, on_done
        self._typed = ""
        self._noted: Problem | str = ""
        title = tr(setting.title)
        self.control: Switch | Field
        if setting.kind is ValueKind.SWITCH:
            self.control = Switch(title, self._flip)
        else:
            self.control = Field(title, _placeholder(setting), width=136)
            self.control.make_room_for(*map(_placeholder, SETTINGS.values()))  # So that all fields line up.
            self.control.textEdited.connect(self._on_type)
            self.control.editingFinished.connect(self._show_typed)
            self.control.editingFinished.connect(on_done)
        self._unset = IconButton("undo", tr("Use the default for {setting}", setting=title), self._clear)
        is_short = len(setting.help) <= _HELP_BESIDE
        super().__init__(title, tr(setting.help) if is_short else "", self._unset, self.control)
        if not is_short:
            self.below.addWidget(Label(tr(setting.help), Style.CAPTION))
        self.control.setAccessibleDescription(tr(setting.help))
        # Keep its space while it is hidden, so that the text does not rewrap at the first keystroke.
        room = self._unset.sizePolicy()
        room.setRetainSizeWhenHidden(True)
        self._unset.setSizePolicy(room)
        self._unset.hide()

    def draw(self, typed: str) -> None:
        """A field that already means `typed` keeps its own spelling until editing is finished."""
        self._typed = typed
        self._unset.setVisible(bool(typed))
        if (
            isinstance(self.control, Switch)
            or respelled(self.setting, from_typed(self.control.text())) != typed
        ):
            self._show_typed()

    def note(self, problem: Problem | None, tone: Tone, fact: str = "") -> None:
        """`fact` is shown while there is no problem."""
        if (problem or fact) == self._noted:
            return
        self._noted = problem or fact
        description = problem.rule if problem else sentences(tr(self.setting.help), fact)
        self.control.setAccessibleDescription(description)
        if isinstance(self.control, Field):
            self.control.set_invalid(tone is Tone.DANGER)
        if problem:
            self.set_problem(problem.rule, (problem.fix.label, partial(self._fix, problem)), tone)
            # The fix is made on demand, which would put it last in the window's tab order.
            QWidget.setTabOrder(self.control, self.findChildren(Button)[-1])
        else:
            self.set_problem(fact, tone=Tone.INFO)

    def _show_typed(self) -> None:
        if isinstance(self.control, Switch):
            self.control.setChecked(self._typed == to_typed(self.setting, True))
        elif self.control.text() != self._typed:
            self.control.setText(self._typed)

    def _flip(self, on: bool) -> None:
        self._on_type("" if on == self.setting.default else to_typed(self.setting, on))

    def _clear(self) -> None:
        # The button is about to vanish, and would pass the focus to whatever comes next.
        self.control.setFocus()
        self._on_type("")
        self._on_done()

    def _fix(self, problem: Problem) -> None:
        self.control.setFocus()
        self._on_fix(problem)
