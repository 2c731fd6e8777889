"""The Harness page: where DSH is, and the plugin in each of its profiles."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.feedback import Notice, Progress, StateView, announce
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card, Group, ValueRow
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

# These load YAML and more, so they are first imported on a thread.
if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profiles import Dsh
    from siwc_desktop.dsh.plugin.changes import Plan
    from siwc_desktop.dsh.status import ProfileStatus
    from siwc_desktop.ui.pages.harness.profile import ProfileActions


class HarnessPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("Connect DeepSeek Harness (DSH) to your ChatGPT plan."))
        self._refresh = self.add_action(Button(tr("Refresh"), self.reload, icon="refresh"))
        self._notice = self.add(Notice(on_dismiss=None if self.demo else lambda: self._notice.hide()))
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
        self._looking: asyncio.Task[None] | None = None

    def shown(self) -> None:
        self.reload()

    def reload(self) -> None:
        if self.changing:
            return
        if self._looking:
            self._looking.cancel()
        if self.demo:
            self._looking = self.run(self._show_sample())
        else:
            self._looking = self.run(self._look(), busy=[self._refresh], on_error=self._show_no_dsh)

    async def _look(self) -> None:
        if self._profiles.isHidden():
            self._state.show_loading(tr("Looking for DSH…"))
        dsh, reports = await asyncio.to_thread(self._survey)
        self._show_profiles(reports)
        await asyncio.sleep(0)  # Each group is laid out in a frame of its own.
        self._show_facts(dsh, reports)

    def _survey(self) -> tuple[Dsh, list[ProfileStatus]]:
        from siwc_desktop.dsh.host.profiles import find_dsh
        from siwc_desktop.dsh.status import reports_on

        dsh = find_dsh(self.environ)
        return dsh, reports_on(self.provider.home, dsh.profiles())

    async def _show_sample(self) -> None:
        def sample() -> list[ProfileStatus]:
            from siwc_desktop.dsh.status import sample_reports

            return sample_reports()

        self._refresh.hide()
        self._show_profiles(await asyncio.to_thread(sample))
        for button in self._profiles.findChildren(Button):
            button.setEnabled(False)
        self._notice.set(
            Tone.INFO,
            tr("These profiles are samples."),
            tr("The demo leaves your DSH alone. Start SIWC Desktop normally to connect it."),
            Button(tr("See the compaction repair"), lambda: self.go("compaction"), Kind.PRIMARY),
        )
        self._notice.show()

    def _show_no_dsh(self, error: SiwcError) -> None:
        self._profiles.hide()
        self._facts.hide()
        if error.code is Code.DSH_NOT_FOUND:
            again = Button(tr("Try again"), self.reload, Kind.PRIMARY)
            self._state.show_empty("harness", tr("DeepSeek Harness was not found"), error.next_step, again)
        else:
            self.show_failure(self._state, error, self.reload)

    def _show_profiles(self, reports: list[ProfileStatus]) -> None:
        from siwc_desktop.ui.pages.harness.profile import ProfileRow

        self._state.hide()
        self._profiles.clear()
        # Once one profile is connected, the others are optional.
        connected, led = any(report.in_use for report in reports), False
        for report in reports:
            leads = not led and (report.in_use or not connected)
            row = self._profiles.add(ProfileRow(report, self._intents(report), leads=leads))
            led = led or (leads and row.has_next_step)
        self._profiles.show()

    def _show_facts(self, dsh: Dsh, reports: list[ProfileStatus]) -> None:
        self._facts.clear()
        for cli, version in {report.profile.cli: report.version for report in reports}.items():
            desktop = cli is dsh.desktop_cli
            self._facts.add(
                ValueRow(tr("Desktop version") if desktop else tr("Version"), version or tr("Unknown"))
            )
            self._facts.add(ValueRow(tr("Desktop command") if desktop else tr("Command"), str(cli.path)))
        self._facts.add(ValueRow(tr("Home folder"), str(dsh.home)))
        self._facts.show()

    def _intents(self, report: ProfileStatus) -> ProfileActions:
        from siwc_desktop.dsh.plugin.changes import plan_install, plan_uninstall
        from siwc_desktop.ui.pages.harness.profile import ProfileActions

        home, profile, shown = self.provider.home, report.profile, report.plan
        return ProfileActions(
            install=lambda: self._change(lambda: plan_install(home, profile, replace=True)),
            repair=lambda: self._change(lambda: shown, ask=False) if shown else None,
            uninstall=lambda: self._change(lambda: plan_uninstall(profile)),
            check_again=self.reload,
            review_compaction=lambda: self.go("compaction", lambda page: page.show_profile(profile.name)),
        )

    def _change(self, make_plan: Callable[[], Plan], *, ask: bool = True) -> None:
        async def change() -> None:
            from siwc_desktop.dsh.plugin.changes import carry_out

            self.changing = True
            try:
                plan = await asyncio.to_thread(make_plan)
                if not plan.steps or (ask and not await self._confirm(plan)):
                    return
                # There is no Cancel: it takes a second, and stopping DSH halfway is worse than waiting.
                self._progress.set(tr("Changing profile {profile}…", profile=plan.profile.name))
                self._working.show()
                await asyncio.to_thread(carry_out, self.provider.home, plan)
                self._show_done(plan)
            finally:
                self.changing = False
                self._working.hide()

        if self.changing:
            return
        self.clear_error()
        self._notice.hide()
        # A failed repair is not retried: the page is drawn afresh, with what a repair would change now.
        retry = (lambda: self._change(make_plan)) if ask else None
        relay.release(self._profiles)
        task = self.run(change(), busy=[self._profiles], retry=retry)
        task.add_done_callback(lambda _: None if task.cancelled() else self.reload())

    async def _confirm(self, plan: Plan) -> bool:
        from siwc_desktop.dsh.plugin.changes import Operation
        from siwc_desktop.ui.pages.harness.steps import plan_view

        name, body = plan.profile.name, plan_view(plan)
        if plan.action is Operation.UNINSTALL:
            title = tr("Uninstall the plugin from profile {profile}?", profile=name)
            text = tr("DSH will no longer offer your ChatGPT models there. Your accounts and settings stay.")
            return await confirm(self, title, text, tr("Uninstall"), destructive=True, body=body)
        title = tr("Install the plugin in profile {profile}?", profile=name)
        return await confirm(self, title, tr("This is all that will change:"), tr("Install"), body=body)

    def _show_done(self, plan: Plan) -> None:
        self._notice.set(Tone.SUCCESS, plan.outcome, plan.afterwards)
        self._notice.show()
        announce(self, plan.outcome)
