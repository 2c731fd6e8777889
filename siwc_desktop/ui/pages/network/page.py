"""The route to OpenAI, and the checks that say why it does not work."""

import asyncio

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QScrollArea, QWidget

from siwc_desktop.base.codes import Action
from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.network.draft import RouteDraft, RouteTestError
from siwc_desktop.core.network.routes import Route
from siwc_desktop.core.usage.live import Stage
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.dialogs import choose, pick_file
from siwc_desktop.ui.kit.feedback import Notice, Progress, announce
from siwc_desktop.ui.kit.groups import Card
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.network.checks import AcceptanceGroup, DoctorGroup, checked_at
from siwc_desktop.ui.pages.network.form import RouteForm
from siwc_desktop.ui.pages.network.transport import TransportGroup

_SYSTEM_POLL_SECONDS = 1


class NetworkPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("How this app and DSH reach OpenAI, and what to do when they cannot."))
        self._route_test = TaskSlot()
        self._system_poll = TaskSlot()
        #: A section that should be at the top, once its new rows are laid out and there is room to scroll.
        self._scroll_target: QWidget | None = None
        #: When the test that is shown found that the route works.
        self._route_worked_at: float | None = None
        self._outage = self.add(Notice(Tone.WARNING, tr("DSH is waiting for the network")))
        self._outage.hide()
        test = Button(tr("Test"), lambda: self._try(then_save=False))
        self.form = RouteForm(self._edited, self._save, lambda: self.run(self._choose_ca_file()), test)
        self._outcome = vbox()
        self.add(boxed(vbox(self.form, self._outcome, spacing=0)))
        self.transport = self.add(TransportGroup(self, lambda: self.acceptance.model.value()))
        self.doctor = self.add(DoctorGroup(self, self._scroll_to, self._fixes))
        self.acceptance = self.add(AcceptanceGroup(self, self._scroll_to))
        revert = Button(tr("Revert"), self._revert)
        save = Button(tr("Test and save"), self._save, Kind.PRIMARY)
        note = Label(tr("The route has unsaved changes."), Style.MUTED, wrap=False)
        self._save_bar = self.set_footer(boxed(hbox(note, STRETCH, revert, save)))
        self._save_bar.hide()
        [self._area] = self.findChildren(QScrollArea)
        self._area.verticalScrollBar().rangeChanged.connect(lambda: self._scroll_to(self._scroll_target))
        self._area.verticalScrollBar().valueChanged.connect(lambda: self._scroll_to(None))

    def refresh(self) -> None:
        saved = self.provider.read_settings().network
        if saved != self.form.saved:
            if self._is_dirty():
                self.form.saved = saved
                self._draw_save_bar()
            else:
                self.form.load(saved)
                self._edited()
        self.transport.refresh()
        self.acceptance.refresh()

    def shown(self) -> None:
        self._system_poll.replace(self.run(self._follow_system()))

    def hidden(self) -> None:
        self._system_poll.cancel()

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
            await self._route_test.wait()
        return not self._is_dirty()

    def _fixes(self, error: SiwcError) -> list[Button]:
        def enter(focus_field: Handler) -> None:
            focus_field()
            self._scroll_to(self.form)

        if error.code.action is Action.ENTER_PROXY:
            return [Button(tr("Enter a proxy"), lambda: enter(self.form.enter_proxy))]
        if error.code.action is Action.ENTER_PASSWORD:
            return [Button(tr("Enter the password"), lambda: enter(self.form.enter_password))]
        return self.error_buttons(error)

    def _scroll_to(self, section: QWidget | None) -> None:
        self._scroll_target = None
        if section and (content := self._area.widget()):
            bar, top = self._area.verticalScrollBar(), section.mapTo(content, QPoint()).y() - 2
            bar.setValue(top)
            self._scroll_target = section if bar.value() < top else None

    def _is_dirty(self) -> bool:
        return self.form.draft().differs_from(self.form.saved)

    def _edited(self) -> None:
        self._scroll_to(None)
        self._stop_test()
        self._draw_save_bar()

    def _draw_save_bar(self) -> None:
        dirty = self._is_dirty()
        self._save_bar.setVisible(dirty)
        self.doctor.button.set_kind(Kind.SECONDARY if dirty else Kind.PRIMARY)

    def _revert(self) -> None:
        self.form.load(self.form.saved)
        self._edited()

    def _save(self) -> None:
        self._try(then_save=self._is_dirty())

    def _try(self, *, then_save: bool) -> None:
        if draft := self.form.submit():
            self._show_outcome(Card(Progress(tr("Trying the route…"), self._stop_test)))
            self._route_test.replace(self.run(self._test(draft, then_save), on_error=self._show_failure))

    async def _test(self, draft: RouteDraft, then_save: bool) -> None:
        try:
            route = await (self._store(draft, test=True) if then_save else self.provider.test_route(draft))
        except RouteTestError as error:
            anyway = [Button(tr("Save anyway"), self._save_untested)] if then_save else []
            self._show_failure(error, *anyway)
            return
        sandboxed = self.provider.home.sandbox_url is not None
        title = tr("The simulator answers") if sandboxed else tr("Both of OpenAI's hosts answer")
        text = route.describe() if route else ""
        now = self.provider.clock()
        notice = Notice(Tone.SUCCESS, title, text, detail=checked_at(now), on_dismiss=self._stop_test)
        self._show_outcome(notice)
        self._route_worked_at = now
        announce(self, title)

    def _save_untested(self) -> None:
        self.run(self._store(self.form.draft(), test=False), on_error=self._show_failure)

    async def _store(self, draft: RouteDraft, *, test: bool) -> Route | None:
        route = await self.provider.save_route(draft, test=test)
        if self.form.draft() == draft:
            self.form.load(self.provider.read_settings().network)
            self._show_outcome(None)
            self._draw_save_bar()
        self.toast(tr("Saved. DSH's next request uses this route."))
        return route

    def _stop_test(self) -> None:
        self._route_test.cancel()
        self._show_outcome(None)

    def _show_failure(self, error: SiwcError, *actions: QWidget) -> None:
        action = error.code.action
        if action is Action.ENTER_PROXY and not self.form.draft().route.is_manual:
            actions = *self._fixes(error), *actions
        elif action is Action.ENTER_PASSWORD:
            actions = tuple(self._fixes(error))
        notice = self.error_notice(error, None, *actions, on_dismiss=self._stop_test)
        notice.detail.setText(" · ".join([*error.references, checked_at(self.provider.clock())]))
        self._show_outcome(notice)
        announce(self, error.message)

    def _show_outcome(self, outcome: QWidget | None) -> None:
        self._route_worked_at = None
        clear(self._outcome)
        self._outcome.setContentsMargins(0, 10 if outcome else 0, 0, 0)
        if outcome:
            self._outcome.addWidget(outcome)
            self._scroll_to(self.form)

    async def _choose_ca_file(self) -> None:
        name_filter = tr("Certificates (*.pem *.crt *.cer *.der);;All files (*)")
        if path := await pick_file(self, tr("Choose a CA file"), name_filter):
            self.form.set_ca_file(str(path))

    def _follow_outage(self) -> None:
        """Say so while a request finds the route down, and take away each earlier result that denies it."""
        failed = [
            (request, error)
            for process in self.provider.running()
            for request in process.requests
            if request.last_failure and (error := explain(request.last_failure)).code.action is Action.NETWORK
        ]
        waits = [(each.stage_at, error) for each, error in failed if each.stage is Stage.WAITING_FOR_NETWORK]
        if waits:
            at, error = max(waits, key=lambda wait: wait[0])
            self._outage.text.setText(sentences(error.message, tr("DSH tries again by itself.")))
            self._outage.show()
            self.doctor.note_outage(at)
            if self._route_worked_at is not None and self._route_worked_at < at:
                self._show_outcome(None)
        elif not any(each.stage is Stage.PREPARING for each, _ in failed):  # That is its next try.
            self._outage.hide()

    async def _follow_system(self) -> None:
        while True:
            self._follow_outage()
            try:
                self.form.show_system((await self.provider.system_route()).describe())
            except SiwcError as error:
                self.form.show_system(error)
            await asyncio.sleep(_SYSTEM_POLL_SECONDS)
