"""Lets the small pieces of a fast stream gather in the socket, so that one wake-up reads several.

Waking up costs more than all that is then done with a piece, here and in DSH. The socket's low-water mark
is raised for a moment, which works below TLS and holds back neither a large piece nor the connection's end.
"""

import asyncio
import socket
import sys
from contextlib import suppress

import httpx

#: With a timer's rounding, no piece waits as long as one frame of a screen.
HOLD_SECONDS = 0.012
#: A short reply is over before this many wake-ups, and so is never held.
FREE_READS = 16

_LOW_WATER_BYTES = 16 << 10
#: Pieces that are closer than this came with one wake-up.
_SAME_READ_SECONDS = 0.0002
#: A piece that comes this soon after a hold was waiting in the socket.
_WAITING_SECONDS = 0.003


class Gathering:
    def __init__(self, response: httpx.Response) -> None:
        self._socket: socket.socket = response.extensions["network_stream"].get_extra_info("socket")
        self._loop = asyncio.get_running_loop()
        self._hold: asyncio.TimerHandle | None = None
        self._last_read = 0.0
        self._reads = 0

    def note_read(self) -> None:
        if self._hold:
            return
        now = self._loop.time()
        gap, self._last_read = now - self._last_read, now
        self._reads += gap > _SAME_READ_SECONDS
        # A slow stream has nothing to gather, and the timer would only add a wake-up.
        if self._reads > FREE_READS and gap < HOLD_SECONDS and self._set_low_water(_LOW_WATER_BYTES):
            self._hold = self._loop.call_later(HOLD_SECONDS, self._release)

    def stop(self) -> None:
        """Call this at the end of each reply."""
        self._reads = 0
        if self._hold:
            self._hold.cancel()
            self._release()

    def _release(self) -> None:
        self._hold = None
        self._last_read = self._loop.time() - HOLD_SECONDS + _WAITING_SECONDS
        self._set_low_water(1)

    def _set_low_water(self, size: int) -> bool:
        if sys.platform != "win32":  # Windows has no such option.
            with suppress(OSError):  # The socket may be closed.
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
                return True
        return False
