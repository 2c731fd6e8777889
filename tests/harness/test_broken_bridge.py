"""A bridge that crashes or babbles fails its calls, restarts on the next, and never takes DSH down."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from deepseek_harness.errors import JsonRpcError

from siwc_desktop.simulator import Pause, Reply, Text
from tests.support.dsh import DshHome
from tests.support.hosts import (
    SdkHost,
    WebHost,
    change_installed_contract,
    command_rows,
    has_left,
    stop_bridge,
)
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-broken-bridge")


@pytest.fixture(scope="module")
def host(shared_world):
    script = Path(__file__).with_name("faulty_bridge.py")
    with SdkHost(
        shared_world.dsh, command_rows(shared_world.home, sys.executable, "-I", script, "bridge")
    ) as sdk:
        yield sdk


def retried(turn):
    return [each["failure"]["code"] for each in turn.data("llm/retry")]


def test_a_crash_fails_every_running_call_and_dsh_retries_each_on_a_new_bridge(host, service):
    service.script(*[Reply(Text(["Half", Pause()]))] * 2, "Back.", "Back.")
    sessions = [host.session(), host.session()]
    with ThreadPoolExecutor() as pool:
        turns = pool.map(lambda session: session.run("Hello."), sessions)
        service.wait_for(lambda: len(service.requests("responses")) == 2)
        stop_bridge(host)
        assert [(retried(turn), turn.text) for turn in turns] == [(["BRIDGE_CRASHED"], "Back.")] * 2


def test_a_bridge_that_exits_at_once_is_started_again(host, shared_world, service):
    session = host.session()
    stop_bridge(host)
    (shared_world.home.root / "fault").write_text("exits at once")
    turn = session.run("Hello.")
    assert (retried(turn), turn.outcome) == (["BRIDGE_CRASHED"], "completed")


def test_each_misbehaviour_has_a_clear_code_and_keeps_the_prompt(host, shared_world, service):
    expected = {
        "is of another version": "BRIDGE_VERSION_MISMATCH",
        "greets with a banner": "BRIDGE_PROTOCOL_ERROR",
        "has a bad policy": "BRIDGE_PROTOCOL_ERROR",
        "prints bytes": "BRIDGE_PROTOCOL_ERROR",
        "prints null": "BRIDGE_PROTOCOL_ERROR",
        "sends no list": "BRIDGE_PROTOCOL_ERROR",
        "fails without a code": "BRIDGE_PROTOCOL_ERROR",
        "ends without finish": "BRIDGE_PROTOCOL_ERROR",
        "ignores its credit": "BRIDGE_PROTOCOL_ERROR",
        "never ends its line": "BRIDGE_PROTOCOL_ERROR",
    }
    session, outcomes = host.session(), {}
    stop_bridge(host)
    for fault in expected:
        (shared_world.home.root / "fault").write_text(fault)
        outcomes[fault] = session.run(f"The bridge {fault}.").outcome
        # Closing its input is enough to be rid of it.
        until_blocking(lambda: all(map(has_left, host.bridges())))
    assert outcomes == expected

    assert session.run("And now?").outcome == "completed"
    history = json.dumps(service.requests("responses")[-1].body["input"])
    assert all(fault in history for fault in expected)


def test_a_command_that_is_gone_is_explained_in_the_model_picker(shared_world, tmp_path):
    with WebHost(shared_world.dsh, command_rows(shared_world.home, tmp_path / "moved", "bridge")) as web:
        for _ in range(2):
            (failure,) = web.call("session/modelCatalog")["failures"]
            assert "no longer where the plugin expects it" in failure["message"]


def test_a_bridge_that_never_answers_is_given_up(tmp_path, home):
    dsh = DshHome(tmp_path)
    dsh.install(home)
    change_installed_contract(dsh, handshakeTimeoutMs=200)
    rows = command_rows(home, sys.executable, "-c", "import sys; sys.stdin.read()")
    with pytest.raises(JsonRpcError, match="BRIDGE_UNRESPONSIVE"), SdkHost(dsh, rows):
        pass
