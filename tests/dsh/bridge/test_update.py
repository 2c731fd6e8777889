"""An update replaces the app's files under a bridge that is running."""

import ast
import inspect

from siwc_desktop.core import parts, provider
from tests.support.accounts import sign_in_blocking
from tests.support.bridge import BridgeClient, prompt
from tests.support.waiting import until_blocking

UPDATED_BRIDGE = """
import pathlib, sys
import siwc_desktop
from siwc_desktop.cli.main import main
from siwc_desktop.core.provider import Provider

def preload_then_lose_the_files(preload=Provider.preload):
    preload()
    ours = [name for name in list(sys.modules) if name.startswith("siwc_desktop")]
    for name in ours:
        sys.modules[name].__path__ = []
    pathlib.Path("draft").write_text(" ".join(ours))
    pathlib.Path("draft").rename("loaded")

Provider.preload = staticmethod(preload_then_lose_the_files)
sys.argv = ["siwc", "bridge"]
main()
"""


def test_a_running_bridge_needs_none_of_the_apps_files(home, simulator):
    sign_in_blocking(home)
    with BridgeClient(home, "-c", UPDATED_BRIDGE) as bridge:
        bridge.greet()
        until_blocking((home.root / "loaded").exists)
        simulator.expire_access_tokens()
        simulator.script("Still here.")
        call = bridge.call("stream", prompt("Hello"))
    assert (call.failure, call.text, len(simulator.requests("refresh"))) == (None, "Still here.", 1)

    nodes = ast.walk(ast.parse(inspect.getsource(parts) + inspect.getsource(provider)))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    ours = {name for name in imported if name.startswith("siwc_desktop")}
    # DSH cannot import settings or add a model.
    assert ours - set((home.root / "loaded").read_text().split()) == {
        "siwc_desktop.core.transfer.plan",
        "siwc_desktop.core.responses.unlisted",
    }
