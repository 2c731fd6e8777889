"""Imports what first paint did without, so that the first click does not wait for it."""

import asyncio
import gc
import importlib
from collections.abc import Iterable
from contextlib import suppress

from PySide6 import QtWidgets

from siwc_desktop.ui.pages.registry import PAGES

_WITHOUT_QT = (
    "siwc_desktop.base.locks",
    "siwc_desktop.core.connectivity",
    "siwc_desktop.core.accounts.signin",
    "siwc_desktop.core.accounts.refresh",
    "siwc_desktop.core.accounts.revocation",
    "siwc_desktop.core.responses.inference",
    "siwc_desktop.diagnostics.live",
    "siwc_desktop.base.yaml",
    "siwc_desktop.dsh.plugin.state",
    "siwc_desktop.dsh.compaction.bundle",
    "siwc_desktop.ui.diff.document",
    "cryptography.hazmat.primitives.ciphers.aead",
)
#: Classes with hundreds of enum members, each of which takes up to a frame to set up.
_LARGE_QT_CLASSES = ("QStyle", "QAbstractItemView", "QStyleOptionViewItem")
_PAUSE_SECONDS = 0.02


async def warm_core() -> None:
    await asyncio.to_thread(_import_all, _WITHOUT_QT)
    if not gc.isenabled():  # Nothing was collected since the launch.
        gc.freeze()  # It is nearly all modules, which a collection would stall the window to scan.


async def warm_pages() -> None:
    # PySide sets up each class on first use, which is safe on this thread only.
    for name in _LARGE_QT_CLASSES:
        await asyncio.sleep(_PAUSE_SECONDS)
        getattr(QtWidgets, name)
    for module in ("diff.view", *(f"pages.{name}.page" for name in PAGES)):
        await asyncio.sleep(_PAUSE_SECONDS)
        with suppress(ImportError):  # Opening the page reports it.
            importlib.import_module(f"siwc_desktop.ui.{module}")


def _import_all(modules: Iterable[str]) -> None:
    for module in modules:
        importlib.import_module(module)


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
