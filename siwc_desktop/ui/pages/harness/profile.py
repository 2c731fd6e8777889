"""One DSH profile: the plugin's state there, what is wrong, and the next step."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.dsh.states import PluginState, ProfileState
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.groups import PADDING, Row
from siwc_desktop.ui.kit.indicators import Pill
from siwc_desktop.ui.kit.labels import Style
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.harness.web_search import SearchRow
from siwc_desktop.ui.pages.plans import step_view

if TYPE_CHECKING:
    from siwc_desktop.core.catalog.models import Catalog
    from siwc_desktop.dsh.status import ProfileStatus

_PURPOSES = {
    "desktop": N_("The DSH Desktop app"),
    "web": N_("DSH in the browser"),
    "headless": N_("Single tasks from the command line"),
    "sdk": N_("Programs that use DSH's SDK"),
    "sdk-minimal": N_("Programs that use DSH's SDK, with few tools"),
    "acp": N_("Editors that speak the Agent Client Protocol"),
}
_PILLS = {
    ProfileState.UNREADABLE: (N_("Unreadable"), Tone.DANGER),
    ProfileState.BLOCKED: (N_("Needs attention"), Tone.WARNING),
    ProfileState.STALE: (N_("Needs update"), Tone.WARNING),
    ProfileState.LINKED: (N_("Linked"), Tone.WARNING),
    ProfileState.READY: (N_("Connected"), Tone.SUCCESS),
}


class ProfileActions(NamedTuple):
    connect: Handler
    update: Handler
    uninstall: Handler
    choose_default: Handler
    set_search: Callable[[bool], object]
    check_again: Handler
    review_compaction: Handler


class ProfileRow(Row):
    """With `primary`, its first next step is the page's one primary button."""

    def __init__(
        self, status: ProfileStatus, actions: ProfileActions, catalog: Catalog | None, *, primary: bool
    ) -> None:
        name = status.profile.name
        facts = [purpose(name) + (f" · {tr('Compaction bundle')}" if status.bundle_in_force else "")]
        if status.default:
            facts.append(tr("Default model: {model}", model=status.default.describe(catalog)))
        super().__init__(name, "\n".join(facts), _pill(status), style=Style.STRONG)
        self.setAccessibleName(name)
        self.has_next_step = False
        self._status, self._actions, self._primary = status, actions, primary
        self._default_problem = status.default_problem(catalog)
        if status.plan and not status.in_use:
            self.controls.addWidget(self._next_step(tr("Connect…"), actions.connect))
        if status.removable:
            self.controls.addWidget(MenuButton(tr("More for profile {profile}", profile=name), self._menu))
        self.search: SearchRow | None = None
        if status.search and status.in_use:
            self.search = SearchRow(name, status.search, actions.set_search)
            self.below.addWidget(self.search)
        for notice in self._notices():
            self.below.addWidget(notice)
            self.below.setContentsMargins(PADDING, 10, PADDING, PADDING)

    def _menu(self) -> Iterator[tuple[str, Handler]]:
        if self._status.default and self._status.in_use:
            yield tr("Choose the default model…"), self._actions.choose_default
        yield tr("Uninstall…"), self._actions.uninstall

    def _next_step(self, text: str, handler: Handler) -> Button:
        first, self.has_next_step = not self.has_next_step, True
        return Button(text, handler, Kind.PRIMARY if first and self._primary else Kind.SECONDARY)

    def _notices(self) -> Iterator[QWidget]:
        status, actions = self._status, self._actions
        # The page has one offer for all the plugins that merely have an update.
        if status.plugin and status.plugin.staleness and not status.connected:
            yield self._update_notice(map(status.plugin.explain, status.plugin.staleness))
        if error := status.obstacle:
            tone = (
                Tone.INFO if error.code in (Code.DESKTOP_RUNNING, Code.DESKTOP_NEVER_OPENED) else Tone.DANGER
            )
            again = self._next_step(tr("Try again"), actions.check_again)
            yield Notice(
                tone, error.message, error.next_step, again, detail="" if tone is Tone.INFO else error.code
            )
        for error in status.problems:
            yield Notice(
                Tone.WARNING,
                error.message,
                error.next_step,
                *self._buttons_for(error.code),
                detail=error.code,
            )
        if parts := list(status.parts_off.values()):
            losses = "\n".join(error.message for error in parts)
            yield Notice(Tone.WARNING, losses, parts[0].next_step, detail=parts[0].code)
        if self._default_problem:
            yield self._default_notice(self._default_problem)
        if status.in_use and status.search and (error := status.search.problem):
            yield Notice(Tone.WARNING, error.message, error.next_step, detail=error.code)
        if note := status.compaction:
            tone = Tone.WARNING if status.coverage and status.coverage.fault else Tone.INFO
            go = self._next_step(tr("Go to Compaction"), actions.review_compaction)
            yield Notice(tone, note.message, note.next_step, go)

    def _default_notice(self, problem: SiwcError) -> Notice:
        tone = Tone.INFO if problem.code is Code.DEFAULT_MODEL_OTHER else Tone.WARNING
        default, choose = self._status.default, (tr("Choose a model…"), self._actions.choose_default)
        if default and default.saved:  # The button may not work now, so it is not the primary one.
            text = tr("You can change it here while DSH runs, or pick a model in DSH.")
            return Notice(tone, problem.message, text, Button(*choose))
        if default and default.in_patch_file:
            return Notice(tone, problem.message, problem.next_step)
        return Notice(tone, problem.message, "", self._next_step(*choose))

    def _update_notice(self, causes: Iterator[str]) -> Notice:
        """It says what Update will change, so that one click is enough."""
        plan, title = self._status.plan, "\n".join(causes)
        if plan is None:
            return Notice(Tone.WARNING, title)
        update = self._next_step(tr("Update"), self._actions.update)
        notice = Notice(Tone.WARNING, title, tr("The update will:"), update)
        for step in plan.descriptions:
            notice.add(step_view(step, (12, 3, 0, 0)))
        return notice

    def _buttons_for(self, code: Code) -> list[Button]:
        status = self._status
        if code is not Code.ROUTE_TAKEN or not (status.plan and status.plan.replaces_rival):
            return [Button(tr("Check again"), self._actions.check_again)]
        # Otherwise Install or Update does it.
        working = status.plugin is not None and status.plugin.state is PluginState.INSTALLED
        return [self._next_step(tr("Switch it off"), self._actions.update)] if working else []


def purpose(profile: str) -> str:
    return tr(_PURPOSES.get(profile, N_("A profile of your own")))


def _pill(status: ProfileStatus) -> Pill:
    if status.state is ProfileState.NOT_INSTALLED:
        return Pill(tr("Not connected"), icon="")
    if status.state is ProfileState.STALE and status.connected:
        return Pill(tr("Update available"), Tone.INFO)
    text, tone = _PILLS[status.state]
    return Pill(tr(text), tone)
