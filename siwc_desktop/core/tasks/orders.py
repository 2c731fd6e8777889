"""What the window or a command asks a running DSH to do. A bridge takes each order once, and answers it.

They go through a file, like all that the processes share, so an order can wait for its time or for a restart.
"""

import asyncio
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.usage.entries import profile_label
from siwc_desktop.core.usage.live import Host, Process

CONTINUE = "continue"
DONE = "OK"

#: How long its sender waits for an answer. After that an order that was meant for now is void.
_ANSWER_SECONDS = 30
_POLL_SECONDS = 0.05


class Order(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    kind: str
    fields: dict[str, str]
    dsh_home: str
    profile: str
    #: The process that should take it, if that still runs.
    owner: str = ""
    #: When to carry it out. None is now.
    at: float | None = None
    id: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())
    #: When it is dropped. An order with `at` has none until it is taken.
    until: float | None = None
    taken: bool = False
    #: `DONE`, or a short name for what went wrong.
    outcome: str | None = None

    def is_for(self, host: Host | None) -> bool:
        place = (self.dsh_home, self.profile)
        return host is not None and self.kind in host.orders and (host.dsh_home, host.profile) == place


def not_running(order: Order) -> SiwcError:
    return SiwcError(Code.DSH_NOT_RUNNING, profile=profile_label(order.profile))


class _Stored(msgspec.Struct, frozen=True, rename="camel"):
    version: int = 1
    orders_for_dsh: tuple[Order, ...] = ()


class Orders:
    def __init__(self, path: Path, running: Callable[[], list[Process]], clock: Callable[[], float]) -> None:
        self._file = Document(path, _Stored())
        self._running = running
        self._clock = clock

    def read(self) -> tuple[Order, ...]:
        return self._file.read().orders_for_dsh

    def scheduled(self) -> dict[str, float]:
        """By task: when it is continued."""
        return {each.fields.get("task", ""): each.at for each in self.read() if each.at and not each.taken}

    def has_taker(self, order: Order) -> bool:
        return any(order.is_for(process.host) for process in self._running())

    async def send(self, orders: Sequence[Order]) -> list[str]:
        """Gives the outcome of each. Unless each has a DSH to take it, none is sent."""
        if left := next((order for order in orders if not self.has_taker(order)), None):
            raise not_running(left)
        ids, until = [order.id for order in orders], self._clock() + _ANSWER_SECONDS
        await self.add([replace(order, until=until) for order in orders])
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                while True:
                    outcomes = {each.id: each.outcome for each in self.read() if each.outcome}
                    if outcomes.keys() >= set(ids):
                        return [outcomes[each] for each in ids]
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            raise SiwcError(
                Code.DSH_NOT_RUNNING, tr("DSH did not answer in time."), tr("Try again, or restart DSH.")
            ) from None
        finally:
            await self._change(lambda stored: [each for each in stored if each.id not in ids])

    async def add(self, orders: Sequence[Order]) -> None:
        await self._change(lambda stored: [*stored, *orders])

    async def unschedule(self, task_ids: Collection[str] | None) -> None:
        """None stands for every task."""

        def stays(order: Order) -> bool:
            is_named = task_ids is None or order.fields.get("task") in task_ids
            return not (order.at and not order.taken and is_named)

        if not all(map(stays, self.read())):
            await self._change(lambda stored: list(filter(stays, stored)))

    async def take(self, process: Process) -> list[Order]:
        """The orders that this process must carry out now. No other gets them."""
        taken: list[Order] = []

        def is_due(order: Order) -> bool:
            if order.taken or (order.at or 0) > self._clock() or not order.is_for(process.host):
                return False
            return order.owner == process.id or all(each.id != order.owner for each in self._running())

        def mark(stored: Sequence[Order]) -> list[Order]:
            taken.extend(filter(is_due, stored))
            until = self._clock() + _ANSWER_SECONDS
            return [replace(each, taken=True, until=until) if each in taken else each for each in stored]

        if any(map(is_due, self.read())):
            await self._change(mark)
        return taken

    async def answer(self, order: Order, outcome: str) -> None:
        await self._change(
            lambda stored: [
                replace(each, outcome=outcome) if each.id == order.id else each for each in stored
            ]
        )

    async def _change(self, change: Callable[[Sequence[Order]], Sequence[Order]]) -> None:
        def changed(stored: _Stored) -> _Stored:
            current = [each for each in stored.orders_for_dsh if not each.until or each.until > self._clock()]
            return _Stored(1, tuple(change(current)))

        await self._file.update(changed)
