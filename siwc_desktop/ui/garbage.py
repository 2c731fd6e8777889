"""Collects garbage on the UI thread alone. A Qt object that another thread collects can crash the process."""

import asyncio
import gc

_INTERVAL_SECONDS = 0.25


async def collect_here() -> None:
    """Stand in for Python's own collector, with its thresholds, until cancelled."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        while True:
            await asyncio.sleep(_INTERVAL_SECONDS)
            counts, thresholds = gc.get_count(), gc.get_threshold()
            if due := [generation for generation in range(3) if counts[generation] > thresholds[generation]]:
                gc.collect(due[-1])
    finally:
        if was_enabled:
            gc.enable()
