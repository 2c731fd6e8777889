"""A temporary DSH home and data folder, connected to a simulator. Everything here blocks."""

import asyncio
import dataclasses
import os
import select
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, aclosing, contextmanager
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import make_private_folder, writing
from siwc_desktop.base.log import logged
from siwc_desktop.core.accounts.keyring import Keyring
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED, SecretStore
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.diagnostics.selftest.offline import offline_environment, write_offline_patch
from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.dsh.host.packages import add_package
from siwc_desktop.dsh.host.profiles import Cli, Profile
from siwc_desktop.dsh.plugin.launcher import Launcher, bridge_command, plugin_package
from siwc_desktop.simulator import Simulator, approve

#: It answers one task and exits, and it is the one such profile that makes titles.
PROFILE = "headless"
#: In the simulator's catalog, with images.
_MODEL = "sample-2.1-orion"
_BRIDGE_EXIT_SECONDS = 10


class Sandbox(NamedTuple):
    #: The user's command, on the temporary home.
    cli: Cli
    home: Home
    simulator: Simulator
    #: For the files that DSH is asked to read.
    files: Path


@contextmanager
def open_sandbox(cli: Cli) -> Iterator[Sandbox]:
    with ExitStack() as stack:
        with writing(Path(tempfile.gettempdir())):
            folder = Path(tempfile.mkdtemp(prefix="siwc-self-test-")).resolve()
            stack.callback(_delete, folder)
            dsh_home, files = folder / "dsh", folder / "files"
            make_private_folder(files)
        simulator = stack.enter_context(Simulator())
        home = Home(folder / "data", simulator.url, "file" if FILE_STORE_OFFERED else "keyring")
        stack.callback(_delete_keyring_key, home)
        asyncio.run(_sign_in(home))

        environ = offline_environment(cli.environ, dsh_home, simulator.url)
        environ |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(files))
        # Without pnpm, the plugin goes into the shared folder, and no package store is touched.
        cli = dataclasses.replace(cli, home=dsh_home, environ=environ, pnpm=None, is_desktop=False)
        default_model = {"id": "agent-default-model", "config": {"provider": PROVIDER_ID, "model": _MODEL}}
        write_offline_patch(dsh_home, default_model)
        command = stack.enter_context(_awaited_bridge(folder / "bridges"))
        launcher = Launcher(command, str(home.root), home.sandbox_url)
        add_package(home.root, Profile(PROFILE, cli), plugin_package(launcher))
        yield Sandbox(cli, home, simulator, files)


async def _sign_in(home: Home) -> None:
    async with aclosing(Provider(home)) as provider:
        visits = []
        await provider.sign_in(
            lambda url: visits.append(asyncio.create_task(asyncio.to_thread(approve, url)))
        )
        await asyncio.gather(*visits)


def _delete_keyring_key(home: Home) -> None:
    with logged(SiwcError):
        key = Provider(home).read_accounts().key
        if key and key.store is SecretStore.KEYRING:
            asyncio.run(Keyring().delete(key.id))


@contextmanager
def _awaited_bridge(folder: Path) -> Iterator[tuple[str, ...]]:
    """The bridge's command. The block ends when every bridge has, or one could create its folder again.

    A bridge outlives DSH for a moment, and is not our child. So each holds a named pipe open.
    """
    if sys.platform == "win32":  # There, a running bridge keeps its folder from being deleted.
        yield bridge_command()
    else:
        pipe = folder / "pipe"
        with writing(pipe):
            folder.mkdir()
            os.mkfifo(pipe)
        with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
            try:
                yield "/bin/sh", "-c", 'exec "$@" 9>"$0"', str(pipe), *bridge_command()
            finally:
                shutil.rmtree(folder, ignore_errors=True)  # No bridge can start now.
                deadline = time.monotonic() + _BRIDGE_EXIT_SECONDS
                while reader.read(1) is None and time.monotonic() < deadline:
                    select.select([reader], [], [], 0.05)


def _delete(folder: Path) -> None:
    deadline = time.monotonic() + _BRIDGE_EXIT_SECONDS
    shutil.rmtree(folder, ignore_errors=True)
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
        shutil.rmtree(folder, ignore_errors=True)
