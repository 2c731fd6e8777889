"""The demo: the real app on the simulator, in a folder that is deleted afterwards."""

import asyncio
import os
import shutil
import sysconfig
import tempfile
from collections.abc import AsyncIterator, Awaitable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.conversation import Message, Request, TextBlock
from siwc_desktop.core.usage.ledger import Ledger
from siwc_desktop.core.usage.writer import append
from siwc_desktop.diagnostics.selftest.offline import offline_environment, write_offline_patch
from siwc_desktop.simulator import Drop, Pause, Reply, Simulator, approve, faults
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.shell.sample_usage import sample_usage

BANNER = N_("Demo: ChatGPT is simulated, and nothing is kept when you quit.")

#: Two conversations, as the kilobytes that each turn adds.
_CONVERSATIONS = ((12, 9, 25, 40, 18, 64, 90, 35, 120, 70, 150, 110), (20, 14, 45, 30, 80, 55, 130, 95))
_SECONDS_PER_KILOBYTE = 0.001
_SAMPLE_ACCOUNT = "sample"


class _SampleLedger(Ledger):
    def account_labels(self) -> dict[str, str]:
        return {**super().account_labels(), _SAMPLE_ACCOUNT: tr("Sample account")}

    def active_account(self) -> str:
        return _SAMPLE_ACCOUNT


class _DemoProvider(Provider):
    def open_ledger(self) -> Ledger:
        return _SampleLedger(self.home.usage_file, self._parts.accounts, self.clock)

    def share_timing(self, other: Self) -> None:
        self._parts.timing = other._parts.timing


class MemoryKeyring:
    def __init__(self) -> None:
        self._keys: dict[str, bytes] = {}

    async def require_unlocked(self) -> None:
        """It has no lock."""

    async def load(self, key_id: str) -> bytes | None:
        return self._keys.get(key_id)

    async def save(self, key_id: str, key: bytes) -> None:
        self._keys[key_id] = key

    async def delete(self, key_id: str) -> None:
        self._keys.pop(key_id, None)


@asynccontextmanager
async def demo_context() -> AsyncIterator[Context]:
    with (
        tempfile.TemporaryDirectory(prefix="siwc-demo-", ignore_cleanup_errors=True) as name,
        Simulator(pace=0.03, record=False) as simulator,
    ):
        # An entry with no description is there for the tests.
        simulator.catalog["models"] = [
            each for each in simulator.catalog["models"] if each.get("description")
        ]
        folder = Path(name)
        write_offline_patch(folder / "dsh")
        async with aclosing(await _provider(folder / "data", simulator)) as provider:
            environ = _environment(folder, provider.home, simulator)
            models = [each["slug"] for each in simulator.catalog["models"] if each["visibility"] == "list"]
            samples = [
                asyncio.ensure_future(_make_traffic(folder / "traffic", provider)),
                asyncio.ensure_future(_make_usage(provider, models[:3])),
            ]
            try:
                yield Context(
                    provider,
                    environ,
                    banner=BANNER,
                    skip_browser=approve_without_browser,
                )
            finally:
                for task in samples:
                    task.cancel()
                    with suppress(asyncio.CancelledError):
                        await task


async def approve_without_browser(url: str) -> None:
    await asyncio.to_thread(approve, url)


async def _provider(folder: Path, simulator: Simulator) -> _DemoProvider:
    # With a key file, a bridge that the demo starts can sign its requests too.
    home = Home(folder, simulator.url, "file" if FILE_STORE_OFFERED else "keyring")
    provider = _DemoProvider(home, keyring=MemoryKeyring())
    await provider.set_timing(True)
    return provider


def _environment(folder: Path, home: Home, simulator: Simulator) -> dict[str, str]:
    """DSH runs offline, on a home and a package store of the demo's own."""
    stores = {
        f"{tool}_config_{kind}_dir": str(folder / "pnpm" / kind)
        for tool in ("npm", "pnpm")
        for kind in ("store", "cache", "state")
    }
    # The runtime of the `demo` extra comes before the user's DSH, as a bundle needs exactly its version.
    command = os.environ.get("SIWC_DSH") or shutil.which("dsh", path=sysconfig.get_path("scripts"))
    return {
        **offline_environment(os.environ, folder / "dsh", simulator.url),
        **stores,
        "pnpm_config_update_notifier": "false",
        # Where the runtime unpacks 100 MB of libraries, which would stay in the user's cache.
        "PKG_NATIVE_CACHE_PATH": str(folder / "cache"),
        "SIWC_HOME": str(home.root),
        "SIWC_DSH": command or "",
    }


async def _uninterrupted(work: Awaitable[object]) -> None:
    """A cancel takes effect once `work` has finished."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    finally:
        await task


async def _make_usage(provider: Provider, models: list[str]) -> None:
    def write() -> None:
        append(provider.home.usage_file, sample_usage(provider.clock(), [_SAMPLE_ACCOUNT], models))

    # Or it could make the demo's folder again after that was deleted.
    await _uninterrupted(asyncio.to_thread(write))


async def _sign_in(provider: Provider) -> None:
    async with asyncio.TaskGroup() as visits:
        await provider.sign_in(lambda url: visits.create_task(approve_without_browser(url)))


async def _make_traffic(folder: Path, shown: _DemoProvider) -> None:
    """Fill the Timing page with real attempts, on an account and a simulator that the user never meets."""
    with Simulator(record=False) as simulator:
        async with aclosing(await _provider(folder, simulator)) as provider:
            provider.share_timing(shown)
            # Or the thread that approves it could wait a minute for an answer, and the exit with it.
            await _uninterrupted(_sign_in(provider))
            model = (await provider.catalog()).models[0].slug
            for number, turns in enumerate(_CONVERSATIONS):
                await _converse(provider, simulator, Request(model, [], session_id=f"demo-{number}"), turns)


async def _converse(
    provider: Provider, simulator: Simulator, request: Request, turns: tuple[int, ...]
) -> None:
    for turn, kilobytes in enumerate(turns, 1):
        request.messages.append(Message("user", [TextBlock("Sample. " * 128 * kilobytes)]))
        wait = sum(turns[:turn]) * _SECONDS_PER_KILOBYTE
        simulator.fail("responses", faults.Fault(delay=0.04 + wait))
        ending = [Drop()] if turn == 9 else []
        simulator.script(Reply(Pause(0.03 + wait / 3), "Here is a simulated answer.", *ending, pace=0.01))
        with suppress(SiwcError):  # The dropped stream is there to be recorded.
            async with aclosing(provider.stream(request)) as stream:
                async for _ in stream:
                    pass
