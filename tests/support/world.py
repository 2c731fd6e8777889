"""A simulator, a signed-in account and a DSH home with the plugin installed."""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.core.home import Home
from siwc_desktop.simulator import Simulator
from tests.support.accounts import sign_in_blocking
from tests.support.dsh import DshHome


class World(NamedTuple):
    simulator: Simulator
    home: Home
    dsh: DshHome


@contextmanager
def temporary_world():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, Simulator() as simulator:
        folder = Path(name).resolve()
        store = "keyring" if sys.platform == "win32" else "file"
        home = Home(folder / "siwc home 数据", simulator.url, store)
        sign_in_blocking(home)
        dsh = DshHome(folder)
        for profile in ("sdk", "web"):
            dsh.install(home, profile)
        yield World(simulator, home, dsh)
