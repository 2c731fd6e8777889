"""Standard input and output as lines.

A write never blocks, because a DSH that has stopped reading must not stall the loop in the middle of a token
rotation. What waits needs no bound of its own: a call writes only as much as it has credit for.
"""

import asyncio
import os
import queue
import stat
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from siwc_desktop.dsh.contract import CONTRACT

_READ_BUFFER_BYTES = 1 << 18
_FLUSH_SECONDS = 5

Send = Callable[[bytes], None]


class Pipes(NamedTuple):
    incoming: asyncio.Queue[bytes]
    send: Send

    async def receive(self) -> bytes:
        """The next line, or nothing once the input has closed. An overlong one is cut just past the limit."""
        return await self.incoming.get()


@asynccontextmanager
async def open_pipes() -> AsyncIterator[Pipes]:
    """Leaving closes the output, which tells the plugin that this bridge takes no more calls."""
    source, sink = _take_over(0), _take_over(1)
    incoming: asyncio.Queue[bytes] = asyncio.Queue()
    threading.Thread(target=_read, args=(source, asyncio.get_running_loop(), incoming), daemon=True).start()
    # asyncio cannot watch a file, or an inherited pipe on Windows.
    mode = os.fstat(sink).st_mode
    watchable = sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))
    async with (_writing_on_the_loop if watchable else _writing_on_a_thread)(sink) as send:
        yield Pipes(incoming, send)


def _read(descriptor: int, loop: asyncio.AbstractEventLoop, incoming: asyncio.Queue[bytes]) -> None:
    with suppress(RuntimeError):  # The loop has closed.
        with suppress(OSError), open(descriptor, "rb", _READ_BUFFER_BYTES) as source:
            while line := source.readline(CONTRACT.max_line_bytes + 1):
                loop.call_soon_threadsafe(incoming.put_nowait, line)
        loop.call_soon_threadsafe(incoming.put_nowait, b"")


class _Output(asyncio.BaseProtocol):
    def __init__(self) -> None:
        self.closed = asyncio.Event()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


@asynccontextmanager
async def _writing_on_the_loop(descriptor: int) -> AsyncIterator[Send]:
    """This spares each delta the waking of a thread, which costs more than all its other work."""
    loop = asyncio.get_running_loop()
    transport, output = await loop.connect_write_pipe(_Output, os.fdopen(descriptor, "wb", 0))

    def send(line: bytes) -> None:
        if not transport.is_closing():  # Otherwise DSH has gone, and the input is about to close.
            transport.write(line)

    try:
        yield send
    finally:
        transport.close()
        try:
            await asyncio.wait_for(output.closed.wait(), _FLUSH_SECONDS)
        except TimeoutError:
            transport.abort()


@asynccontextmanager
async def _writing_on_a_thread(descriptor: int) -> AsyncIterator[Send]:
    outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def write() -> None:
        # A broken pipe means that DSH has gone, and the input is about to close.
        with suppress(OSError), open(descriptor, "wb") as sink:
            while line := outgoing.get():
                sink.write(line)
                if outgoing.empty():
                    sink.flush()

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield outgoing.put
    finally:
        outgoing.put(b"")
        await asyncio.to_thread(writer.join, _FLUSH_SECONDS)


def _take_over(standard: int) -> int:
    """Move a standard stream to a private descriptor, where no library or child process can touch it."""
    private = os.dup(standard)
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, standard)
    os.close(null)
    return private
