"""The window's event loop."""

import asyncio


async def test_a_socket_carries_more_than_its_buffer_holds():
    """Only then does asyncio wait for the socket to be writable."""
    data, received = bytes(16 << 20), asyncio.Future()

    async def receive(reader, writer):
        received.set_result(await reader.read())
        writer.close()

    async with asyncio.timeout(30), await asyncio.start_server(receive, "127.0.0.1") as server:
        _, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(data)
        writer.close()
        assert len(await received) == len(data)
        await writer.wait_closed()
