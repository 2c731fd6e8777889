"""The route to OpenAI, and the checks that say why it does not work."""

import asyncio

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtWidgets import QScrollArea, QWidget

from siwc_desktop.base.codes import Action
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.network.draft import RouteDraft, RouteTestError
from siwc_desktop.core.network.routes import Route
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import choose, pick_file
from siwc_desktop.ui.kit.feedback import Notice, Progress, announce
from siwc_desktop.ui.kit.groups import Card
from siwc_desktop.ui.kit.layout import STRETCH, boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.network.acceptance import AcceptanceGroup
from siwc_desktop.ui.pages.network.doctor import DoctorGroup
from siwc_desktop.ui.pages.network.form import RouteForm

_SYSTEM_POLL_SECONDS = 1


class NetworkPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("How this app and DSH reach OpenAI, and what to do when they cannot."))
        self._trial: asyncio.Task[None] | None = None
        self._following: asyncio.Task[None] | None = None
        test = Button(tr("Test"), lambda: self._try(then_save=False))
        self.form = RouteForm(self._edited, self._save, lambda: self.run(self._choose_ca_file()), test)
        self._outcome = vbox()
        self.add(boxed(vbox(self.form, self._outcome, spacing=0)))
        self.doctor = self.add(DoctorGroup(self))
        self.acceptance = self.add(AcceptanceGroup(self))
        revert = Button(tr("Revert"), self._revert)
        save = Button(tr("Test and save"), self._save, Kind.PRIMARY)
        note = Label(tr("The route has unsaved changes."), Style.MUTED, wrap=False)
        self._save_bar = self.set_footer(boxed(hbox(note, STRETCH, revert, save)))
        self._save_bar.hide()

    def refresh(self) -> None:
        saved = self.provider.settings.read().network
        if saved != self.form.saved:
            if self._is_dirty():
                self.form.saved = saved
                self._draw_save_bar()
            else:
                self.form.load(saved)
        self.acceptance.refresh()

    def shown(self) -> None:
        self._following = self._following or self.run(self._follow_system())

    def hidden(self) -> None:
        if self._following:
            self._following.cancel()
            self._following = None

    def reload(self) -> None:
        self.redraw()
        self.doctor.start()

    async def may_leave(self) -> bool:
        if not self._is_dirty():
            return True
        choices = (tr("Discard"), Kind.DESTRUCTIVE), (tr("Test and save"), Kind.PRIMARY)
        choice = await choose(self, tr("Save the route?"), tr("It has unsaved changes."), *choices)
        if choice == 0:
            self._revert()
        elif choice == 1:
            self._save()
            if self._trial:
                await asyncio.wait([self._trial])
        return not self._is_dirty()

    def enter_proxy(self) -> None:
        self.form.enter_proxy()
        self.bring_to_top(self.form)

    def enter_password(self) -> None:
        self.form.enter_password()
        self.bring_to_top(self.form)

    def bring_to_top(self, section: QWidget) -> None:
        def scroll() -> None:
            area = self.findChild(QScrollArea)
            if area and (content := area.widget()):
                area.verticalScrollBar().setValue(section.mapTo(content, QPoint()).y() - 2)

        # New rows count only once they have been laid out.
        QTimer.singleShot(30, self, scroll)

    def _is_dirty(self) -> bool:
        return self.form.draft().differs_from(self.form.saved)

    def _edited(self) -> None:
        self._stop_trial()
        self._draw_save_bar()

    def _draw_save_bar(self) -> None:
        dirty = self._is_dirty()
        self._save_bar.setVisible(dirty)
        self.doctor.button.set_kind(Kind.SECONDARY if dirty else Kind.PRIMARY)

    def _revert(self) -> None:
        self.form.load(self.form.saved)

    def _save(self) -> None:
        self._try(then_save=self._is_dirty())

    def _try(self, *, then_save: bool) -> None:
        if draft := self.form.submit():
            self._stop_trial()
            self._show_outcome(Card(Progress(tr("Trying the route…"), self._stop_trial)))
            self._trial = self.run(self._test(draft, then_save), on_error=self._show_failure)

    async def _test(self, draft: RouteDraft, then_save: bool) -> None:
        await self.shell.warmed.wait()
        try:
            route = await (self._store(draft, test=True) if then_save else self.provider.test_route(draft))
        except RouteTestError as error:
            anyway = [Button(tr("Save anyway"), self._save_untested)] if then_save else []
            self._show_failure(error, *anyway)
            return
        sandboxed = self.provider.home.sandbox_url is not None
        title = tr("The simulator answers") if sandboxed else tr("Both of OpenAI's hosts answer")
        text = route.describe() if route else ""
        self._show_outcome(Notice(Tone.SUCCESS, title, text, on_dismiss=self._stop_trial))
        announce(self, title)

    def _save_untested(self) -> None:
        self.run(self._store(self.form.draft(), test=False), on_error=self._show_failure)

    async def _store(self, draft: RouteDraft, *, test: bool) -> Route | None:
        route = await self.provider.save_route(draft, test=test)
        self._trial = None  # Loading the form counts as an edit, which would cancel this task.
        if self.form.draft() == draft:
            self.form.load(self.provider.settings.read().network)
        self.toast(tr("Saved. DSH's next request takes this route."))
        return route

    def _stop_trial(self) -> None:
        if self._trial:
            self._trial.cancel()
            self._trial = None
        self._show_outcome(None)

    def _show_failure(self, error: SiwcError, *actions: QWidget) -> None:
        if error.code.action is Action.ENTER_PROXY and not self.form.draft().route.is_manual:
            actions = Button(tr("Enter a proxy"), self.enter_proxy), *actions
        elif error.code.action is Action.ENTER_PASSWORD:
            actions = (Button(tr("Enter the password"), self.enter_password),)
        self._show_outcome(self.error_notice(error, None, *actions, on_dismiss=self._stop_trial))
        announce(self, error.message)

    def _show_outcome(self, outcome: QWidget | None) -> None:
        clear(self._outcome)
        self._outcome.setContentsMargins(0, 10 if outcome else 0, 0, 0)
        if outcome:
            self._outcome.addWidget(outcome)
            self.bring_to_top(self.form)

    async def _choose_ca_file(self) -> None:
        name_filter = tr("Certificates (*.pem *.crt *.cer *.der);;All files (*)")
        if path := await pick_file(self, tr("Choose a CA file"), name_filter):
            self.form.set_ca_file(str(path))

    async def _follow_system(self) -> None:
        await self.shell.warmed.wait()
        while True:
            try:
                self.form.show_system((await self.provider.system_route()).describe())
            except SiwcError as error:
                self.form.show_system(error)
            await asyncio.sleep(_SYSTEM_POLL_SECONDS)
