"""Standard input and output as lines.

Each direction has a thread, because asyncio cannot watch an inherited pipe on Windows, and because a DSH
that has stopped reading must not stall the loop in the middle of a token rotation.
"""

import asyncio
import os
import queue
import threading
from contextlib import suppress

from siwc_desktop.dsh.contract import CONTRACT

_READ_BUFFER_BYTES = 1 << 18
_FLUSH_SECONDS = 5


class Pipes:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[bytes] = asyncio.Queue()
        # Needs no bound of its own: a call writes only as much as the plugin has given it credit for.
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, args=(_take_over(1),), daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(_take_over(0),), daemon=True).start()

    async def receive(self) -> bytes:
        """The next line, or nothing once the input has closed. An overlong one is cut just past the limit."""
        return await self._incoming.get()

    def send(self, line: bytes) -> None:
        self._outgoing.put(line)

    async def aclose(self) -> None:
        """Close the output, which tells the plugin that this bridge takes no more calls."""
        self._outgoing.put(b"")
        await asyncio.to_thread(self._writer.join, _FLUSH_SECONDS)

    def _read(self, descriptor: int) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError), open(descriptor, "rb", _READ_BUFFER_BYTES) as source:
                while line := source.readline(CONTRACT.max_line_bytes + 1):
                    self._loop.call_soon_threadsafe(self._incoming.put_nowait, line)
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, b"")

    def _write(self, descriptor: int) -> None:
        # A broken pipe means that DSH has gone, and the input is about to close.
        with suppress(OSError), open(descriptor, "wb") as sink:
            while line := self._outgoing.get():
                sink.write(line)
                if self._outgoing.empty():
                    sink.flush()


def _take_over(standard: int) -> int:
    """Move a standard stream to a private descriptor, where no library or child process can touch it."""
    private = os.dup(standard)
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, standard)
    os.close(null)
    return private
