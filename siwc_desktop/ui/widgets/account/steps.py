"""The three steps from a first launch to a working DSH."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.core.i18n import noted, tr
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.theme import Tone
from siwc_desktop.ui.widgets.buttons import Button, Kind
from siwc_desktop.ui.widgets.groups import Group, Row
from siwc_desktop.ui.widgets.indicators import Icon, Pill

#: By the page on which each is done: its title, its reason, and its button.
_STEPS = {
    "account": (noted("Sign in"), noted("Allow this app to use your ChatGPT plan."), ""),
    "harness": (
        noted("Connect DSH"),
        noted("Add your ChatGPT models to DeepSeek Harness."),
        noted("Connect…"),
    ),
    "compaction": (
        noted("Review the compaction repair"),
        noted("Let long sessions be summarized on the plan."),
        noted("Review…"),
    ),
}


class Steps(Group):
    def __init__(self, page: Page) -> None:
        super().__init__(tr("Get started"))
        self._page = page
        self._done: tuple[bool, ...] = ()

    def set_done(self, *done: bool) -> None:
        if done == self._done:
            return
        self._done = done
        self.title.setText(tr("Everything is set up") if all(done) else tr("Get started"))
        self.clear()
        for index, name in enumerate(_STEPS):
            self.add(self._row(name, done[index], is_next=all(done[:index])))

    def _row(self, name: str, done: bool, *, is_next: bool) -> Row:
        title, reason, action = _STEPS[name]
        controls: list[QWidget] = []
        if done:
            controls.append(Pill(tr("Done"), Tone.SUCCESS))
        elif action:
            controls.append(
                Button(tr(action), lambda: self._page.go(name), Kind.PRIMARY if is_next else Kind.SECONDARY)
            )
        tone = Tone.SUCCESS if done else Tone.INFO if is_next else Tone.NEUTRAL
        row = Row(tr(title), tr(reason), *controls, leading=Icon(name, tone, 36, disc=True))
        row.setAccessibleName(tr(title))
        return row
