"""A bug in the bridge leaves its type and place in bridge.log, and never its message."""

import asyncio

import pytest

from siwc_desktop.core.provider import Provider
from tests.support.accounts import sign_in_blocking
from tests.support.bridge import BridgeClient, prompt
from tests.support.waiting import until_blocking

CANARY = "canary-prompt-7f3a"
BUGGY_BRIDGE = f"""
import asyncio, sys, threading
from siwc_desktop.cli.main import main
from siwc_desktop.dsh.bridge import server

def bug(*_):
    raise ZeroDivisionError("{CANARY}")

async def buggy_task():
    bug()

def in_task(*_):
    asyncio.ensure_future(buggy_task())

def in_thread(*_):
    threading.Thread(target=bug).start()

%s
sys.argv = ["siwc", "bridge"]
main()
"""


def buggy_bridge(home, change):
    return BridgeClient(home, "-c", BUGGY_BRIDGE % change)


def assert_logged(home):
    log = home.root / "bridge.log"
    text = until_blocking(lambda: log.exists() and log.read_text())
    assert "ZeroDivisionError" in text
    assert " in bug" in text
    assert CANARY not in text


def test_a_failed_call_is_logged_and_names_the_log(home):
    with buggy_bridge(home, "server.decode_request = bug") as bridge:
        bridge.greet()
        failure = bridge.call("stream", prompt(CANARY)).failure
        assert bridge.call("models").failure["code"] == "SIGN_IN_REQUIRED"
    assert failure["code"] == "BRIDGE_INTERNAL_ERROR"
    assert "bridge.log" in failure["message"]
    assert CANARY not in failure["message"]
    assert_logged(home)


@pytest.mark.parametrize(("place", "exit_code"), [("in_task", 0), ("in_thread", 0), ("bug", 1)])
def test_an_escaped_exception_is_logged(home, place, exit_code):
    with buggy_bridge(home, f"server.Server.dispatch = {place}") as bridge:
        bridge.greet()
        bridge.start("stream", prompt(CANARY))
        assert_logged(home)
        assert (bridge.close(), bridge.process.returncode) == ("", exit_code)


def test_a_record_that_cannot_be_written_is_logged_and_fails_no_request(home):
    sign_in_blocking(home)
    asyncio.run(Provider(home).set_timing(True))
    home.timing_folder.touch()
    with BridgeClient(home) as bridge:
        bridge.greet()
        assert not bridge.call("stream", prompt("Hi")).failure
    assert "siwc_desktop.core.timing" in (home.root / "bridge.log").read_text()
