"""A lenient service in another process, which answers every client alike and at once.

It takes plain and zstd bodies, and WebSockets with deflate and continuation. The simulator would refuse the
peers' fields, and its checks take time, so it is left with only the sign-in and the catalog.
"""

import asyncio
import base64
import hashlib
import io
import itertools
import multiprocessing
import socket
import sys
import threading
import time
from multiprocessing.managers import BaseManager
from typing import NamedTuple

import aiohttp
import msgspec
from aiohttp import web
from PIL import Image

from siwc_desktop.simulator import Simulator
from tests.benchmarks.canned import Stream
from tests.benchmarks.link import Link

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

#: So that no history here is compacted.
CONTEXT_TOKENS = 9_000_000
ANSWER = "Done."
_HOP_HEADERS = ("connection", "content-length", "transfer-encoding")


def digest(text):
    return hashlib.sha256(text.encode()).digest()


class Delivery(NamedTuple):
    """What the model would have seen of a request, with all that the request continued."""

    over_websocket: bool
    #: The digest of each of the user's texts.
    prompts: list
    answers: int
    #: The pixels of each different image.
    images: list
    tools: list

    @classmethod
    def of(cls, body, over_websocket):
        contents = [item["content"] for item in body["input"] if item.get("role") == "user"]
        parts = [part for each in contents for part in ([{"text": each}] if isinstance(each, str) else each)]
        urls = {part["image_url"] for part in parts if "image_url" in part}
        images = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]
        return cls(
            over_websocket,
            [digest(part["text"]) for part in parts if "text" in part],
            sum(item.get("role") == "assistant" for item in body["input"]),
            [image.width * image.height for image in images],
            sorted(tool["name"] for group in body["tools"] for tool in group.get("tools", [group])),
        )


class _Issuer(Simulator):
    #: It names the stand-in's address as its own.
    url = ""


class StandIn:
    """Its public methods are called from the benchmark's process. With `linked`, a `Link` is in front."""

    def __init__(self, linked):
        listener, near = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
        self._link = Link(listener.getsockname()[1])
        self._issuer = _Issuer()
        self._issuer.url = f"http://127.0.0.1:{(near if linked else listener).getsockname()[1]}"
        models = self._issuer.catalog["models"]
        sizes = {"context_window": CONTEXT_TOKENS, "max_context_window": CONTEXT_TOKENS}
        self._issuer.catalog = {"models": [model | sizes for model in models]}
        self._issuer.__enter__()
        self._numbers = itertools.count()
        self.answer_with([ANSWER], 0)
        threading.Thread(target=asyncio.run, args=(self._serve(listener, near),), daemon=True).start()

    def url(self):
        return self._issuer.url

    def set_slow(self, slow):
        self._link.slow = slow

    def uploaded(self):
        return self._link.up.bytes

    def renewals(self):
        return len(self._issuer.requests("refresh"))

    def answer_with(self, deltas, pace):
        self._deltas, self._pace = deltas, pace

    def sent_at(self):
        """When each delta of the latest paced reply was written."""
        return self._sent_at

    def delivery(self):
        """The latest request. It is read only now, so that no client waits for that."""
        (body, compressed), self._latest = self._latest, None
        if isinstance(body, dict):
            return Delivery.of(body, over_websocket=True)
        body = msgspec.json.decode(zstd.decompress(body) if compressed else body)
        return Delivery.of(body, over_websocket=False)

    async def _serve(self, listener, near):
        app = web.Application(client_max_size=1 << 30)
        for path in ("/v1/responses", "/v1/codex/responses"):
            app.add_routes([web.post(path, self._over_http), web.get(path, self._over_websocket)])
        app.router.add_route("*", "/{rest:.*}", self._forward)
        runner = web.AppRunner(app, auto_decompress=False, keepalive_timeout=3600)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        server = await asyncio.start_server(self._link.relay, sock=near)
        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as self._client:
            await server.serve_forever()

    async def _forward(self, request):
        url = f"http://127.0.0.1:{self._issuer.port}{request.raw_path}"
        sending = {"headers": request.headers, "data": await request.read(), "allow_redirects": False}
        async with self._client.request(request.method, url, **sending) as reply:
            headers = [each for each in reply.headers.items() if each[0].lower() not in _HOP_HEADERS]
            return web.Response(status=reply.status, headers=headers, body=await reply.read())

    async def _over_http(self, request):
        self._latest = await request.read(), request.headers.get("content-encoding") == "zstd"
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        frames = self._reply().frames
        if self._pace:
            await self._play(frames, response.write)
        await response.write_eof(b"" if self._pace else b"".join(frames))
        return response

    async def _over_websocket(self, request):
        connection, held = web.WebSocketResponse(max_msg_size=0), {}
        await connection.prepare(request)

        def send(frame):
            return connection.send_str(frame.partition(b"data: ")[2].decode().rstrip())

        async for message in connection:
            body = msgspec.json.decode(message.data)
            if previous := body.get("previous_response_id"):
                body["input"] = held[previous] + body["input"]
            self._latest, reply = (body, False), self._reply()
            held = {reply.id: [*body["input"], {"role": "assistant"}]}
            await self._play(reply.frames, send)
        return connection

    def _reply(self):
        stream = Stream(next(self._numbers)).text(self._deltas, "final_answer")
        stream.complete()
        return stream

    async def _play(self, frames, send):
        self._sent_at = []
        for frame in frames:
            if self._pace and frame.startswith(b"event: response.output_text.delta"):
                await asyncio.sleep(self._pace)
                self._sent_at.append(time.monotonic())
            await send(frame)


class Elsewhere(BaseManager):
    def __init__(self):
        super().__init__(ctx=multiprocessing.get_context("spawn"))


Elsewhere.register("StandIn", StandIn)
