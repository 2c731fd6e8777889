"""Compaction across restarts and many turns."""

import json

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Failed, Pause, Reply, Text, faults
from tests.harness.presets import preset_row
from tests.support.accounts import sign_in_blocking
from tests.support.dsh import DshHome
from tests.support.hosts import (
    EAGER,
    MODEL,
    SdkHost,
    Turn,
    WebHost,
    is_summary,
)
from tests.support.soak import long_session
from tests.support.waiting import until_blocking

BROKEN = Reply(Text(["Half", Failed("invalid_prompt")]))


@pytest.fixture
def dsh(tmp_path, home):
    sign_in_blocking(home)
    return DshHome(tmp_path)


def test_after_a_restart_compaction_is_judged_again(dsh, home, simulator):
    dsh.install(home)
    simulator.respond_with(lambda record: BROKEN if is_summary(record) else "Answer.")
    rows = [{"id": "compaction-basic", "config": EAGER}]
    with SdkHost(dsh, rows) as host:
        session = host.session()
        session.run("Old words. " * 2000)
        session.run("Recent words. " * 1400)
        assert session.run("Go on.").outcome == "SIWC_COMPACTION_REQUIRED"

    simulator.clear_requests()
    with SdkHost(dsh, rows) as host:
        session = host.resume(session.id)
        assert session.run("Go on.").outcome == "SIWC_COMPACTION_REQUIRED"
        simulator.respond_with(lambda record: "Checkpoint." if is_summary(record) else "Answer.")
        assert [session.run("Go on.").text for _ in range(2)] == ["Answer."] * 2
    assert list(map(is_summary, simulator.requests("responses"))) == [True, True, False, False]


def test_a_restarted_dsh_never_loses_the_new_prompt(dsh, home, simulator, siwc):
    dsh.install(home, "web")
    rows = [preset_row("repaired", None, bundled=True)]
    simulator.respond_with(lambda record: BROKEN if is_summary(record) else "Answer.")
    with WebHost(dsh, rows) as host:
        failed, healthy = host.session("repaired"), host.session("repaired")
        healthy.run("Hello.")
        failed.run("Old words. " * 1000)
        failed.compact()

    siwc("logout")
    simulator.respond_with(lambda record: "Checkpoint." if is_summary(record) else "Answer.")
    with WebHost(dsh, rows) as host:
        turn = host.resume(healthy.id).run("Keep me.")
        assert turn.outcome == "SIGN_IN_REQUIRED"
        assert "Keep me." in json.dumps(turn.data("user/message"))
        ledger = Provider(home).open_ledger()  # No request was made, as the model could not be looked up.
        (found,) = until_blocking(lambda: [each for each in ledger.incidents()[1] if each.purpose == "chat"])
        assert (found.code, found.model, found.count) == ("SIGN_IN_REQUIRED", MODEL, 1)

        sign_in_blocking(home)
        assert host.resume(failed.id).run("The new prompt.").text == "Answer."
    request = simulator.requests("responses")[-1]
    assert "The new prompt." in json.dumps(request.body["input"])


def test_a_dsh_killed_in_the_middle_of_a_summary_leaves_no_lock(dsh, home, simulator):
    dsh.install(home, "web")
    rows = [preset_row("own", None)]
    simulator.script("Answer.", Reply(Pause()), "Answer after the restart.")
    with WebHost(dsh, rows) as host:
        session = host.session("own")
        session.run("Old words. " * 1000)
        simulator.fail("responses", faults.api_error(400, "context_length_exceeded"))
        session.send("Go on.")
        simulator.wait_for(lambda: any(map(is_summary, simulator.requests("responses"))))
        until_blocking(lambda: Turn(session.events).data("compaction/start"))
        host.process.kill()
    with WebHost(dsh, rows) as host:
        session = host.resume(session.id)
        session.select(MODEL)
        until_blocking(lambda: len(Turn(session.events).data("turn/end")) == 2)
        assert session.run("Go on.").text == "Answer after the restart."


def test_a_long_session_keeps_compacting_in_flat_memory(dsh, home, simulator):
    dsh.install(home)
    result = long_session(dsh, simulator, turns=40, threshold_ratio=0.06)
    warm, last = result.footprints[15], result.footprints[-1]
    assert result.checkpoints >= 3
    assert result.largest_request < 100_000
    assert last.mib < warm.mib + 3
    assert last.descriptors <= warm.descriptors + 1
