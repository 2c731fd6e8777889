"""How long the window's event loop goes without a turn, by the clock, whatever holds it up."""

import asyncio
import os
import time
from contextlib import aclosing, asynccontextmanager

from PySide6.QtCore import Qt, QTimer

from siwc_desktop.core.provider import Provider
from tests.benchmarks.measure import Row, resident_mib
from tests.support.dsh import own_dsh_hidden
from tests.support.window import open_window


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
        return [Row(f"{work}: worst stall", max(self.gaps), under=50, resident=resident_mib(os.getpid()))]


@asynccontextmanager
async def started_window(home, page, stalls=None, **options):
    """The real window, once its start-up work is over, which `stalls` watches. It finds no DSH."""
    with own_dsh_hidden():
        async with (
            aclosing(Provider(home)) as provider,
            open_window(provider, page, environ={"PATH": ""}, **options) as window,
        ):
            await window.painted.wait()
            async with (stalls or Stalls()).watching():
                await window.warmed.wait()
                await asyncio.sleep(1)  # The other pages are imported meanwhile.
            yield window
