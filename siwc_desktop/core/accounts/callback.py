"""The loopback listener of one sign-in. Only the exact redirect with our state ends the wait."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from html import escape
from typing import Self

import h11

from siwc_desktop import APP_NAME
from siwc_desktop.base.codes import Code
from siwc_desktop.base.deadlines import timeout
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.redirect import PATH, Redirect, not_waiting

PREFERRED_PORT = 1455
READ_SECONDS = 10.0

_HOST = "127.0.0.1"
# Browsers send the cookies of every other local server along.
_MAX_REQUEST_BYTES = 64 << 10


class Listener:
    """The browser is kept waiting until the block ends, so that its last page tells the true outcome."""

    def __init__(self, state: str) -> None:
        self._state = state
        self._fields: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()
        self._browser: tuple[asyncio.StreamWriter, h11.Connection] | None = None
        self._connections: dict[asyncio.StreamWriter, asyncio.Task[None]] = {}
        #: What to tell the browser if the block succeeds.
        self.success = ("", "")

    async def __aenter__(self) -> Self:
        listening = _listening_socket()
        try:
            self._server = await asyncio.start_server(self._accept, sock=listening)
        except BaseException:
            listening.close()
            raise
        self._redirect = Redirect(f"{_HOST}:{self._server.sockets[0].getsockname()[1]}", self._state)
        self.redirect_uri = self._redirect.uri
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._server.close()
        self._fields.cancel()
        if self._browser:
            _answer(*self._browser, 200, self._last_page(error))
        tasks = list(self._connections.values())
        for writer, task in list(self._connections.items()):
            task.cancel()
            writer.close()
        if tasks:
            await asyncio.wait(tasks)

    async def fields(self) -> dict[str, str]:
        return await self._fields

    def paste(self, text: str, check: Callable[[dict[str, str]], object]) -> None:
        """End the wait as the browser would. If the text is wrong or `check` raises, the wait goes on."""
        if self._fields.done():
            raise not_waiting()
        fields = self._redirect.pasted_fields(text)
        check(fields)
        self._fields.set_result(fields)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = self._connections[writer] = asyncio.ensure_future(self._serve(reader, writer))
        task.add_done_callback(lambda _: self._connections.pop(writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        http = h11.Connection(h11.SERVER, max_incomplete_event_size=_MAX_REQUEST_BYTES)
        with suppress(OSError, h11.ProtocolError):  # A stray connection must not end the sign-in.
            async with timeout(READ_SECONDS):
                while (request := http.next_event()) is h11.NEED_DATA:
                    http.receive_data(await reader.read(_MAX_REQUEST_BYTES))
            if isinstance(request, h11.Request) and self._handle(request, writer, http):
                return
        writer.close()

    def _handle(self, request: h11.Request, writer: asyncio.StreamWriter, http: h11.Connection) -> bool:
        """Whether this was the redirect, whose connection stays open."""
        target = request.target.decode("latin-1")
        authority = dict(request.headers).get(b"host", b"").decode("latin-1")
        if (request.method, target.partition("?")[0], authority) != (b"GET", PATH, self._redirect.authority):
            _answer(writer, http, 404, b"")
            return False
        with suppress(SiwcError):  # That caller gets the refusal below, and the wait goes on.
            if not self._fields.done():
                self._fields.set_result(self._redirect.fields(authority, target))
                self._browser = (writer, http)
                return True
        page = _render(tr("This link is out of date"), tr("Return to SIWC Desktop to continue."))
        _answer(writer, http, 400, page)
        return False

    def _last_page(self, error: BaseException | None) -> bytes:
        if error is None:
            return _render(*self.success, succeeded=True)
        if isinstance(error, SiwcError):
            return _render(tr("Sign-in did not finish"), error.message, error.next_step)
        return _render(tr("Sign-in did not finish"), tr("It was stopped in SIWC Desktop."))


def _listening_socket() -> socket.socket:
    # asyncio would leak the socket if `bind` succeeded and another process then won the race to `listen`.
    with suppress(OSError):  # The port is taken, or in a range that Windows has reserved.
        return socket.create_server((_HOST, PREFERRED_PORT))
    try:
        return socket.create_server((_HOST, 0))
    except OSError as error:
        raise SiwcError(Code.LOOPBACK_UNAVAILABLE, reason=error.strerror) from None


def _answer(writer: asyncio.StreamWriter, http: h11.Connection, status: int, page: bytes) -> None:
    head = h11.Response(status_code=status, headers=[*_HEADERS, ("Content-Length", str(len(page)))])
    writer.write(http.send(head) + page)
    writer.close()


# The last page loads nothing and runs nothing, because its address holds the code.
_HEADERS = [
    ("Content-Type", "text/html; charset=utf-8"),
    ("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"),
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "no-referrer"),
    ("Connection", "close"),
]

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { margin: 0; min-height: 100vh; display: grid; place-items: center; background: #f5f5f7; color: #1d1d20 }
main { max-width: 26rem; margin: 1.5rem; padding: 2.5rem; border-radius: 1rem; background: #fff;
       text-align: center }
b { display: inline-grid; place-items: center; width: 3rem; height: 3rem; border-radius: 50%;
    font-size: 1.5rem; color: #fff; background: #b3261e }
b.good { background: #1a7f4b }
h1 { margin: 1rem 0 .5rem; font-size: 1.4rem }
p { margin: .5rem 0; opacity: .8 }
footer { margin-top: 1.5rem; font-size: .85rem; opacity: .65 }
@media (prefers-color-scheme: dark) {
  body { background: #1c1c1f; color: #f2f2f4 }
  main { background: #2a2a2e }
}
"""


def _render(title: str, *paragraphs: str, succeeded: bool = False) -> bytes:
    mark = '<b class="good" aria-hidden="true">✓</b>' if succeeded else '<b aria-hidden="true">!</b>'
    text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return (
        '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)} – {APP_NAME}</title><style>{_STYLE}</style>"
        f"<main>{mark}<h1>{escape(title)}</h1>{text}<footer>{APP_NAME}</footer></main>"
    ).encode()
