"""A TCP relay that behaves as a typical proxy to a far service, and counts what goes through it."""

import asyncio
from contextlib import suppress

ROUND_TRIP_SECONDS = 0.2
#: The proxy's CONNECT, TCP and TLS.
TRIPS_TO_CONNECT = 3
UP_BITS_A_SECOND = 5e6
DOWN_BITS_A_SECOND = 20e6


class Direction:
    """All connections share its rate."""

    def __init__(self, bits_a_second):
        self.bytes = 0
        self._bytes_a_second = bits_a_second / 8
        self._free_at = 0

    def arrival(self, size, now):
        self._free_at = max(now, self._free_at) + size / self._bytes_a_second
        return self._free_at + ROUND_TRIP_SECONDS / 2


class Link:
    def __init__(self, port):
        #: Off while a history is built, which is not timed.
        self.slow = False
        self.up, self.down = Direction(UP_BITS_A_SECOND), Direction(DOWN_BITS_A_SECOND)
        self._port = port

    async def relay(self, reader, writer):
        if self.slow:
            await asyncio.sleep(TRIPS_TO_CONNECT * ROUND_TRIP_SECONDS)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        await asyncio.gather(
            self._carry(reader, far_writer, self.up), self._carry(far_reader, writer, self.down)
        )

    async def _carry(self, reader, writer, direction):
        now, on_the_way = asyncio.get_running_loop().time, asyncio.Queue()

        async def take():
            with suppress(ConnectionError):
                while data := await reader.read(64 << 10):
                    direction.bytes += len(data)
                    on_the_way.put_nowait((direction.arrival(len(data), now()) if self.slow else 0, data))
            on_the_way.put_nowait(None)

        async def deliver():
            with suppress(ConnectionError):
                while piece := await on_the_way.get():
                    await asyncio.sleep(piece[0] - now())
                    writer.write(piece[1])
                    await writer.drain()
            writer.close()

        await asyncio.gather(take(), deliver())
