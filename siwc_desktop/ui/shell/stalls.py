"""Late imports and garbage collection, in steps that do not stall the window."""

import asyncio
import gc
import pkgutil
from typing import Any

from siwc_desktop.ui.pages.registry import PAGES

_COLLECT_SECONDS = 0.25


def load_menu() -> Any:
    return pkgutil.resolve_name(f"{__package__}.menu:")


async def import_pages() -> None:
    """Importing a page and building it in one turn would stall the window for over 50 ms."""
    for entry in PAGES.values():
        await asyncio.sleep(0)
        entry.load()
    await asyncio.sleep(0)
    load_menu()


def freeze_modules() -> None:
    if not gc.isenabled():  # Nothing was collected since the launch.
        gc.freeze()  # Nearly all objects are modules' own, and scanning them would stall the window.


async def collect_garbage() -> None:
    """Replaces Python's collector, which runs on any thread. Freeing a Qt object there can crash.

    https://github.com/napari/napari/issues/1029 describes the crash.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        while True:
            await asyncio.sleep(_COLLECT_SECONDS)
            counts, thresholds = gc.get_count(), gc.get_threshold()
            if due := [generation for generation in range(3) if counts[generation] > thresholds[generation]]:
                gc.collect(due[-1])
    finally:
        if was_enabled:
            gc.enable()
