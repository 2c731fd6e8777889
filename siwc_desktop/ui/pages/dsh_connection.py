"""Whether DSH is connected, for the pages that may claim plan use only then."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.states import ProfileState
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import Page

if TYPE_CHECKING:
    from siwc_desktop.dsh.plugin.plans import Plan
    from siwc_desktop.dsh.status import DshStatus, ProfileStatus

#: After this long, a page stops saying that DSH is not connected, as the user may have just fixed that.
_PATIENCE_SECONDS = 0.3


class Connection:
    def __init__(self, page: Page, on_read: Callable[[], object]) -> None:
        self._page, self._on_read = page, on_read
        self._reading = TaskSlot()
        self._status: DshStatus | SiwcError | None = None
        #: Those that have the plugin, or cannot be read.
        self.profiles: list[ProfileStatus] = []
        self.updates: list[Plan] = []

    @property
    def known(self) -> bool:
        return self._status is not None

    @property
    def connected(self) -> bool:
        return any(status.connected for status in self.profiles)

    @property
    def needs_choice(self) -> bool:
        """Some profiles have a default model, and it is not on the plan in any of them."""
        defaults = [status.default for status in self.profiles if status.default]
        return bool(defaults) and not any(default.on_plan for default in defaults)

    def check(self) -> None:
        """Show what any page read last, and read again."""
        self._show(self._page.harness.last_status)
        self._reading.replace(self._page.run(self._read()))

    def start_connecting(self) -> None:
        self._page.go("harness", lambda page: page.start_connecting())

    async def _read(self) -> None:
        await self._page.shell.warmed.wait()
        loop = asyncio.get_running_loop()
        slow = loop.call_later(_PATIENCE_SECONDS, lambda: None if self.connected else self._show(None))
        try:
            self._show(await self._page.harness.status(only_with_plugin=True))
        except SiwcError as error:  # The Harness page explains what is wrong with DSH.
            self._show(error)
        finally:
            slow.cancel()

    def _show(self, status: DshStatus | SiwcError | None) -> None:
        if status is self._status:
            return
        self._status, self.profiles, self.updates = status, [], []
        if status and not isinstance(status, SiwcError):
            self.profiles = [each for each in status.profiles if each.state is not ProfileState.NOT_INSTALLED]
            self.updates = status.routine_updates
        self._on_read()
