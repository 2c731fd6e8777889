"""The live checks, which spend quota and so ask first."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.diagnostics.findings import Finding
from siwc_desktop.diagnostics.live import FULL, SUMMARY, LiveStep, plan_acceptance, run_acceptance
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.inputs import Combo
from siwc_desktop.ui.pages.network.findings import FindingRow

if TYPE_CHECKING:
    from siwc_desktop.ui.pages.network.page import NetworkPage


class AcceptanceGroup(Group):
    def __init__(self, page: NetworkPage) -> None:
        self._model: Combo[str] = Combo(tr("Model for the live checks"))
        super().__init__(tr("Live checks"), "", self._model)
        self.rows: dict[LiveStep, FindingRow] = {}
        self._page = page
        self._task: asyncio.Task[None] | None = None
        self._models: list[tuple[str, str]] = []
        self._offers: dict[Sequence[LiveStep], tuple[Row, Button]] = {}
        self._offer(FULL, tr("Full check"), tr("Text, a tool round trip and cancellation"))
        self._offer(SUMMARY, tr("Summary check"), tr("One small compaction summary, and a follow-up"))

    def refresh(self) -> None:
        provider = self._page.provider
        try:
            provider.accounts.read().usable()
            catalog = provider.cached_catalog()
        except SiwcError as error:
            catalog, usable, description = None, False, error.message
        else:
            usable, description = True, tr("Real requests on your plan. You are asked before any is sent.")
        self.description.setText(description)
        models = [(model.slug, model.name) for model in catalog.models] if catalog else []
        if models != self._models:
            self._models = models
            self._model.set_choices(models)
        self._model.setVisible(bool(models))
        if self._task is None:
            for _, button in self._offers.values():
                button.setText(tr("Run…"))
                button.setEnabled(usable)

    def _offer(self, steps: Sequence[LiveStep], title: str, subtitle: str) -> None:
        button = Button(tr("Run…"), partial(self._toggle, steps))
        button.setAccessibleName(title)
        self._offers[steps] = self.add(Row(title, subtitle, button)), button

    def _toggle(self, steps: Sequence[LiveStep]) -> None:
        if self._task:
            self._task.cancel()
            return
        self._task = self._page.run(self._accept(steps))
        self._task.add_done_callback(self._finished)
        for each, (_, button) in self._offers.items():
            button.setEnabled(each is steps)
        self._offers[steps][1].setText(tr("Stop"))

    async def _accept(self, steps: Sequence[LiveStep]) -> None:
        provider = self._page.provider
        await asyncio.to_thread(import_module, "siwc_desktop.core.responses.inference")
        plan = await plan_acceptance(provider, steps, self._model.value())
        action = trn("Send {count} request", "Send {count} requests", plan.requests)
        if not await confirm(self, tr("Run a live check?"), plan.describe(), action):
            return

        def show(step: LiveStep, finding: Finding) -> None:
            limited = finding.code is Code.USAGE_LIMIT_REACHED
            fixes = [self._page.manage_usage_button(Kind.SECONDARY)] if limited else []
            self.rows[step].show_finding(finding, *fixes)
            announce(self, finding.message)
            if step is not steps[-1]:
                self.rows[steps[steps.index(step) + 1]].show_running()

        first = self.card.rows.indexOf(self._offers[steps][0]) + 1
        for place, step in enumerate(steps, first):
            if step not in self.rows:
                self.rows[step] = FindingRow(step.label)
                self.card.rows.insertWidget(place, self.rows[step])
            self.rows[step].show_waiting()
        self.rows[steps[0]].show_running()
        self._page.bring_to_top(self)
        await run_acceptance(provider, plan, show)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._task = None
        for row in self.rows.values():
            row.show_stopped()
        self.refresh()
