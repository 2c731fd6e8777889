"""One window for each data folder. A second launch hands its page or bundle to the first."""

import asyncio
import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from PySide6.QtCore import QLockFile
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, read_limited
from siwc_desktop.ui.pages.registry import PAGES

_TIMEOUT_SECONDS = 5
_MAX_MESSAGE_BYTES = 64 << 10

Receiver = Callable[[str | None, Path | None], object]


class _Message(msgspec.Struct):
    page: str | None
    #: As bytes, because a file name need not be valid Unicode.
    bundle: bytes | None


class Instance:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._address = folder / "window.address"
        self._lock = QLockFile(str(folder / "window.pid"))
        self._lock.setStaleLockTime(0)  # Stale only when its process is gone, however old it is.
        self._server: QLocalServer | None = None

    def claim(self) -> bool:
        """False if another window has this folder."""
        with suppress(OSError):
            make_private_folder(self._folder)
        return self._lock.tryLock(0) or self._lock.error() != QLockFile.LockError.LockFailedError

    @property
    def was_removed(self) -> bool:
        """A reset has deleted the folder's files while this window was open."""
        return self._server is not None and self._server.isListening() and not self._address.exists()

    def release(self) -> None:
        if self._server:
            self._server.close()
        if self._lock.isLocked():
            with suppress(OSError):  # The next window replaces it.
                self._address.unlink()
            self._lock.unlock()

    def listen(self, receive: Receiver) -> None:
        if not self._lock.isLocked():
            return
        # The name is random, so that another user cannot take it first.
        name = f"siwc-desktop-{os.urandom(8).hex()}"
        server = self._server = QLocalServer()
        server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        server.newConnection.connect(lambda: _serve(server.nextPendingConnection(), receive))
        if server.listen(name):
            with suppress(OSError):  # A second launch then opens a window of its own.
                self._address.write_bytes(os.fsencode(server.fullServerName()))

    async def hand_over(self, page: str | None, bundle: Path | None) -> bool:
        """Whether the other window took over. If it closes or hangs instead, this launch carries on."""
        if sys.platform == "win32":
            ctypes.windll.user32.AllowSetForegroundWindow(-1)  # Lets the other window come to the front.
        socket = QLocalSocket()
        with suppress(TimeoutError, SiwcError):  # This launch then opens a window of its own.
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                while not socket.bytesAvailable():
                    if socket.state() == QLocalSocket.LocalSocketState.UnconnectedState:
                        if self.claim():
                            return False
                        socket.connectToServer(os.fsdecode(read_limited(self._address, 4096) or b""))
                        if socket.isOpen():
                            message = _Message(page, os.fsencode(bundle) if bundle else None)
                            socket.write(msgspec.json.encode(message) + b"\n")
                    await asyncio.sleep(0.02)
                return True
        return False


def _serve(socket: QLocalSocket, receive: Receiver) -> None:
    def read() -> None:
        if socket.canReadLine():
            with suppress(msgspec.DecodeError):
                message = msgspec.json.decode(socket.readLine().data(), type=_Message)
                bundle = Path(os.fsdecode(message.bundle)) if message.bundle else None
                receive(message.page if message.page in PAGES else None, bundle)
                socket.write(b"\n")
                socket.flush()

    socket.setReadBufferSize(_MAX_MESSAGE_BYTES)
    socket.readyRead.connect(read)
    socket.disconnected.connect(socket.deleteLater)
    read()
