"""The OS keyring, as a holder of one short key. A whole token set would not fit in Windows' one."""

import asyncio
import base64
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from siwc_desktop.base import deadlines
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

T = TypeVar("T")

#: Saved keys are found by this name, so it must not change.
KEYRING_SERVICE = "chatgpt-subscription-login"

#: Long enough to type a password into the unlock prompt.
UNLOCK_SECONDS = 45.0
#: The macOS keychain may ask for permission at any read, and does not say so first.
CAN_READ_QUIETLY = sys.platform != "darwin"
_ANSWER_SECONDS = 5.0

# The macOS keychain exists but may not be used now: errSecUserCanceled, errSecAuthFailed,
# errSecInteractionNotAllowed (as over SSH), errSecInteractionRequired and errSecInDarkWake.
_KEYCHAIN_LOCKED = (-128, -25293, -25308, -25315, -25320)


class KeyHolder(Protocol):
    async def require_unlocked(self) -> None: ...
    async def load(self, key_id: str) -> bytes | None: ...
    async def save(self, key_id: str, key: bytes) -> None: ...
    async def delete(self, key_id: str) -> None: ...


def platform_backend() -> "KeyringBackend":
    # keyring's own discovery can choose a plain-text store, or find none in a frozen app.
    backend: Any
    if sys.platform == "win32":
        from keyring.backends.Windows import WinVaultKeyring as Backend
    elif sys.platform == "darwin":
        from keyring.backends.macOS import Keyring as Backend
    else:
        from keyring.backends.SecretService import Keyring as Backend
    backend = Backend()  # type: ignore[no-untyped-call]
    if sys.platform == "win32":
        backend.persist = "local machine"  # The default roams to machines that lack our file.
    return backend  # type: ignore[no-any-return]


def _is_locked() -> bool:
    """keyring has no such call: each of its own would show the unlock prompt."""
    if sys.platform == "linux":
        import secretstorage

        with closing(secretstorage.dbus_init()) as bus:
            return secretstorage.Collection(bus).is_locked()
    return False


def _service(key_id: str) -> str:
    # Windows holds one entry for each service. keyring moves the old one aside to make room for the next,
    # and loses one of two that are saved at the same moment.
    return f"{KEYRING_SERVICE}/{key_id}" if sys.platform == "win32" else KEYRING_SERVICE


class Keyring:
    def __init__(
        self, backend: Callable[[], "KeyringBackend"] = platform_backend, timeout: float = UNLOCK_SECONDS
    ) -> None:
        self._backend = backend
        self._timeout = timeout
        self._loads: dict[str, Future[str | None]] = {}
        self._asking: Future[bool] | None = None

    async def require_unlocked(self) -> None:
        if self._asking is None or self._asking.done():
            self._asking = self._start(lambda _: _is_locked())
        if await self._await(self._asking, _ANSWER_SECONDS):
            raise SiwcError(Code.KEYRING_LOCKED)

    async def load(self, key_id: str) -> bytes | None:
        # A read that still waits at the unlock prompt is joined, so that prompts do not pile up.
        call = self._loads.get(key_id)
        if call is None or call.done():
            call = self._loads[key_id] = self._start(lambda ring: ring.get_password(_service(key_id), key_id))
        text = await self._await(call)
        with suppress(ValueError):
            return base64.b64decode(text) if text else None
        return None

    async def save(self, key_id: str, key: bytes) -> None:
        text = base64.b64encode(key).decode()
        await self._await(self._start(lambda ring: ring.set_password(_service(key_id), key_id, text)))

    async def delete(self, key_id: str) -> None:
        await self._await(self._start(lambda ring: ring.delete_password(_service(key_id), key_id)))

    def _start(self, operation: Callable[["KeyringBackend"], T]) -> Future[T]:
        call: Future[T] = Future()
        call.set_running_or_notify_cancel()

        def perform() -> None:
            from keyring.errors import KeyringLocked

            try:
                call.set_result(operation(self._backend()))
            except Exception as error:  # Each backend lets its own OS library's errors through.
                locked = isinstance(error, KeyringLocked) or _keychain_status(error) in _KEYCHAIN_LOCKED
                call.set_exception(SiwcError(Code.KEYRING_LOCKED if locked else Code.KEYRING_UNAVAILABLE))

        # An unanswered prompt blocks for ever, and only a daemon thread lets the process exit.
        threading.Thread(target=perform, name="keyring", daemon=True).start()
        return call

    async def _await(self, call: Future[T], seconds: float = UNLOCK_SECONDS) -> T:
        try:
            async with deadlines.timeout(min(seconds, self._timeout)):
                return await asyncio.wrap_future(call)
        except TimeoutError:
            raise SiwcError(Code.KEYRING_LOCKED) from None


def _keychain_status(error: Exception) -> object:
    # keyring raises a general error from one whose first argument is macOS's status.
    cause = error.__cause__
    return cause.args[0] if cause and cause.args else None
