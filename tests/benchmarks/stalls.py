"""How long the window's event loop goes without a turn."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

from PySide6.QtCore import Qt, QTimer


@dataclass
class Stalls:
    #: By the clock: what a user feels, waits for the GIL and for a busy machine included.
    longest_ms: float = 0
    #: By the UI thread's own CPU time, which other processes cannot inflate.
    longest_cpu_ms: float = 0


@asynccontextmanager
async def watching_stalls():
    """Measures the gaps between the ticks of a 1 ms timer, up to the paint that follows the block."""
    stalls = Stalls()
    last = time.perf_counter(), time.thread_time()

    def tick():
        nonlocal last
        before, last = last, (time.perf_counter(), time.thread_time())
        stalls.longest_ms = max(stalls.longest_ms, (last[0] - before[0]) * 1000)
        stalls.longest_cpu_ms = max(stalls.longest_cpu_ms, (last[1] - before[1]) * 1000)

    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    try:
        yield stalls
        await asyncio.sleep(0.03)
        tick()
    finally:
        timer.stop()
