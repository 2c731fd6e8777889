"""The active account's catalog. The saved copy shows at once, and stays when a refresh fails."""

from PySide6.QtCore import QTimer

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.catalog.context_size import context_size
from siwc_desktop.core.catalog.models import Catalog
from siwc_desktop.core.settings import Settings
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.feedback import StateView
from siwc_desktop.ui.kit.groups import Card
from siwc_desktop.ui.kit.indicators import Pill, Spinner
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.labels import ago
from siwc_desktop.ui.kit.layout import STRETCH, boxed, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import TONES, Page
from siwc_desktop.ui.pages.dsh_connection import Connection
from siwc_desktop.ui.pages.limits import LimitNotices
from siwc_desktop.ui.pages.models.add import AddDialog
from siwc_desktop.ui.pages.models.detail import Detail
from siwc_desktop.ui.pages.models.listing import ModelList
from siwc_desktop.ui.pages.models.saver import SaverCard


class ModelsPage(Page):
    max_width = 980
    scrolls = False

    def build(self) -> None:
        self._account_id: str | None = None
        self._catalog: Catalog | None = None
        self._settings = Settings()
        self._fetch = TaskSlot(self.redraw)
        self._failure: SiwcError | None = None
        self._spinner = self.add_action(Spinner())
        self._add = self.add_action(Button(tr("Add model…"), self._start_adding, icon="plus"))
        self._refresh = self.add_action(Button(tr("Refresh"), self._refresh_or_cancel, icon="refresh"))

        self._search = Field(tr("Search models"), tr("Search"), icon="search")
        self._search.textChanged.connect(self._filter)
        self._connection = Connection(self, self.redraw)
        self._detail = Detail(self, self._connection)
        self._list = ModelList(lambda model: context_size(model, self._settings), self._detail.show_model)
        self._no_match = StateView()
        self._no_match.show_empty(
            "search", tr("No model matches"), "", Button(tr("Clear the search"), self._search.clear)
        )
        listing = Card(boxed(vbox(self._list, margins=(4, 4, 4, 4))))
        picker = vbox(self._search)
        picker.addWidget(listing, 1)
        panes = hbox(spacing=18)
        panes.addLayout(picker, 5)
        panes.addWidget(self._detail, 9)
        panes.addWidget(self._no_match, 9)
        self._limit = LimitNotices(self)
        browser = vbox(self._limit, spacing=12)
        browser.addLayout(panes, 1)
        self._saver = SaverCard(self)
        browser.addWidget(self._saver)
        self._use = Pill()
        self._connect = Button(tr("Connect…"), self._connection.start_connecting, Kind.LINK)
        browser.addLayout(hbox(self._use, self._connect, self.manage_usage_button(), STRETCH))
        self._browser = self.add(boxed(browser), 1)
        self._state = self.add(StateView(), 1)

        self._clock = QTimer(self, interval=30_000)
        self._clock.timeout.connect(self.redraw)

    def refresh(self) -> None:
        self.provider.read_accounts()  # Raises for a broken file.
        self._settings = self.provider.read_settings()
        plan = self.provider.plan_status(connected=self._connection.connected)
        if not (plan.is_signed_in and (account := plan.account)):
            if self._account_id:
                self._set_account(None)
            self._show_signed_out(plan)
            return
        if account.id != self._account_id:
            self._set_account(account.id)
            self._start_fetch(force=False)
        catalog = self.provider.cached_catalog()
        self._show_content(catalog)
        self._show_connection(plan)
        if catalog is None:
            self._show_no_catalog()
            return
        self.subtitle.setText(
            trn(
                "{count} model for {account}, updated {age}",
                "{count} models for {account}, updated {age}",
                len(catalog.models),
                account=account.label,
                age=ago(self.provider.clock() - catalog.fetched_at),
            )
        )
        self._limit.refresh()
        self._saver.show_settings(self._settings, catalog.models)
        if not catalog.models:
            text = tr("ChatGPT lists no models for this account. Refresh, or choose another account.")
            self._state.show_empty("models", tr("No models"), text)
        elif catalog is not self._catalog:
            self._catalog = catalog
            self._filter()
        elif self._detail.model:
            self._detail.show_model(self._detail.model)
            self._list.viewport().update()

    def shown(self) -> None:
        self._clock.start()
        self._limit.start()
        self._connection.check()
        self.run(self.probe_secret_store())
        if self._account_id and not self._fetch.running:
            self._start_fetch(force=False)

    def hidden(self) -> None:
        self._clock.stop()
        self._limit.stop()

    async def may_leave(self) -> bool:
        await self._detail.context.finish_editing()
        return True

    def reload(self) -> None:
        if self._account_id and not self._fetch.running:
            self._start_fetch(force=True)

    def focus_search(self) -> None:
        self._search.setFocus()
        self._search.selectAll()

    def offer_as_default(self, slug: str) -> None:
        self._search.clear()
        if self._catalog and (model := self._catalog.find(slug)):
            self._detail.show_model(model)
            self._filter()
            self._detail.default.start()

    def _set_account(self, account_id: str | None) -> None:
        self._fetch.cancel()
        self._account_id, self._failure = account_id, None
        self._detail.trial.show_model("")
        self.clear_error()

    def _show_content(self, catalog: Catalog | None) -> None:
        listed = bool(catalog and catalog.models)
        self._browser.setVisible(listed)
        self._state.setVisible(not listed)
        self._add.setVisible(catalog is not None)
        self._refresh.setVisible(catalog is not None)
        self._refresh.setText(tr("Cancel") if self._fetch.running else tr("Refresh"))
        self._refresh.set_icon("close" if self._fetch.running else "refresh")
        self._spinner.setVisible(catalog is not None and self._fetch.running)
        if catalog is None:
            self.subtitle.setText(tr("What your plan offers in DSH."))

    def _show_connection(self, plan: PlanStatus) -> None:
        dsh = self._connection
        label = plan.label if dsh.connected else tr("DSH is not connected")
        self._use.set(plan.name if plan.problem else label, TONES[plan.severity])
        self._use.setVisible(dsh.known or plan.problem is not None)
        self._connect.setVisible(dsh.known and not dsh.connected)

    def _show_signed_out(self, plan: PlanStatus) -> None:
        self._show_content(None)
        account = Button(tr("Go to Account"), lambda: self.go("account"), Kind.PRIMARY)
        self._state.show_empty("models", tr("Your plan's models appear here"), plan.cause, account)

    def _show_no_catalog(self) -> None:
        if self._fetch.running:
            cancel = Button(tr("Cancel"), self._fetch.cancel)
            self._state.show_loading(tr("Fetching your models…"), "", cancel)
        elif self._failure:
            self.show_failure(self._state, self._failure, self.reload)
        else:
            fetch = Button(tr("Fetch models"), self.reload, Kind.PRIMARY)
            self._state.show_empty("models", tr("No models have been fetched yet"), "", fetch)

    def _start_adding(self) -> None:
        async def add() -> None:
            # A search that found nothing is most likely the slug.
            typed = "" if self._list.models else self._search.text().strip()
            if model := await AddDialog(self, typed).added():
                self._search.clear()
                self._detail.show_model(model)
                self._catalog = None
                self.redraw()
                self._list.setFocus()
                self.toast(tr("Model added"))

        self.run(add())

    def _filter(self) -> None:
        words = self._search.text().casefold().split()
        models = self._catalog.models if self._catalog else ()
        for word in words:
            models = tuple(
                each for each in models if word in each.slug.casefold() or word in each.name.casefold()
            )
        self._list.set_models(models, self._detail.model.slug if self._detail.model else None)
        self._detail.setVisible(bool(models))
        self._no_match.setVisible(not models)

    def _refresh_or_cancel(self) -> None:
        if self._fetch.running:
            self._fetch.cancel()
        else:
            self.reload()

    def _start_fetch(self, *, force: bool) -> None:
        async def fetch() -> None:
            await self.shell.warmed.wait()
            await self.provider.catalog(refresh=force)

        def failed(error: SiwcError) -> None:
            if self.provider.cached_catalog():
                self.show_error(error, self.reload)
            else:
                self._failure = error

        if force or not self.provider.cached_catalog():
            self._failure = None
            self.clear_error()
            self._fetch.replace(self.run(fetch(), on_error=failed))
        else:  # The core refreshes an old copy in the background, so there is no progress to show.
            self.run(fetch(), on_error=failed)
