"""The Harness page: connecting DSH, the plugin in each of its profiles, the self-test, and where DSH is."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QAbstractButton

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, listed, sentences, tr
from siwc_desktop.core.catalog.saver import SaverState, saver_state
from siwc_desktop.dsh.host.location import Location, location_file
from siwc_desktop.dsh.plugin.plans import Changes, Plan
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.feedback import Notice, Progress, StateView, announce
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card, Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.labels import Style
from siwc_desktop.ui.kit.layout import boxed, clear, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.change import ChangeProgress
from siwc_desktop.ui.pages.harness.connect import ConnectDialog, ask_default
from siwc_desktop.ui.pages.harness.location import LocationGroup
from siwc_desktop.ui.pages.harness.profile import ProfileActions, ProfileRow
from siwc_desktop.ui.pages.harness.running_mark import RunningMark
from siwc_desktop.ui.pages.plans import fitted, plan_view, show_failures, step_view
from siwc_desktop.ui.pages.self_test import SelfTestGroup

if TYPE_CHECKING:
    from siwc_desktop.core.catalog.models import Catalog
    from siwc_desktop.dsh.host.profiles import Profile
    from siwc_desktop.dsh.status import DshStatus, ProfileStatus

Work = Callable[[], Coroutine[Any, Any, None]]


class HarnessPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("Connect DeepSeek Harness (DSH) to your ChatGPT plan."))
        self._refresh = self.add_action(Button(tr("Refresh"), self.reload, icon="refresh"))
        self._notice = self.add(Notice(on_dismiss=lambda: self._notice.hide()))
        self._working = self.add(Card(Progress(tr("Fetching your models…"), lambda: self._change.cancel())))
        self._progress = self.add(ChangeProgress(self))
        self._state = self.add(StateView(), 1)
        self._offers = vbox()
        self._offer = self.add(boxed(self._offers))
        self._profiles = self.add(Group(tr("Profiles"), tr("Each way of running DSH has its own plugins.")))
        #: By `Cli.is_desktop`. Desktop's command can be of another version than the plain one.
        self._self_tests = {
            True: self.add(SelfTestGroup(self, tr("Self-test of DSH Desktop"))),
            False: self.add(SelfTestGroup(self, tr("Self-test"))),
        }
        self._location = self.add(LocationGroup(self, self._start_change))
        for widget in (self._notice, self._working, self._offer, self._profiles, self._location):
            widget.hide()
        self._state.show_loading(tr("Looking for DSH…"))
        self._reading = TaskSlot(lambda: self._refresh.setEnabled(not self._reading.running))
        self._change = TaskSlot()
        #: Starts the latest change again, if it can be.
        self._retry: Callable[[], None] | None = None
        #: The accessible name of the control that had the focus when a change began.
        self._focused = ""
        #: By profile, when a switch that was changed on this visit applies.
        self._search_notes: dict[str, str] = {}

    def shown(self) -> None:
        self._place_self_tests()
        self.reload()

    def hidden(self) -> None:
        if not self.changing:  # A change that the user has confirmed goes on.
            self._change.cancel()
        self._notice.hide()
        self._search_notes.clear()

    def reload(self) -> None:
        if not (self._reading.running or self._change.running):
            self._start_reading()

    def start_connecting(self, only: Sequence[Profile] | None = None) -> None:
        """With `only`, just those profiles are ticked at first."""
        self._start_retriable(lambda: self._connect(only))

    def update_working_profiles(self) -> None:
        """Where an update changes nothing but our own files, it needs no second question."""

        async def update() -> None:
            status = await self.harness.status(only_with_plugin=True)
            await self._update(status.routine_updates)

        self._start_change(update())

    # Drawing

    def _start_reading(self) -> None:
        self._reading.replace(self.run(self._read()))

    async def _read(self) -> None:
        if self._location.isHidden():
            self._state.show_loading(tr("Looking for DSH…"))
        try:
            self._show_status(await self.harness.status())
        except SiwcError as error:
            saved = Location()
            with suppress(SiwcError):  # Then that is the error being shown.
                saved = await self.harness.run(location_file(self.provider.home.root).read)
            self._show_no_dsh(error, saved)

    def _show_no_dsh(self, error: SiwcError, saved: Location) -> None:
        for widget in (self._offer, self._profiles, *self._self_tests.values(), self._location):
            widget.hide()
        if error.code is Code.DSH_NOT_FOUND:
            text = error.message if saved.command else tr("If you have it, show this app where it is.")
            actions = self._location.locate_button(Kind.PRIMARY), Button(tr("Try again"), self.reload)
            self._state.show_empty("harness", tr("DeepSeek Harness was not found"), text, *actions)
            self._location.show_missing(saved)
        else:
            self.show_failure(self._state, error, self.reload)

    def _show_status(self, status: DshStatus) -> None:
        self._state.hide()
        offer = self._update_offer(status) if status.in_use else self._connect_offer(status)
        clear(self._offers)
        if offer:
            self._offers.addWidget(offer)
        self._offer.setVisible(offer is not None)
        self._show_profiles(status, has_primary=offer is not None)
        self._location.show_found(status)
        self._restore_focus()
        self._show_self_tests(status)

    def _show_self_tests(self, status: DshStatus) -> None:
        in_use = [each for each in status.profiles if each.in_use] or status.profiles[:1]
        commands = {each.profile.cli.is_desktop: each.profile.cli for each in in_use}
        for is_desktop, group in self._self_tests.items():
            if (cli := commands.get(is_desktop)) and (version := status.versions[cli]):
                group.show_for(cli, version)
            else:
                group.hide()

    def _connect_offer(self, status: DshStatus) -> Card | None:
        if not any(each.plan for each in status.profiles):
            return None
        text = tr("Add your ChatGPT models to DSH. You see what changes first.")
        button = Button(tr("Connect…"), self.start_connecting, Kind.PRIMARY)
        icon = Icon("harness", Tone.INFO, 36, disc=True)
        row = Row(tr("DSH is not connected yet"), text, button, leading=icon, style=Style.STRONG)
        row.below.setContentsMargins(16, 16, 16, 16)
        return Card(row)

    def _update_offer(self, status: DshStatus) -> Notice | None:
        """A single profile that does not work has its Update in its own row."""
        changes = status.updates
        working = all(plan in status.routine_updates for plan in changes.plans)
        if len(changes.plans) < (1 if working else 2):
            return None
        update = Button(
            tr("Update all profiles"), lambda: self._start_change(self._update(changes.plans)), Kind.PRIMARY
        )
        title = tr("The plugin has an update for {profiles}.", profiles=changes.names)
        if working:  # Only our own files change.
            return Notice(Tone.INFO, title, tr("The installed one still works."), update)
        notice = Notice(Tone.WARNING, title, tr("The update will:"), update)
        for step in changes.descriptions:
            notice.add(step_view(step, (12, 3, 0, 0)))
        return notice

    def _show_profiles(self, status: DshStatus, *, has_primary: bool) -> None:
        self._profiles.clear()
        catalog = None
        with suppress(SiwcError):  # The Account page reports a broken file.
            catalog = self.provider.cached_catalog()
        # With no offer to connect, the first row explains why DSH cannot be used.
        shown = status.created or ([] if has_primary else status.profiles[:1])
        for each in shown:
            # Once one profile is connected, the others are optional.
            primary = not has_primary and (each.in_use or not status.in_use)
            row = self._profiles.add(ProfileRow(each, self._actions_for(each), catalog, primary=primary))
            RunningMark(row, each.profile, self.provider.running)
            has_primary = has_primary or (primary and row.has_next_step)
            if row.search:
                row.search.set_problem(self._search_notes.get(each.profile.name), tone=Tone.INFO)
        if others := [each.profile for each in status.profiles if not any(each is one for one in shown)]:
            text = tr("DSH creates these when they are first used, or when you connect them.")
            add = [Button(tr("Connect…"), lambda: self.start_connecting(()))] if status.in_use else []
            self._profiles.add(Row(listed(profile.name for profile in others), text, *add))
        self._profiles.show()

    def _restore_focus(self) -> None:
        """The rows are new, so the control is found by its name. The old one is not deleted yet."""
        name, self._focused = self._focused, ""
        if name and (same := [b for b in self.findChildren(QAbstractButton) if b.accessibleName() == name]):
            relay.offer(same[-1])

    def _place_self_tests(self) -> None:
        """One that runs is the last step of Connect, and has to be in view."""
        for group in self._self_tests.values():
            self.body.removeWidget(group)
            self.body.insertWidget(self.body.indexOf(self._offer if group.running else self._location), group)

    def _actions_for(self, status: ProfileStatus) -> ProfileActions:
        profile, shown = status.profile, status.plan
        return ProfileActions(
            connect=lambda: self.start_connecting([profile]),
            # A failed update has no retry: the page is drawn again, with what an update would change now.
            update=lambda: self._start_change(self._update([shown])) if shown else None,
            uninstall=lambda: self._start_retriable(lambda: self._uninstall(profile)),
            choose_default=lambda: self._start_retriable(lambda: self._choose_default(status)),
            set_search=lambda on: self._start_retriable(lambda: self._set_search(profile, on)),
            check_again=self.reload,
            review_compaction=lambda: self.go("compaction", lambda page: page.show_profile(profile.name)),
        )

    # Changing DSH

    def _start_retriable(self, work: Work) -> None:
        self._start_change(work(), retry=lambda: self._start_retriable(work))

    def _start_change(self, work: Coroutine[Any, Any, None], retry: Callable[[], None] | None = None) -> None:
        if self._change.running:
            work.close()
            return
        self._reading.cancel()
        self.clear_error()
        self._notice.hide()
        busy, focused = (self._offer, self._profiles, self._location), self.window().focusWidget()
        self._focused = focused.accessibleName() if focused and any(map(relay.release, busy)) else ""
        self._retry = retry
        task = self.run(work, busy=busy, retry=retry)
        self._change.replace(task)
        # After a cancel too, which may leave a switch in the wrong position. A hidden page reads when shown.
        task.add_done_callback(lambda _: self._start_reading() if self.isVisible() else None)

    async def _connect(self, only: Sequence[Profile] | None) -> None:
        catalog, no_models = None, tr("ChatGPT lists no models for this account.")
        if self._profiles.isHidden():  # The user came straight from another page.
            await self._read()
        if self._profiles.isHidden():
            return  # There is no DSH, and the page says what to do.
        try:
            catalog = await self._catalog()
        except SiwcError as error:
            no_models = error.message
        suggestion = await self.harness.suggest(catalog, only)
        models = catalog.models if catalog else ()
        question = ConnectDialog(self, suggestion, models, no_models, offers_saver=self._saver_is_off())
        if (accepted := await question.choose()) is None:
            return
        done = await self._apply(accepted.changes)
        if accepted.turns_saver_on and done.plans:
            # A task of its own, because leaving the page cancels this one.
            self.run(self.provider.set_saver(True))
        for cli in done.commands:
            self._offer.hide()
            group = self._self_tests[cli.is_desktop]
            group.show_for(cli, await self.harness.version(cli))
            group.start()
            self._place_self_tests()
            relay.offer(group.button)

    def _saver_is_off(self) -> bool:
        """Once any part is on, the user knows the saver, and changes it on the Models page."""
        with suppress(SiwcError):  # The Request policy page reports a broken file.
            return saver_state(self.provider.current_settings()) is SaverState.OFF
        return False

    async def _catalog(self) -> Catalog:
        if catalog := self.provider.cached_catalog():
            return catalog
        self._working.show()
        try:
            await self.shell.warmed.wait()
            return await self.provider.catalog()
        finally:
            self._working.hide()

    async def _update(self, plans: Sequence[Plan]) -> None:
        await self._apply(Changes(plans, success=N_("The plugin is up to date in {profiles}.")))

    async def _uninstall(self, profile: Profile) -> None:
        plan = await self.harness.plan_uninstall(profile)
        title = tr("Uninstall the plugin from profile {profile}?", profile=profile.name)
        text = tr("DSH will no longer offer your ChatGPT models there. Your accounts and settings stay.")
        if not plan.steps:
            return
        changes = Changes([plan])
        body = fitted(plan_view(changes), self.window())
        if await confirm(self, title, text, tr("Uninstall"), destructive=True, body=body):
            await self._apply(changes)

    async def _choose_default(self, status: ProfileStatus) -> None:
        await self.harness.require_changeable_default(status.profile)
        slug = await ask_default(self, status, (await self._catalog()).models)
        if slug is not None:
            plan = await self.harness.plan_default(status.profile, slug or None)
            await self._apply(Changes([plan]))

    async def _set_search(self, profile: Profile, on: bool) -> None:
        """The switch's own row shows the progress, so the page stays where it is."""
        plan = await self.harness.plan_search(profile, on)
        await self._progress.run(tr("Changing DSH…"), self.harness.apply(plan), quietly=True)
        if plan.steps and not plan.warnings:
            self._search_notes[profile.name] = plan.afterwards
            announce(self, sentences(plan.outcome, plan.afterwards))

    async def _apply(self, changes: Changes) -> Changes:
        """Say where it worked, and show every profile where it did not."""
        done = await self._progress.run(tr("Changing DSH…"), self.harness.apply_all(changes))
        if done.plans:
            left = [error.in_full for error in done.shortfalls]
            text = "\n".join(filter(None, [done.afterwards, *left]))
            self._notice.set(Tone.WARNING if left else Tone.SUCCESS, done.outcome, text)
            self._notice.show()
            announce(self, sentences(done.outcome, *left))
        show_failures(self, done.failures, self._retry)
        return done
