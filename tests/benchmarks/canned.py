"""A server in another process that plays prepared replies, and a provider that is signed in to it."""

import asyncio
import multiprocessing
import socketserver
import tempfile
from contextlib import contextmanager
from pathlib import Path

import msgspec

from siwc_desktop.core.home import Endpoints, Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Simulator
from tests.support.accounts import sign_in

MODEL = "sample-1.5-vega"


class Stream:
    """Builds the events of one reply, with every field that the service sends."""

    def __init__(self, number=0):
        self.id = f"resp_{number}"
        self.frames = []
        self._number = number
        self._items = 0
        self._lifecycle("created", "in_progress")
        self._lifecycle("in_progress", "in_progress")

    def text(self, deltas, phase="commentary"):
        item = {
            "id": f"msg_{self._number:024x}{self._items:024x}",
            "type": "message",
            "role": "assistant",
            "phase": phase,
        }
        part = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
        place = self._add(item | {"content": []}) | {"content_index": 0}
        self._event("content_part.added", **place, part=part)
        for delta in deltas:
            self._event("output_text.delta", **place, delta=delta, logprobs=[], obfuscation="k3Jd8sQw1")
        part["text"] = "".join(deltas)
        self._event("output_text.done", **place, text=part["text"], logprobs=[])
        self._event("content_part.done", **place, part=part)
        return self._finish(item | {"content": [part]})

    def call(self, deltas):
        item = {"id": f"fc_{self._items:048x}", "type": "function_call", "call_id": f"call_{self._items}"}
        item |= {"name": "read", "namespace": "dsh"}
        place = self._add(item | {"arguments": ""})
        for delta in deltas:
            self._event("function_call_arguments.delta", **place, delta=delta, obfuscation="k3Jd8sQw1")
        self._event("function_call_arguments.done", **place, arguments="".join(deltas))
        return self._finish(item | {"arguments": "".join(deltas)})

    def complete(self):
        usage = {"input_tokens": 9, "output_tokens": 9, "total_tokens": 18}
        usage |= {
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        self._lifecycle("completed", "completed", usage=usage)
        return self.frames

    def _add(self, item):
        self._event("output_item.added", output_index=self._items, item=item | {"status": "in_progress"})
        return {"item_id": item["id"], "output_index": self._items}

    def _finish(self, item):
        self._event("output_item.done", output_index=self._items, item=item | {"status": "completed"})
        self._items += 1
        return self

    def _lifecycle(self, name, status, **fields):
        response = {"id": self.id, "object": "response", "created_at": 1, "model": MODEL, "status": status}
        self._event(name, response=response | {"output": [], "tools": [], **fields})

    def _event(self, name, **fields):
        data = msgspec.json.encode(
            {"type": f"response.{name}", **fields, "sequence_number": len(self.frames)}
        )
        self.frames.append(b"event: response.%s\ndata: %s\n\n" % (name.encode(), data))


def in_bulk(frames, size=64 << 10):
    whole = b"".join(frames)
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def _serve(replies, ports):
    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            try:
                while request_line := self.rfile.readline():
                    self.answer(request_line.split(b"/")[1].decode())
            except ConnectionError:
                pass  # A client that refuses a reply hangs up.

        def answer(self, name):
            headers = dict(line.lower().split(b":", 1) for line in iter(self.rfile.readline, b"\r\n"))
            self.rfile.read(int(headers[b"content-length"]))
            self.wfile.write(replies[name])

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    ports.put(server.server_address[1])
    server.serve_forever()


class Rig:
    def __init__(self, runner, provider, url):
        self.run = runner.run
        self.provider = provider
        self.providers = {None: provider}
        self._home = provider.home
        self._url = url

    def choose(self, name):
        """A provider keeps its address for life, so each reply has a provider of its own."""
        api = f"{self._url}/{name}"
        if name not in self.providers:
            self.providers[name] = Provider(self._home, endpoints=Endpoints(self._home.sandbox_url, api))
        self.provider = self.providers[name]


@contextmanager
def playing(replies):
    """`replies` gives the HTTP chunks to send for each first segment of a path."""
    head = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
    encoded = {
        name: b"".join([head, *(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])])
        for name, chunks in replies.items()
    }
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    server = context.Process(target=_serve, args=(encoded, ports), daemon=True)
    server.start()
    try:
        yield f"http://127.0.0.1:{ports.get(timeout=60)}"
    finally:
        server.terminate()
        server.join()


@contextmanager
def rig(replies):
    with (
        playing(replies) as url,
        tempfile.TemporaryDirectory() as folder,
        asyncio.Runner() as runner,
        Simulator() as simulator,
    ):
        provider = Provider(Home(Path(folder), simulator.url, "file"))
        ready = Rig(runner, provider, url)
        try:
            runner.run(sign_in(provider))
            runner.run(provider._parts.catalogs.get())
            yield ready
        finally:
            for each in ready.providers.values():
                runner.run(each.aclose())
