import asyncio

from PySide6.QtCore import QTimer


async def test_qt_timers_fire(provider):
    fired = asyncio.Event()
    QTimer.singleShot(0, fired.set)
    await fired.wait()
