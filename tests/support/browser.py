"""A real headless Chromium, driven over the DevTools protocol."""

import asyncio
import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import psutil

from tests.support.waiting import until

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--password-store=basic",
    "--remote-debugging-port=0",
)


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count(1)

    async def visit(self, url):
        await self._call("Page.navigate", url=url)

    async def click(self, selector):
        """Wait for the element, then press the mouse on it."""
        x, y = await self._until(
            "(e => e && document.readyState == 'complete'"
            " && (e.scrollIntoView(), e = e.getBoundingClientRect(),"
            f" [e.x + e.width / 2, e.y + e.height / 2]))(document.querySelector({selector!r}))"
        )
        for kind in ("mousePressed", "mouseReleased"):
            await self._call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    async def text_at(self, path):
        """The page's text, once the tab has arrived at a path that ends like this."""
        return await self._until(
            f"location.pathname.endsWith({path!r}) && document.readyState == 'complete'"
            " && document.body.innerText"
        )

    async def _until(self, expression):
        async with asyncio.timeout(60):
            while True:
                # In the middle of a navigation there is no result.
                reply = await self._call("Runtime.evaluate", expression=expression, returnByValue=True)
                if value := reply.get("result", {}).get("result", {}).get("value"):
                    return value
                await asyncio.sleep(0.02)

    async def _call(self, method, **params):
        number = next(self._ids)
        await self._socket.send_json({"id": number, "method": method, "params": params})
        while (reply := await self._socket.receive_json()).get("id") != number:
            pass
        return reply


@asynccontextmanager
async def chromium():
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory(prefix="browser", ignore_cleanup_errors=True) as profile:
        flags = [*_FLAGS, *(["--no-sandbox"] if as_root else []), f"--user-data-dir={profile}"]
        with subprocess.Popen(
            [find_chromium(), *flags, "about:blank"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            try:
                announced = Path(profile, "DevToolsActivePort")
                port = (await until(lambda: announced.exists() and announced.read_text().split(), 90))[0]
                async with aiohttp.ClientSession() as session:
                    async with session.put(f"http://127.0.0.1:{port}/json/new") as reply:
                        address = (await reply.json())["webSocketDebuggerUrl"]
                    async with session.ws_connect(address) as socket:
                        yield Tab(socket)
            finally:
                for each in (*psutil.Process(process.pid).children(recursive=True), process):
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
