"""The real DSH and bridge, with the simulator behind TLS and a real proxy.

A sandbox is on loopback, which never goes through a proxy, so this bridge is given the simulator's name.
"""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE
from siwc_desktop.simulator import Simulator, approve
from tests.support.commands import environment
from tests.support.dsh import NOWHERE, DshHome
from tests.support.proxies import HOST, Authority, HttpProxy

SIWC = """
import sys
from siwc_desktop.cli.main import main
from siwc_desktop.core.home import Endpoints, Home
url = sys.argv.pop(1)
Home.endpoints = Endpoints(url, url + "/v1")
main()
"""


class FarWorld(NamedTuple):
    simulator: Simulator
    proxy: HttpProxy
    authority: Authority
    home: Home
    dsh: DshHome
    python: str

    @property
    def command(self):
        return [self.python, "-I", "-c", SIWC, self.simulator.url]

    @property
    def rows(self):
        """Patch rows that make DSH start this bridge."""
        config = {"command": [*self.command, "bridge"], "home": str(self.home.root), "sandboxUrl": NOWHERE}
        return [{"id": PLUGIN_PACKAGE, "config": config}]

    def start(self, *arguments, stdin=subprocess.DEVNULL):
        env = environment(self.home, **self.dsh.variables)
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*self.command, *arguments], env=env, encoding="utf-8", **pipes)

    def siwc(self, *arguments, stdin=""):
        with self.start(*arguments, stdin=subprocess.PIPE) as process:
            stdout, stderr = process.communicate(stdin)
        assert process.returncode == 0, stderr
        return stdout

    def sign_in(self, *options, **consent):
        with self.start("login", "--no-browser", *options) as process:
            approve(process.stdout.readline().strip(), **consent)
            stderr = process.communicate()[1]
        assert process.returncode == 0, stderr


@contextmanager
def far_world(python=sys.executable, profile="sdk", **simulator_options):
    """`python` can belong to another installation of SIWC Desktop, whose plugin and bridge are then used."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        authority = Authority(folder)
        with (
            Simulator(tls=authority.server_context(), host=HOST, **simulator_options) as simulator,
            HttpProxy() as proxy,
        ):
            home = Home(folder / "siwc", NOWHERE, "keyring" if sys.platform == "win32" else "file")
            world = FarWorld(simulator, proxy, authority, home, DshHome(folder), python)
            world.siwc("network", "set", proxy.url, "--ca-file", str(authority.path))
            world.sign_in()
            world.siwc("dsh", "install", "--profile", profile, "--yes")
            yield world
