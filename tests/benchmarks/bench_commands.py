"""Short commands, from spawn to exit, against importing httpx."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Simulator
from tests.benchmarks.measure import Row, interleaved
from tests.support.accounts import sign_in_blocking
from tests.support.commands import environment

SIWC = str(Path(sys.executable).with_name("siwc"))
# Beside the development tools httpx also loads its own command line, which would flatter us.
PEER = "import sys; sys.modules['httpx._main'] = None; import httpx"
COMMANDS = ("accounts", "policy show")


def milliseconds(command, env):
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def run():
    with tempfile.TemporaryDirectory() as folder, Simulator() as simulator:
        home = Home(Path(folder), simulator.url, "file")
        sign_in_blocking(home)
        policy = {"responseHeadersTimeoutMs": 180_000, "maxRetries": 1, "timing": True}
        Provider(home).settings.update_blocking(lambda stored: stored.with_policy(policy))
        commands = [[sys.executable, "-c", PEER], *([SIWC, *each.split()] for each in COMMANDS)]
        peer, *ours = interleaved(
            *(partial(milliseconds, each, environment(home)) for each in commands), runs=25
        )
    for name, figure in zip(COMMANDS, ours, strict=True):
        yield Row(f"`siwc {name}`", figure, peer, "import httpx", within=1.5)
