"""The saver: one switch on the page, and a dialog with a switch for each part."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.catalog.saver import SaverPart, SaverState, describe_part, saver_state, saver_summary
from siwc_desktop.core.settings import Settings
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import Dialog, confirm
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.groups import Card, ProblemLabel, Row
from siwc_desktop.ui.kit.inputs import Switch
from siwc_desktop.ui.kit.labels import shortened
from siwc_desktop.ui.pages.base import Page


class _PartsDialog(Dialog):
    def __init__(self, page: Page, on_change: Callable[[Iterable[SaverPart], bool], None]) -> None:
        super().__init__(page, tr("Parts of the saver"), width=640)
        self.problem = ProblemLabel()
        self._switches = {part: Switch(part.label, partial(on_change, [part])) for part in SaverPart}
        self._rows = {part: Row(part.label, "", switch) for part, switch in self._switches.items()}
        self.body.addWidget(Card(*self._rows.values()))
        self.body.addWidget(self.problem)
        self.add_button(tr("Close"), 0, Kind.PRIMARY)

    def show_settings(self, settings: Settings, models: Sequence[Model]) -> None:
        for part, row in self._rows.items():
            self._switches[part].setChecked(part.is_on(settings))
            row.subtitle.setText(shortened(describe_part(part, models, settings), 300))
        self.fit()

    def fit(self) -> None:
        if self.isVisible():
            self._column.activate()
            self.setFixedHeight(self._column.totalHeightForWidth(self.width()))


class SaverCard(Card):
    def __init__(self, page: Page) -> None:
        self._switch = Switch(tr("Saver"), self._toggle)
        parts = Button(tr("Parts…"), lambda: page.run(self._edit_parts()))
        parts.setAccessibleName(tr("Parts of the saver"))
        self._row = Row(tr("Saver"), tr("Uses less of your plan, and may cost quality."), parts, self._switch)
        super().__init__(self._row)
        self._page = page
        self._dialog: _PartsDialog | None = None
        self._models: Sequence[Model] = ()
        self._saving = asyncio.Lock()
        #: Counted at once, because a redraw can come before a save's task starts.
        self._pending_saves = 0

    def show_settings(self, settings: Settings, models: Sequence[Model]) -> None:
        self._models = models
        if self._pending_saves:
            return
        state = saver_state(settings)
        self._switch.setChecked(state is not SaverState.OFF)
        self._switch.setAccessibleDescription(state.label)
        self._row.title.setText(tr("Saver (partly on)") if state is SaverState.PARTLY_ON else tr("Saver"))
        if self._dialog:
            self._dialog.show_settings(settings, models)

    def _toggle(self, on: bool) -> None:
        if on:
            self._switch.setChecked(False)  # It is not on until the user agrees.
            self._page.run(self._turn_on())
        else:
            self._set(SaverPart, False)

    async def _turn_on(self) -> None:
        review = describe_part(SaverPart.REVIEWS, self._models, self._page.provider.current_settings())
        body = Card(Row(SaverPart.REVIEWS.label, review))
        if await confirm(self._page, tr("Turn on the saver?"), saver_summary(), tr("Turn on"), body=body):
            self._set(SaverPart, True)

    async def _edit_parts(self) -> None:
        self._dialog = _PartsDialog(self._page, self._set)
        try:
            self._page.redraw()
            await self._dialog.ask()
        finally:
            self._dialog = None

    def _set(self, parts: Iterable[SaverPart], on: bool) -> None:
        self._pending_saves += 1
        self._page.clear_error()
        if self._dialog:
            self._dialog.problem.set(None)
        self._page.run(self._save(parts, on), on_error=self._failed)

    async def _save(self, parts: Iterable[SaverPart], on: bool) -> None:
        try:
            async with self._saving:  # The last of several quick changes must win.
                await self._page.provider.set_saver(on, parts)
        finally:
            self._pending_saves -= 1
            self._page.redraw()

    def _failed(self, error: SiwcError) -> None:
        if self._dialog:
            self._dialog.problem.set(error.in_full)
            self._dialog.fit()
            announce(self._dialog, error.message)
        else:
            self._page.show_error(error)
