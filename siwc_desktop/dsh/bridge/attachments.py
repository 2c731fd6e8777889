"""Asks the plugin for attached files, which only DSH can read. No path is ever followed here."""

import asyncio

from siwc_desktop.dsh.bridge.pipes import Pipes
from siwc_desktop.dsh.bridge.protocol import Items, ReadFile, encode_line


class FileReads:
    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes
        self._waiting: dict[asyncio.Future[bytes], str] = {}

    async def read(self, call_id: int, credit: asyncio.Semaphore, attachment_id: str) -> bytes:
        """The request is an item of the stream, and the answer comes as a call of its own."""
        await credit.acquire()
        answer: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting[answer] = attachment_id
        try:
            self._pipes.send(encode_line(Items(call_id, [ReadFile(attachment_id)])))
            return await answer
        finally:
            del self._waiting[answer]

    def deliver(self, attachment_id: str, payload: bytes) -> None:
        """An ID names its content, so one answer serves every stream that waits for it."""
        for answer, wanted in self._waiting.items():
            if wanted == attachment_id and not answer.done():
                answer.set_result(payload.rstrip())
