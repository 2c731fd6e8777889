import subprocess
import sys

import pytest

from siwc_desktop import __version__
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.bridge.handshake import bridge_environment, shake_hands
from siwc_desktop.dsh.contract import CONTRACT
from siwc_desktop.dsh.plugin.launcher import bridge_command
from tests.support.bridge import BridgeClient
from tests.support.commands import environment


async def test_the_handshake_gives_version_and_route_and_makes_no_request(signed_in, home, simulator):
    simulator.clear_requests()
    ready = await shake_hands(bridge_command(), home.root, home.sandbox_url)
    assert ready.version == __version__
    assert ready.route == "direct"
    assert simulator.requests() == []


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("raise SystemExit(3)", "BRIDGE_CRASHED"),
        ("print('Welcome!')", "BRIDGE_PROTOCOL_ERROR"),
        ("""print('{"type":"ready","protocol":99,"version":"9.0","state":7}')""", "BRIDGE_VERSION_MISMATCH"),
    ],
)
async def test_a_command_that_is_no_working_bridge_is_named(tmp_path, script, code):
    with pytest.raises(SiwcError, match=code):
        await shake_hands([sys.executable, "-c", script], tmp_path, None)


async def test_a_command_that_is_gone_is_named(tmp_path):
    with pytest.raises(SiwcError, match=r"BRIDGE_MISSING.*moved away"):
        await shake_hands([str(tmp_path / "moved away")], tmp_path, None)


def test_only_allowed_variables_and_the_recorded_ones_are_passed(tmp_path):
    inherited = {"https_proxy": "p", "SIWC_HOME": "x", "SIWC_SANDBOX_URL": "x", "SSLKEYLOGFILE": "x"}
    assert bridge_environment(tmp_path, None, inherited) == {
        "https_proxy": "p",
        "SIWC_HOME": str(tmp_path),
        **CONTRACT.allocator,
    }


def test_a_plugin_of_another_protocol_is_told_ours_and_not_served(home):
    with BridgeClient(home) as bridge:
        ready = bridge.greet(CONTRACT.protocol + 1)
        assert ready == {"type": "ready", "protocol": CONTRACT.protocol, "version": __version__}
        assert bridge.process.wait(60) == 0


# The bridge loads the rest of its code once it has answered, so the modules are listed at that moment.
LISTING_BRIDGE = """
import os, sys
from siwc_desktop.cli.main import main
from siwc_desktop.dsh.bridge.pipes import Pipes

def send(pipes, line):
    print(line.decode(), *filter(sys.modules.get, sys.modules), file=sys.stderr, flush=True)
    os._exit(0)

Pipes.send = send
main()
"""


def test_starting_imports_no_heavy_library(home):
    command, hello = [sys.executable, "-c", LISTING_BRIDGE, "bridge"], '{"type":"hello","protocol":1}\n'
    finished = subprocess.run(command, input=hello, env=environment(home), capture_output=True, text=True)
    answer, _, modules = finished.stderr.partition("\n")
    assert answer.startswith('{"type":"ready"'), finished.stderr
    packages = {name.partition(".")[0] for name in modules.split()}
    assert "msgspec" in packages
    assert not packages & {"PySide6", "qasync", "httpx", "keyring", "jwt", "aiohttp", "yaml"}
