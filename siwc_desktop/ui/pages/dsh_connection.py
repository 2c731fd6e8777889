"""Whether DSH is connected, for the pages that may claim plan use only then."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.states import ProfileState
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import Page

if TYPE_CHECKING:
    from siwc_desktop.dsh.plugin.changes import Plan
    from siwc_desktop.dsh.status import ProfileStatus

#: Limits how long an update of DSH behind a wrapper script, which no stamp shows, goes unnoticed.
_REUSE_SECONDS = 300


class Connection:
    def __init__(self, page: Page, on_read: Callable[[], object]) -> None:
        self._page, self._on_read = page, on_read
        self._reading = TaskSlot()
        self.known = False
        #: The files' stamp before the last read.
        self._stamp: object = None
        #: When that read began, if it found nothing wrong.
        self._fine_at: float | None = None
        #: Those that have the plugin.
        self.profiles: list[ProfileStatus] = []
        self.updates: list[Plan] = []

    @property
    def connected(self) -> bool:
        return any(status.connected for status in self.profiles)

    @property
    def needs_choice(self) -> bool:
        """Some profiles have a default model, and it is not on the plan in any of them."""
        defaults = [status.default for status in self.profiles if status.default]
        return bool(defaults) and not any(default.on_plan for default in defaults)

    def check(self) -> None:
        self._reading.replace(self._page.run(self._read()))

    def forget(self) -> None:
        """Make the next check run DSH, even if no file has changed."""
        self._fine_at = None

    def start_connecting(self) -> None:
        self._page.go("harness", lambda page: page.start_connecting())

    async def _read(self) -> None:
        await self._page.shell.warmed.wait()
        try:
            stamp, now = await self._page.harness.status_stamp(), time.monotonic()
            if self.known and stamp != self._stamp:
                # DSH takes a while to answer, and what the page says may no longer be true.
                self.known, self.profiles, self.updates = False, [], []
                self._on_read()
            elif self._fine_at is not None and now - self._fine_at < _REUSE_SECONDS:
                return
            self._stamp = stamp
            self.forget()
            status = await self._page.harness.status(only_with_plugin=True)
            if all(each.state is ProfileState.READY and not each.obstacle for each in status.profiles):
                self._fine_at = now
            self.profiles, self.updates = status.profiles, status.routine_updates
        except SiwcError:  # The Harness page explains what is wrong with DSH.
            self.profiles, self.updates, self._fine_at = [], [], None
        self.known = True
        self._on_read()
