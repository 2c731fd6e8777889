"""A change to DSH while it runs. It can be cancelled until its first write, and not after."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import TypeVar

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.dsh.host.process import Job, JobStage, as_job
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card, Row
from siwc_desktop.ui.kit.indicators import Spinner
from siwc_desktop.ui.pages.base import Page

T = TypeVar("T")

_STAGES = {
    JobStage.CHECKING: N_("Checking first. Nothing has been changed yet."),
    JobStage.WAITING: N_("Waiting for another SIWC Desktop process to finish."),
    JobStage.WRITING: N_("Writing. This cannot be cancelled now."),
}


class ChangeProgress(Card):
    """It is hidden while nothing runs."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._job: Job | None = None
        self._cancel = Button(tr("Cancel"), lambda: self._job.cancel() if self._job else None)
        self._row = Row("", "", self._cancel, leading=Spinner())
        super().__init__(self._row)
        self.hide()

    async def run(self, doing: str, change: Awaitable[T], *, quietly: bool = False) -> T:
        """Await `change`, which uses the harness. Raises CancelledError if the user stopped it in time.

        `quietly` is for a change that shows its progress elsewhere. This then appears only if it must wait.
        """
        loop = asyncio.get_running_loop()
        job = self._job = Job(partial(loop.call_soon_threadsafe, self._draw))
        self._row.title.setText(doing)
        self._draw()
        if not quietly:
            self._appear()
        self._page.changing = True
        try:
            with as_job(job):
                return await change
        except asyncio.CancelledError:
            if not job.writing:
                self._page.toast(tr("Cancelled. Nothing was changed."))
            raise
        finally:
            self._job = None
            self._page.changing = False
            self.hide()

    def _appear(self) -> None:
        self.show()
        self._page.scroll_to_top()
        relay.offer(self._cancel)

    def _draw(self) -> None:
        if self._job:
            self._row.subtitle.setText(tr(_STAGES[self._job.stage]))
            self._cancel.setEnabled(not self._job.writing)
            if self._job.stage is JobStage.WAITING:
                self._appear()
            announce(self, self._row.subtitle.text())
