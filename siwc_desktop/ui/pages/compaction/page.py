"""Compaction: which view is shown, and the way from a profile's coverage to a review and back."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.diff import Diff
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.dsh.compaction.bundle import Bundle, read_bundle, restart_notice, write_bundle
from siwc_desktop.dsh.harness import ProfileChoice
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.dialogs import pick_folder, pick_save_path
from siwc_desktop.ui.kit.feedback import StateView, announce
from siwc_desktop.ui.kit.focus import disabled, relay
from siwc_desktop.ui.kit.inputs import Combo
from siwc_desktop.ui.kit.labels import set_tooltip
from siwc_desktop.ui.kit.layout import boxed, clear, hbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.change import ChangeProgress
from siwc_desktop.ui.pages.compaction.budget import BudgetGroup
from siwc_desktop.ui.pages.compaction.bundle import BundleActions, confirm_install, confirm_rollback
from siwc_desktop.ui.pages.compaction.overview import CoverageActions, CoverageView
from siwc_desktop.ui.pages.compaction.review import ReviewPane

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.coverage import Coverage, PresetCoverage
    from siwc_desktop.dsh.compaction.deploy import Review
    from siwc_desktop.dsh.host.profiles import Profile


class State(Enum):
    WAITING = auto()
    FAILED = auto()
    COVERAGE = auto()
    REVIEW = auto()
    #: A review of the sample bundle, which belongs to no profile.
    SAMPLE = auto()
    #: A review of a bundle that something outside it keeps from being installed.
    REVIEW_BLOCKED = auto()


class _Shown(NamedTuple):
    state: State
    view: QWidget | None = None
    bundle: Bundle | None = None


class CompactionPage(Page):
    def build(self) -> None:
        self._shown = _Shown(State.WAITING)
        self.pane: ReviewPane | None = None
        self._overview: CoverageView | None = None
        #: The profile that the user asked for, and the one that was found.
        self._wanted: str | None = None
        self._choice: ProfileChoice | None = None
        #: What will fill the page next. Starting anything else cancels it, so a late result never shows.
        self.loading = TaskSlot(self._loading_changed)
        self._controls = hbox()
        self._header_controls = self.add_action(boxed(self._controls))
        self._progress = self.add(ChangeProgress(self))
        self.add_action(MenuButton(tr("More compaction actions"), self._menu))

    def refresh(self) -> None:
        if isinstance(self._shown.view, CoverageView):
            # The Request policy page explains a settings file that cannot be read.
            with suppress(SiwcError):
                self._shown.view.show_limits(self.provider.current_settings().policy)
                self._shown.view.budget.refresh()

    async def may_leave(self) -> bool:
        if self._overview:
            await self._overview.budget.finish_editing()
            self._overview.budget.discard_edit()
        return True

    def shown(self) -> None:
        if not self._reviewing:
            self._load(self._check(quietly=self._shown.view is not None))
        elif self._shown.state is State.REVIEW_BLOCKED:
            self.reload()  # The user may have left to remove the obstacle.

    def reload(self) -> None:
        if self._shown.state is State.SAMPLE:
            return
        if self._shown.bundle:
            self._load(self._review(self._shown.bundle))
        elif not self.loading.running:
            self.check()

    def focus_search(self) -> None:
        if self.pane and self._reviewing:
            self.pane.viewer.focus_search()

    def open_path(self, path: Path) -> None:
        async def open_bundle() -> None:
            await self._review(await self.harness.run(read_bundle, path))

        self._load(open_bundle(), self._show_unopened)
        if self.loading.running:
            self.ready.clear()

    def show_profile(self, name: str) -> None:
        self._wanted = name
        self.check()

    def check(self) -> None:
        """Read the coverage again, and show it."""
        self._load(self._check())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._reviewing:
            self.check()
        else:
            super().keyPressEvent(event)

    @property
    def _reviewing(self) -> bool:
        return self._shown.state in (State.REVIEW, State.SAMPLE, State.REVIEW_BLOCKED)

    @property
    def _profile(self) -> Profile | None:
        return self._choice.profile if self._choice else None

    def _loading_changed(self) -> None:
        if not self.loading.running:
            self.ready.set()

    def _load(
        self, work: Coroutine[Any, Any, None], on_error: Callable[[SiwcError], None] | None = None
    ) -> None:
        if self.changing:
            work.close()
            return
        self.clear_error()
        self.loading.replace(self.run(work, on_error=on_error or self._show_failure))

    def _present(self, state: State, view: QWidget, subtitle: str, *controls: QWidget) -> None:
        """Make `view` the page's content, and `controls` its header's."""
        if (old := self._shown.view) and old is not view:
            relay.release(old)
            old.hide()
            if old not in (self.pane, self._overview):
                old.deleteLater()
        self._shown = _Shown(state, self.add(view, 1))
        view.show()
        self.scroll_to_top()
        self.max_width = None if self._reviewing else Page.max_width
        self._center()
        self.subtitle.setText(subtitle)
        clear(self._controls)
        for control in controls:
            self._controls.addWidget(control)
        if self.pane and self._reviewing:
            self.pane.viewer.setFocus()

    def _wait(self, title: str, *actions: QWidget) -> None:
        state = StateView()
        state.show_loading(title, "", *actions)
        self._present(State.WAITING, state, _tagline())

    def _show_failure(self, error: SiwcError, *actions: QWidget) -> None:
        state = StateView()
        if error.code is Code.DSH_NOT_FOUND:
            harness = Button(tr("Go to Harness"), partial(self.go, "harness"), Kind.PRIMARY)
            sample = Button(tr("Open the sample bundle"), self._open_sample)
            text = tr("Once DSH is connected, long sessions are summarized on your plan automatically.")
            state.show_empty("compaction", tr("DeepSeek Harness was not found"), text, harness, sample)
        else:
            self.show_failure(state, error, None, *actions, Button(tr("Check again"), self.check))
        self._present(State.FAILED, state, _tagline(), *self._profile_choice())

    def _show_unopened(self, error: SiwcError) -> None:
        state = StateView()
        another = Button(tr("Open a bundle…"), self._open_by_dialog, Kind.PRIMARY)
        self.show_failure(state, error, None, another, Button(tr("Back"), self.check))
        self._present(State.FAILED, state, _tagline())

    def _profile_choice(self) -> list[QWidget]:
        if self._choice is None or len(self._choice.names) < 2:
            return []
        combo = Combo(
            tr("Profile"),
            [(name, tr("Profile {name}", name=name)) for name in self._choice.names],
            self.show_profile,
        )
        combo.set_value(self._choice.profile.name)
        return [combo]

    def _menu(self) -> Iterator[tuple[str, Handler] | None]:
        yield tr("Open a bundle…"), self._open_by_dialog
        yield tr("Open the sample bundle"), self._open_sample
        if bundle := self._shown.bundle:
            yield tr("Save this bundle…"), lambda: self.run(self._save(bundle))

    async def _check(self, *, quietly: bool = False) -> None:
        if not quietly:
            self._wait(tr("Reading DSH's presets…"))
            await self.next_paint()
        self._show_coverage(await self.harness.coverage(await self._find_profile()))

    async def _find_profile(self) -> Profile:
        self._choice = await self.harness.choose_profile(self._wanted)
        return self._choice.profile

    def _show_coverage(self, coverage: Coverage, outcome: str = "") -> None:
        self._overview = self._overview or CoverageView(BudgetGroup(self), self._coverage_actions())
        self._overview.draw(coverage, outcome)
        again = Button(tr("Refresh"), self.check, icon="refresh")
        self._present(State.COVERAGE, self._overview, _tagline(), *self._profile_choice(), again)
        self.refresh()

    def _coverage_actions(self) -> CoverageActions:
        bundle = BundleActions(
            review_new=self._review_new,
            show_installed=lambda bundle: self._load(self._review(bundle)),
            roll_back=lambda: self.run(self._roll_back()),
        )
        return CoverageActions(bundle, lambda preset: self._load(self._show_drift(preset)), self.go)

    def _review_new(self, presets: Sequence[str] = (), limits: Mapping[str, int] | None = None) -> None:
        async def prepare() -> None:
            self._wait(tr("Preparing the bundle…"), Button(tr("Cancel"), self.check))
            coverage = await self.harness.coverage(await self._find_profile())
            prepared = await self.harness.prepare_bundle(coverage, presets, limits or {})
            await self._review(prepared.bundle)

        self._load(prepare())

    def _present_pane(self, subtitle: str, *controls: QWidget) -> ReviewPane:
        self.pane = self.pane or ReviewPane(self.run)
        back = Button(tr("Back"), self.check, Kind.FLAT, icon="chevron-left")
        self._present(State.REVIEW, self.pane, subtitle, back, *controls)
        return self.pane

    async def _review(self, bundle: Bundle, state: State = State.REVIEW) -> None:
        diff = await asyncio.to_thread(lambda: Diff(*bundle.comparison[:2]))
        install = Button(tr("Install…"), kind=Kind.PRIMARY)
        install.setEnabled(False)
        install.setShortcut("Ctrl+Return")
        set_tooltip(install, install.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        pane = self._present_pane(tr("Review the bundle"), install)
        pane.show_bundle(diff)
        self._shown = self._shown._replace(state=state, bundle=bundle)
        await self.next_paint()
        self.ready.set()
        try:
            verdict = await self.harness.judge_bundle(bundle)
        except SiwcError as error:
            pane.show_unreadable(error)
            return
        if state is State.SAMPLE:
            pane.show_sample(verdict)
            return
        self.subtitle.setText(
            tr("Review the bundle for profile {profile}", profile=verdict.provenance.profile[:40])
        )
        pane.show_progress(verdict)
        review = await self.harness.review_bundle(verdict)
        pane.show_review(review, *self._recovery_buttons(review))
        if review.obstacle:
            self._shown = self._shown._replace(state=State.REVIEW_BLOCKED)
        if review.profile:
            self._wanted = review.profile.name
            self._choice = ProfileChoice(review.profile, self._choice.names if self._choice else [])
        install.clicked.connect(lambda: self.run(self._install(review)))
        install.setEnabled(review.plan is not None)

    def _recovery_buttons(self, review: Review) -> list[Button]:
        if review.obstacle and review.obstacle.code is Code.COMPACTION_PROVIDER_MISSING:
            return [Button(tr("Go to Harness"), partial(self.go, "harness"))]
        if review.profile and (review.obstacle or not review.verdict.clean):
            return [Button(tr("Prepare a new bundle"), self._review_new)]
        return []

    async def _show_drift(self, preset: PresetCoverage) -> None:
        if drift := preset.drift:
            diff = await asyncio.to_thread(Diff, drift.old, drift.new)
            renew = Button(tr("Review new bundle"), lambda: self._review_new([preset.id]), Kind.PRIMARY)
            renew.setEnabled(preset.can_bundle)
            self._present_pane(tr("Preset {preset}", preset=preset.id), renew).show_drift(diff, drift)

    async def _install(self, review: Review) -> None:
        profile, bundle = review.profile, review.verdict.bundle
        if profile and review.plan and await confirm_install(self, review.plan):
            change = partial(self.harness.install_bundle, profile, bundle)
            await self._change(profile, change, tr("Installing the bundle…"), tr("The bundle is installed."))

    async def _roll_back(self) -> None:
        async def roll_back(profile: Profile) -> Coverage:
            await self.harness.roll_back(profile)
            return await self.harness.coverage(profile)

        if (profile := self._profile) and await confirm_rollback(self, profile.name):
            change = partial(roll_back, profile)
            await self._change(profile, change, tr("Rolling back…"), tr("The bundle was removed."))

    async def _change(
        self, profile: Profile, change: Callable[[], Awaitable[Coverage]], doing: str, done: str
    ) -> None:
        """What the page shows stays, so that a cancelled change leaves the user where they were."""

        async def find_and_change() -> Coverage:
            await self._find_profile()
            return await change()

        self.loading.cancel()
        self.clear_error()
        self._wanted = profile.name
        by_keyboard = relay.by_keyboard  # A review's viewer holds the focus for a mouse user too.
        try:
            with disabled(self._header_controls, self._shown.view):
                coverage = await self._progress.run(doing, find_and_change())
            self._show_coverage(coverage, sentences(done, restart_notice(profile)))
            announce(self, done)
            if by_keyboard:
                relay.offer(self._header_controls.findChildren(Button)[-1])
        except SiwcError as error:
            # The same bytes can be tried again once the obstacle is gone, but never on a changed profile.
            again = Button(tr("Try again"), lambda: self.run(self._change(profile, change, doing, done)))
            self._show_failure(error, *([] if error.code is Code.PROFILE_CHANGED else [again]))

    def _open_sample(self) -> None:
        async def review() -> None:
            await self._review(await self.harness.sample_bundle(), State.SAMPLE)

        self._load(review())

    def _open_by_dialog(self) -> None:
        async def choose() -> None:
            if folder := await pick_folder(self, tr("Open a bundle")):
                self.open_path(folder)

        self.run(choose())

    async def _save(self, bundle: Bundle) -> None:
        if path := await pick_save_path(self, tr("Save the bundle as a new folder"), "compaction-bundle"):
            await self.harness.run(write_bundle, bundle, path, self._profile)
            self.toast(tr("Saved"))


def _tagline() -> str:
    return tr("Keep long sessions going on your plan.")
