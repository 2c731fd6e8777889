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
PEER = "import httpx"
# A child inherits its parent's peak, so a small process of its own starts the command.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)
COMMANDS = ("accounts", "policy show")


def milliseconds(command, env):
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def peak_mib(command, env):
    if sys.platform != "linux":
        return None
    return float(subprocess.check_output([sys.executable, "-c", PEAK, *command], env=env))


def run():
    with tempfile.TemporaryDirectory() as folder, Simulator() as simulator:
        home = Home(Path(folder), simulator.url, "file")
        sign_in_blocking(home)
        policy = {"responseHeadersTimeoutMs": 180_000, "maxRetries": 1, "timing": True}
        Provider(home)._parts.settings.update_blocking(lambda stored: stored.with_policy(policy))
        commands = [[sys.executable, "-c", PEER], *([SIWC, *each.split()] for each in COMMANDS)]
        peer, *ours = interleaved(
            *(partial(milliseconds, each, environment(home)) for each in commands), runs=25
        )
        for name, command, figure in zip(COMMANDS, commands[1:], ours, strict=True):
            memory = peak_mib(command, environment(home))
            yield Row(f"`siwc {name}`", figure, peer, "import httpx", within=1.5, resident=memory)
