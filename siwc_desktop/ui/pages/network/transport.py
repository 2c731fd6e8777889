"""The choice between HTTP and WebSocket, and their comparison on the user's account."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, sentences, tr, trn
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.diagnostics.findings import Finding
from siwc_desktop.diagnostics.transports import NAMES, Comparison, compare, plan_comparison
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.feedback import Progress, announce
from siwc_desktop.ui.kit.groups import Group, Row, padded
from siwc_desktop.ui.kit.inputs import Combo
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.network.checks import FindingRow, checked_at

_DESCRIPTIONS = {
    TransportMode.HTTP: N_("Each step sends the whole conversation, compressed."),
    TransportMode.WEBSOCKET: N_("Each step sends only what is new. If that fails, HTTP is used."),
}
_COLUMN_CHARACTERS = 16


class TransportGroup(Group):
    def __init__(self, page: Page, model: Callable[[], str | None]) -> None:
        super().__init__(tr("Transport"), tr("How DSH sends a conversation to ChatGPT."))
        self._page = page
        self._model = model
        self._comparing = TaskSlot(self._draw_state)
        self._recommended: TransportMode | None = None
        self._compared = ""
        self._choice = Combo(tr("Transport"), NAMES.items(), self._choose)
        self._button = Button(
            tr("Compare…"), lambda: self._comparing.toggle(lambda: page.run(self._compare()))
        )
        self._switch = Button("", self._take_advice)
        self._choice_row = self.add(Row(tr("Send requests over"), "", self._choice))
        self._compare_row = self.add(Row(tr("Compare the two"), "", self._button))
        self._progress = self.add(Progress())
        self._failure = self.add(FindingRow(tr("Comparison")))
        self._table = self.add(padded(QWidget()))
        self._verdict = self.add(Row("", "", self._switch))
        self._show_only()

    def refresh(self) -> None:
        provider = self._page.provider
        saved = provider.read_settings().network.transport
        self._choice.set_value(saved)
        self._choice_row.subtitle.setText(tr(_DESCRIPTIONS[saved]))
        plan = provider.plan_status()
        description = tr("A few small requests each way, on your plan.") if plan.is_signed_in else plan.cause
        self._compare_row.subtitle.setText(description)
        self._button.setEnabled(plan.is_signed_in or self._comparing.running)
        if self._recommended is saved and self._switch.hasFocus():
            self._choice.setFocus()
        self._switch.setVisible(self._recommended not in (None, saved))
        in_use = tr("It is the one in use.") if self._recommended is saved else ""
        self._verdict.subtitle.setText(sentences(in_use, self._compared))

    def _take_advice(self) -> None:
        if self._recommended:
            self._choose(self._recommended)

    def _choose(self, transport: TransportMode) -> None:
        async def save() -> None:
            try:
                await self._page.provider.set_transport(transport)
            finally:
                self._page.redraw()
            self._page.toast(tr("Saved. DSH's next request uses {transport}.", transport=NAMES[transport]))

        self._page.run(save())

    async def _compare(self) -> None:
        provider = self._page.provider
        plan = await plan_comparison(provider, self._model())
        action = trn("Send {count} request", "Send {count} requests", plan.requests)
        if not await confirm(self, tr("Compare HTTP and WebSocket?"), plan.describe(), action):
            return

        def show_progress(number: int) -> None:
            self._progress.set(tr("Request {number} of {total}…", number=number, total=plan.requests))

        self._show_only(self._progress)
        try:
            comparison = await compare(provider, plan, show_progress)
        except SiwcError as error:
            fixes = self._page.error_buttons(error)
            self._failure.show_finding(Finding.of(error), *fixes, at=provider.clock())
            self._show_only(self._failure)
            announce(self, error.message)
        else:
            self._show_comparison(comparison)

    def _show_comparison(self, comparison: Comparison) -> None:
        old, self._table = self._table, padded(_table(comparison))
        self.card.rows.replaceWidget(old, self._table)
        old.deleteLater()
        self._recommended = best = comparison.recommended
        self._compared = checked_at(self._page.provider.clock())
        self._verdict.title.setText(comparison.verdict())
        if best:
            self._switch.setText(tr("Use {transport}", transport=NAMES[best]))
        self._show_only(self._table, self._verdict)
        announce(self, comparison.verdict())

    def _show_only(self, *rows: QWidget) -> None:
        for row in (self._progress, self._failure, self._table, self._verdict):
            row.setVisible(row in rows)

    def _draw_state(self) -> None:
        self._button.setText(tr("Stop") if self._comparing.running else tr("Compare…"))
        self._progress.hide()
        self._page.redraw()


def _table(comparison: Comparison) -> QGridLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(8)
    grid.setColumnStretch(0, 1)
    rows = comparison.rows()
    for row, (name, _) in enumerate(rows, 1):
        grid.addWidget(Label(name, Style.MUTED), row, 0)
    for column, mode in enumerate(comparison.results, 1):
        heading = Label(NAMES[mode], Style.STRONG, wrap=False)
        grid.setColumnMinimumWidth(column, _COLUMN_CHARACTERS * heading.fontMetrics().averageCharWidth())
        grid.addWidget(heading, 0, column, Qt.AlignmentFlag.AlignRight)
        for row, (name, values) in enumerate(rows, 1):
            cell = Label(values[column - 1], wrap=False)
            cell.setAccessibleDescription(f"{NAMES[mode]}: {name}")
            grid.addWidget(cell, row, column, Qt.AlignmentFlag.AlignRight)
    return grid
