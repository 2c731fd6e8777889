"""Everything that the page shows once there are records."""

import asyncio
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.timing.advice import Advice, advise
from siwc_desktop.core.timing.summary import RECENT, Summary
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.groups import Group, W
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.pages.timing.attempts import Attempts
from siwc_desktop.ui.pages.timing.figures import Headlines, OutcomeTable, StageTable
from siwc_desktop.ui.pages.timing.scatter import Scatter


def go_button(page: str, go: Callable[[str], object]) -> Button:
    return Button(tr("Go to {page}", page=tr(PAGES[page].title)), partial(go, page))


class ReportView(QWidget):
    """It is built on first use. Building and drawing give the window a turn between the parts."""

    def __init__(self, go: Callable[[str], object]) -> None:
        super().__init__()
        self._go = go
        self._column = vbox(spacing=22)
        self.setLayout(self._column)
        self.hide()

    async def draw(self, summary: Summary, policy: Policy) -> None:
        if not self._column.count():
            await self._build()
        self._draw_advice(advise(summary.recent, policy))
        self.scatter.draw(summary.recent, policy.response_headers_timeout_ms)
        latest = tr("The latest {count:,} attempts.", count=RECENT)
        self._plot.description.setText(latest if summary.attempts > RECENT else "")
        await asyncio.sleep(0)
        for part in (self._headlines, self.stages, self.outcomes):
            part.draw(summary)
        self.attempts.draw(summary.recent)
        await asyncio.sleep(0)

    async def _build(self) -> None:
        self.advice = await self._add(Notice())
        self._headlines = await self._add(Headlines())
        self.attempts = await self._add(Attempts())
        self._plot = await self._add(Group(tr("Time to headers by request size")))
        self.scatter = self._plot.add(Scatter())
        self.stages = (await self._add(Group(tr("Stages")))).add(StageTable())
        self.outcomes = (await self._add(Group(tr("Outcomes")))).add(OutcomeTable())

    async def _add(self, part: W) -> W:
        self._column.addWidget(part)
        part.ensurePolished()
        await asyncio.sleep(0)
        return part

    def _draw_advice(self, advice: Advice | None) -> None:
        self.advice.setVisible(advice is not None)
        if advice and advice.sentence != self.advice.text.text():
            steps = [go_button(advice.remedy.value, self._go)] if advice.remedy else []
            self.advice.set(Tone.INFO, "", advice.sentence, *steps)
