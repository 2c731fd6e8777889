"""The Harness page: where DSH is, and the plugin in each of its profiles."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.states import Operation
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.feedback import Notice, Progress, StateView, announce
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card, Group, ValueRow
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.harness.profile import ProfileActions, ProfileRow, plan_view

if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profiles import Dsh
    from siwc_desktop.dsh.plugin.changes import Plan
    from siwc_desktop.dsh.status import ProfileStatus


class HarnessPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("Connect DeepSeek Harness (DSH) to your ChatGPT plan."))
        self._refresh = self.add_action(Button(tr("Refresh"), self.reload, icon="refresh"))
        self._notice = self.add(Notice(on_dismiss=lambda: self._notice.hide()))
        self._progress = Progress()
        self._working = self.add(Card(self._progress))
        self._state = self.add(StateView(), 1)
        self._profiles = self.add(
            Group(tr("Profiles"), tr("Each profile has its own plugins. Install ours in those that you use."))
        )
        self._facts = self.add(Group(tr("DSH on this computer")))
        for widget in (self._notice, self._working, self._profiles, self._facts):
            widget.hide()
        self._state.show_loading(tr("Looking for DSH…"))
        self._reading = TaskSlot(lambda: self._refresh.setEnabled(not self._reading.running))
        self._change = TaskSlot()

    def shown(self) -> None:
        self.reload()

    def hidden(self) -> None:
        self._change.cancel()  # It can only be planning, as the page stays while it writes.

    def reload(self) -> None:
        if not (self._reading.running or self._change.running):
            self._start_reading()

    def _start_reading(self) -> None:
        self._reading.replace(self.run(self._read(), on_error=self._show_no_dsh))

    async def _read(self) -> None:
        if self._profiles.isHidden():
            self._state.show_loading(tr("Looking for DSH…"))
        dsh, statuses = await self.harness.status()
        self._show_profiles(statuses)
        self._show_facts(dsh, statuses)

    def _show_no_dsh(self, error: SiwcError) -> None:
        self._profiles.hide()
        self._facts.hide()
        if error.code is Code.DSH_NOT_FOUND:
            again = Button(tr("Try again"), self.reload, Kind.PRIMARY)
            self._state.show_empty("harness", tr("DeepSeek Harness was not found"), error.next_step, again)
        else:
            self.show_failure(self._state, error, self.reload)

    def _show_profiles(self, statuses: list[ProfileStatus]) -> None:
        self._state.hide()
        self._profiles.clear()
        # Once one profile is connected, the others are optional.
        any_in_use, has_primary = any(status.in_use for status in statuses), False
        for status in statuses:
            primary = not has_primary and (status.in_use or not any_in_use)
            row = self._profiles.add(ProfileRow(status, self._actions_for(status), primary=primary))
            has_primary = has_primary or (primary and row.has_next_step)
        self._profiles.show()

    def _show_facts(self, dsh: Dsh, statuses: list[ProfileStatus]) -> None:
        self._facts.clear()
        for cli, version in {status.profile.cli: status.version for status in statuses}.items():
            desktop = cli is dsh.desktop_cli
            self._facts.add(
                ValueRow(tr("Desktop version") if desktop else tr("Version"), version or tr("Unknown"))
            )
            self._facts.add(ValueRow(tr("Desktop command") if desktop else tr("Command"), str(cli.path)))
        self._facts.add(ValueRow(tr("Home folder"), str(dsh.home)))
        self._facts.show()

    def _actions_for(self, status: ProfileStatus) -> ProfileActions:
        harness, profile, shown = self.harness, status.profile, status.plan
        return ProfileActions(
            install=lambda: self._propose(lambda: harness.plan_install(profile, replace=True)),
            # A failed update has no retry: the page is drawn again, with what an update would change now.
            update=lambda: self._start_change(self._apply(shown)) if shown else None,
            uninstall=lambda: self._propose(lambda: harness.plan_uninstall(profile)),
            check_again=self.reload,
            review_compaction=lambda: self.go("compaction", lambda page: page.show_profile(profile.name)),
        )

    def _propose(self, make_plan: Callable[[], Awaitable[Plan]]) -> None:
        async def ask_then_apply() -> None:
            plan = await make_plan()
            if plan.steps and await self._confirm(plan):
                await self._apply(plan)

        self._start_change(ask_then_apply(), retry=lambda: self._propose(make_plan))

    def _start_change(self, work: Coroutine[Any, Any, None], retry: Handler | None = None) -> None:
        if self._change.running:
            work.close()
            return
        self._reading.cancel()
        self.clear_error()
        self._notice.hide()
        relay.release(self._profiles)
        task = self.run(work, busy=[self._profiles], retry=retry)
        self._change.replace(task)
        task.add_done_callback(lambda _: None if task.cancelled() else self._start_reading())

    async def _apply(self, plan: Plan) -> None:
        """There is no Cancel: it takes a second, and stopping DSH halfway is worse than waiting."""
        self._progress.set(tr("Changing profile {profile}…", profile=plan.profile.name))
        self._working.show()
        self.changing = True
        try:
            await self.harness.apply(plan)
        finally:
            self.changing = False
            self._working.hide()
        self._notice.set(Tone.SUCCESS, plan.outcome, plan.afterwards)
        self._notice.show()
        announce(self, plan.outcome)

    async def _confirm(self, plan: Plan) -> bool:
        name, body = plan.profile.name, plan_view(plan)
        if plan.action is Operation.UNINSTALL:
            title = tr("Uninstall the plugin from profile {profile}?", profile=name)
            text = tr("DSH will no longer offer your ChatGPT models there. Your accounts and settings stay.")
            return await confirm(self, title, text, tr("Uninstall"), destructive=True, body=body)
        title = tr("Install the plugin in profile {profile}?", profile=name)
        return await confirm(self, title, tr("This is all that will change:"), tr("Install"), body=body)
