"""How a command gets its provider."""

import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import STOP_SIGNALS, Provider

T = TypeVar("T")


def open_provider() -> Provider:
    """For a command that only reads files, and so needs no event loop."""
    return Provider(Home.from_environment())


def probed_provider() -> Provider:
    """For a command that reports an account's status, which also depends on the key."""

    async def probe(provider: Provider) -> Provider:
        from siwc_desktop.core.accounts.keyring import CAN_READ_QUIETLY

        # The user typed this command, so it may prompt where there is no other way.
        await provider.probe_secret_store(unlock=not CAN_READ_QUIETLY)
        return provider

    provider = open_provider()
    return run(probe) if provider.read_accounts().has_tokens else provider


def run(work: Callable[[Provider], Awaitable[T]]) -> T:
    """Run `work`, then close the provider. After Ctrl-C too, a token rotation in flight is saved first."""
    import asyncio

    async def work_then_close() -> T:
        provider = open_provider()
        task = asyncio.ensure_future(work(provider))
        loop = asyncio.get_running_loop()
        # Python's own handler would let a second Ctrl-C abandon the rotation.
        previous = {
            number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
            for number in STOP_SIGNALS
        }
        try:
            return await task
        finally:
            await provider.aclose()
            for number, handler in previous.items():
                signal.signal(number, handler)

    try:
        return asyncio.run(work_then_close())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
