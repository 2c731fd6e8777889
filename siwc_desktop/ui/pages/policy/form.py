"""A row for each declared setting."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import HEADERS, RETRIES, SETTINGS, Setting, Topic, ValueKind
from siwc_desktop.core.policy.draft import PolicyDraft
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.policy.rules import (
    LONG_HEADERS_MS,
    Problem,
    cautions,
    most_retries,
    place_of,
    why_few_retries,
)
from siwc_desktop.core.policy.values import from_typed, respelled, to_typed
from siwc_desktop.ui.kit.buttons import Button, IconButton
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.inputs import Field, Switch
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.theme import Tone

OnType = Callable[[Setting, str], object]
OnFix = Callable[[Problem], object]


class Form(QWidget):
    def __init__(self, on_type: OnType, on_fix: OnFix) -> None:
        super().__init__()
        groups = {topic: Group(tr(topic.value)) for topic in Topic}
        self.rows = {
            place_of(key): groups[topic].add(SettingRow(setting, on_type, on_fix))
            for topic in Topic
            for key, setting in SETTINGS.items()
            if setting.topic is topic
        }
        self.setLayout(vbox(*groups.values(), spacing=22))

    def draw(self, draft: PolicyDraft) -> None:
        notes = {each.place: (each, Tone.WARNING) for each in cautions(draft.review.values)}
        notes |= {each.place: (each, Tone.DANGER) for each in draft.review.problems}
        for place, row in self.rows.items():
            row.draw(draft.typed(row.setting))
            row.note(*notes.get(place, (None, Tone.NEUTRAL)))
        headers = draft.review.values.get(HEADERS.key, HEADERS.default)
        retries = place_of(RETRIES.key)
        limited = headers > LONG_HEADERS_MS and retries not in notes  # A problem gives the reason itself.
        self.rows[retries].subtitle.setText(_retries_limit(headers) if limited else tr(RETRIES.help))


def _retries_limit(headers_ms: int) -> str:
    return tr(
        "At most {most} with a headers timeout of {timeout}. {reason}",
        most=most_retries(headers_ms),
        timeout=DURATIONS.write(headers_ms),
        reason=why_few_retries(),
    )


def _placeholder(setting: Setting) -> str:
    return tr("Default: {value}", value=to_typed(setting, setting.default))


class SettingRow(Row):
    """An empty field is unset, and shows its default in grey."""

    def __init__(self, setting: Setting, on_type: OnType, on_fix: OnFix) -> None:
        self.setting = setting
        self._on_type, self._on_fix = partial(on_type, setting), on_fix
        self._typed = ""
        self._noted: Problem | None = None
        title = tr(setting.title)
        self.control: Switch | Field
        if setting.kind is ValueKind.SWITCH:
            self.control = Switch(title, self._flip)
        else:
            self.control = Field(title, _placeholder(setting), width=136)
            self.control.make_room_for(*map(_placeholder, SETTINGS.values()))  # So that all fields line up.
            self.control.textEdited.connect(self._on_type)
            self.control.editingFinished.connect(self._show_typed)
        self._unset = IconButton("undo", tr("Use the default for {setting}", setting=title), self._clear)
        super().__init__(title, tr(setting.help), self._unset, self.control)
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

    def note(self, problem: Problem | None, tone: Tone) -> None:
        if problem == self._noted:
            return
        self._noted = problem
        self.control.setAccessibleDescription(problem.rule if problem else tr(self.setting.help))
        if isinstance(self.control, Field):
            self.control.set_invalid(tone is Tone.DANGER)
        if problem:
            self.set_problem(problem.rule, (problem.fix.label, partial(self._fix, problem)), tone)
            # The fix is made on demand, which would put it last in the window's tab order.
            QWidget.setTabOrder(self.control, self.findChildren(Button)[-1])
        else:
            self.set_problem(None)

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

    def _fix(self, problem: Problem) -> None:
        self.control.setFocus()
        self._on_fix(problem)
