"""Keeps one WebSocket for each conversation: a bounded number, and only while it may still be used."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.watch import Watch
from siwc_desktop.core.accounts.sessions import Access
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.network.client import Link
from siwc_desktop.core.network.websocket import WebSocket
from siwc_desktop.core.responses.transport.continuation import Held
from siwc_desktop.core.settings import NetworkSettings, SettingsFile

MAX_SOCKETS = 16
#: The prompt cache is reported to follow the socket, and to last about this long.
IDLE_SECONDS = 20 * 60
#: The service ends a socket after 60 minutes, even in the middle of a reply.
MAX_AGE_SECONDS = 55 * 60


@dataclass
class Kept:
    socket: WebSocket
    #: What it was opened with. A socket outlives its token.
    access: Access
    settings: NetworkSettings
    link: Link
    opened_at: float
    held: Held | None = None


class Sockets:
    def __init__(self, settings: SettingsFile, accounts: Document[Accounts], watch: Watch) -> None:
        self._settings = settings
        self._accounts = accounts
        self._watch = watch
        self._unsubscribe: Callable[[], None] | None = None
        #: By conversation, the least recently used first.
        self._idle: dict[str, tuple[Kept, asyncio.TimerHandle]] = {}
        self._busy: set[str] = set()
        self._open: set[WebSocket] = set()

    def reserve(self, conversation: str) -> bool:
        """False if the conversation is already running a request, or there is no room. Call `release`."""
        if conversation in self._busy or len(self._busy) >= MAX_SOCKETS:
            return False
        self._busy.add(conversation)
        if len(self._busy | self._idle.keys()) > MAX_SOCKETS:
            self._close(next(each for each in self._idle if each not in self._busy))
        return True

    def release(self, conversation: str) -> None:
        self._busy.remove(conversation)

    def take(self, conversation: str) -> Kept | None:
        """The conversation's socket, which the caller must close or `keep`."""
        if conversation not in self._idle:
            return None
        kept, expiry = self._idle.pop(conversation)
        expiry.cancel()
        if self._is_usable(kept):
            return kept
        kept.socket.close()
        return None

    def add(self, socket: WebSocket, access: Access, link: Link) -> Kept:
        self._open.add(socket)
        socket.task.add_done_callback(lambda _: self._open.discard(socket))
        return Kept(socket, access, self._settings.current().network, link, asyncio.get_running_loop().time())

    def keep(self, conversation: str, kept: Kept) -> None:
        if not self._is_usable(kept):
            kept.socket.close()
            return
        expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._close, conversation)
        self._idle[conversation] = kept, expiry
        self._unsubscribe = self._unsubscribe or self._watch.subscribe(self._close_unusable)

    def close_idle(self) -> None:
        for conversation in list(self._idle):
            self._close(conversation)

    async def aclose(self) -> None:
        self.close_idle()
        if self._unsubscribe:
            self._unsubscribe()
            self._unsubscribe = None
        for socket in self._open:
            socket.close()
        if self._open:
            await asyncio.wait([socket.task for socket in self._open])

    def _close(self, conversation: str) -> None:
        if kept := self.take(conversation):
            kept.socket.close()

    def _close_unusable(self) -> None:
        for conversation in [name for name, (kept, _) in self._idle.items() if not self._is_usable(kept)]:
            self._close(conversation)

    def _is_usable(self, kept: Kept) -> bool:
        try:
            accounts = self._accounts.read()
            account = usable(accounts, kept.access.account_id).id, accounts.generation
        except SiwcError:  # The next request reports it.
            return False
        return (
            kept.socket.is_open
            and account == (kept.access.account_id, kept.access.generation)
            and kept.settings == self._settings.current().network
            and asyncio.get_running_loop().time() - kept.opened_at < MAX_AGE_SECONDS
        )
