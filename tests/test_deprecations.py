"""What pytest's own warning filters cannot see: a module that no test imports, and the isolated bridge."""

import subprocess
import sys

from siwc_desktop.simulator import Reply, ToolCall
from tests.support.accounts import sign_in_blocking
from tests.support.hosts import SdkHost

IMPORT_ALL = """
import importlib, pkgutil, sys, siwc_desktop
skipped = ["siwc_desktop.__main__"] + ["siwc_desktop.ui.shell.freedesktop"] * (sys.platform != "linux")
skipped += ["siwc_desktop.base.autostart.windows"] * (sys.platform != "win32")
for module in pkgutil.walk_packages(siwc_desktop.__path__, "siwc_desktop."):
    if module.name not in skipped:
        print(importlib.import_module(module.name).__name__)
"""


def test_every_module_imports_without_a_warning():
    finished = subprocess.run([sys.executable, "-Werror", "-c", IMPORT_ALL], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "siwc_desktop.ui.pages.account.page" in finished.stdout.split()


def test_the_bridge_serves_a_turn_and_records_it_without_a_deprecation(home, siwc, dsh_home, simulator):
    sign_in_blocking(home)
    dsh_home.install(home)
    strict = ["-Werror::DeprecationWarning", "-Werror::PendingDeprecationWarning"]
    command = [sys.executable, "-I", *strict, "-m", "siwc_desktop", "bridge"]
    config = {"command": command, "home": str(home.root), "sandboxUrl": home.sandbox_url}
    simulator.script(Reply(ToolCall("glob", {"pattern": "*"})), "Done.")
    with SdkHost(dsh_home, [{"id": "siwc-desktop-dsh", "config": config}]) as host:
        assert host.session().run("Hello.").text == "Done."
        assert host.bridge().cmdline()[1:] == command[1:]
    assert not (log := home.root / "bridge.log").exists(), log.read_text()
    (sdk,) = siwc.json("usage", "--by", "profile")["groups"]
    assert (sdk["key"], sdk["requests"], sdk["failed"]) == ("sdk", 2, 0)
