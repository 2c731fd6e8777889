"""Activity: the tasks, what was used, and what failed. It is followed only while it can be seen."""

import asyncio
from contextlib import suppress

from PySide6.QtGui import QHideEvent, QShowEvent

from siwc_desktop.base.codes import Action
from siwc_desktop.base.files import FileBusyError, without_waiting
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.status import PlanStatus
from siwc_desktop.core.usage import notices
from siwc_desktop.core.usage.cache_health import keeps_missing
from siwc_desktop.core.usage.reports import Overview
from siwc_desktop.diagnostics.attention import is_connected, plan_concern
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.focus import reveal
from siwc_desktop.ui.kit.layout import boxed, clear, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity.failures import FailuresGroup
from siwc_desktop.ui.pages.activity.now import NowGroup
from siwc_desktop.ui.pages.activity.tasks import TasksGroup
from siwc_desktop.ui.pages.activity.usage_section import UsageSection
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.limits import LimitNotices

_LIVE_SECONDS = 0.25


class ActivityPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("What DSH is doing on your ChatGPT plan, and what it has used."))
        self._drawn_account: object = None
        self._live = TaskSlot()

        self.limits = self.add(LimitNotices(self))
        self._notices = vbox()
        self._notice_area = self.add(boxed(self._notices))
        missing = notices.Notice(notices.NoticeKind.CACHE_MISSING)
        test = Button(tr("Test the cache"), lambda: self.go("network", lambda page: reveal(page.acceptance)))
        self.cache_warning = self.add(Notice(Tone.WARNING, missing.title, missing.text, test))
        self.cache_warning.hide()
        self.tasks = self.add(TasksGroup(self))
        [self._connect] = self.action_buttons(Action.HARNESS)
        self.now = self.add(NowGroup(self._connect))
        self.usage = self.add(UsageSection(self, self._draw_failures))
        self.endings = self.add(FailuresGroup(self.error_buttons, ended_task=True))
        self.failures = self.add(FailuresGroup(self.error_buttons, ended_task=False))
        self._draw_failures(None)

    def refresh(self) -> None:
        self.provider.read_accounts()  # Raises for a broken file.
        self._draw_account(self.provider.plan_status())
        self.limits.refresh()
        self.tasks.refresh()
        self._draw_now()
        self.usage.refresh()

    def shown(self) -> None:
        self._live.replace(self.run(self._follow_requests()))
        for part in (self.tasks, self.limits, self.usage):
            part.start()

    def hidden(self) -> None:
        self._live.cancel()
        for part in (self.tasks, self.limits, self.usage):
            part.stop()

    def show_task(self, task_id: str) -> None:
        self.tasks.show_task(task_id)

    def showEvent(self, event: QShowEvent) -> None:
        if event.spontaneous():  # The window was restored.
            self.shown()

    def hideEvent(self, event: QHideEvent) -> None:
        if event.spontaneous():  # It was minimized.
            self.hidden()

    async def _follow_requests(self) -> None:
        while True:
            self._draw_now()
            await asyncio.sleep(_LIVE_SECONDS)

    def _draw_now(self) -> None:
        processes, now = self.provider.running(), self.provider.clock()
        self.tasks.tick(processes, now)
        self.now.draw(processes, now, self.tasks.under_way)
        with suppress(FileBusyError), without_waiting():  # The next tick reads it.
            self.cache_warning.setVisible(keeps_missing(self.provider.home.cache_steps_file, now))
        self._connect.setVisible(
            self.harness.last_status is not None and not is_connected(self.harness.last_status)
        )

    def _draw_account(self, plan: PlanStatus) -> None:
        concern = None if plan.limited_at else plan_concern(plan)  # The limit has its own notice.
        if concern != self._drawn_account:
            self._drawn_account = concern
            clear(self._notices)
            if concern:
                tone, text = (
                    Tone.WARNING if concern.urgent else Tone.INFO,
                    tr("DSH cannot use your plan now."),
                )
                self._notices.addWidget(
                    Notice(tone, concern.text, text, *self.action_buttons(Action.ACCOUNT))
                )
        self._notice_area.setVisible(concern is not None)

    def _draw_failures(self, overview: Overview | None) -> None:
        for group in (self.endings, self.failures):
            group.draw(overview.failures if overview else (), self.provider.clock())
