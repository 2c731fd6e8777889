"""How long the window's event loop goes without a turn, by the clock, whatever holds it up."""

import asyncio
import os
import time
from contextlib import aclosing, asynccontextmanager

from PySide6.QtCore import Qt, QTimer

from siwc_desktop.core.provider import Provider
from tests.benchmarks.measure import Row, percentile, resident_mib
from tests.support.window import open_window

#: A shorter gap is an idle loop. Counting those would let a benchmark dilute its p99 by waiting.
_ON_TIME_MS = 2


class Stalls:
    """The gaps between the ticks of a 1 ms timer."""

    def __init__(self):
        self.gaps = []

    @asynccontextmanager
    async def watching(self):
        """Up to the paint that follows the block."""
        last = time.perf_counter()

        def tick():
            nonlocal last
            before, last = last, time.perf_counter()
            self.gaps.append((last - before) * 1000)

        timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start()
        try:
            yield
            await asyncio.sleep(0.03)
            tick()
        finally:
            timer.stop()

    def rows(self, work):
        late = [gap for gap in self.gaps if gap > _ON_TIME_MS] or [max(self.gaps)]
        memory = resident_mib(os.getpid())
        return [
            Row(f"{work}: p99 of {len(late):,} stalls", percentile(late, 0.99), under=16, resident=memory),
            Row(f"{work}: worst stall", max(late), under=50),
        ]


@asynccontextmanager
async def started_window(home, page, stalls=None, **options):
    """The real window, once its start-up work is over, which `stalls` watches. It finds no DSH."""
    async with (
        aclosing(Provider(home)) as provider,
        open_window(provider, page, environ={"PATH": ""}, **options) as window,
    ):
        await window.painted.wait()
        async with (stalls or Stalls()).watching():
            await window.warmed.wait()
            await asyncio.sleep(1)  # The other pages are imported meanwhile.
        yield window
