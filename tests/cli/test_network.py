"""siwc network, siwc doctor and siwc check, as processes."""

import json

from siwc_desktop.simulator import Pause, Reply, Text, Usage, faults
from tests.support.accounts import sign_in_blocking
from tests.support.commands import Siwc


def test_a_route_is_set_and_shown_and_its_password_is_not(siwc, home):
    assert siwc.json("network")["route"] == "system"
    arguments = "network", "set", "socks://proxy.test:1080", "--user", "me", "--password-stdin"
    shown = siwc.json(*arguments, stdin="\ufeff密码 canary\r\n")
    assert shown == {
        "route": "socks5",
        "proxy": "proxy.test:1080",
        "user": "me",
        "passwordSaved": True,
        "caFile": None,
        "transport": "http",
        "inUse": "Direct, because the destination is this computer",
    }
    assert not any(b"canary" in path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert "Route     direct" in siwc("network", "set", "direct").stdout


def test_a_route_that_fails_its_test_is_saved_only_on_request(siwc, home, simulator):
    simulator.fail("models", faults.region_blocked(), times=None)
    assert "REGION_UNSUPPORTED" in siwc("network", "test", expect=1).stderr
    assert "--no-test" in siwc("network", "set", "direct", expect=1).stderr
    assert not (home.root / "settings.json").exists()
    assert siwc.json("network", "set", "direct", "--no-test")["route"] == "direct"


def test_a_password_on_the_command_line_is_refused(siwc):
    refusal = siwc("network", "set", "http://me:canary@proxy.test:1", expect=2).stderr
    assert "--user" in refusal
    assert "canary" not in refusal


def test_the_doctor_reports_every_check_and_fails_if_one_does(home, tmp_path):
    done = Siwc(home, SIWC_DSH=str(tmp_path / "absent"))("doctor", "--json", expect=1)
    rows = {row["name"]: row for row in json.loads(done.stdout)}
    assert len(rows) == 14
    assert [rows[name]["verdict"] for name in ("api-host", "bridge")] == ["passed", "passed"]
    assert [name for name, row in rows.items() if row["verdict"] == "failed"] == ["account", "dsh"]
    assert done.stderr.startswith("SIGN_IN_REQUIRED")


def test_check_sends_one_request_and_never_a_second(siwc, home, simulator):
    sign_in_blocking(home)
    simulator.script("Hello.")
    answer = siwc.json("check")
    assert answer["text"] == "Hello."
    assert answer["usage"]["outputTokens"] > 0
    simulator.fail("responses", faults.api_error(503, "server_is_overloaded"))
    siwc("check", expect=1)
    assert len(simulator.requests("responses")) == 2


def test_live_acceptance_states_its_requests_and_needs_a_yes(siwc, home, simulator):
    sign_in_blocking(home)
    for answer in ("", "n\n"):
        assert "10 small requests" in siwc("check", "--full", stdin=answer, expect=1).stderr
    assert simulator.requests("responses") == []

    simulator.respond_with(
        lambda record: Reply(Text(["1", Pause()])) if "Count" in str(record.body) else None
    )
    outcome = siwc.json("check", "--full", "--summary", "--yes")
    assert [row["verdict"] for row in outcome["checks"]] == ["passed"] * 9
    assert outcome["requests"] == len(simulator.requests("responses")) == 12
    assert "Requests: 2 of 2" in siwc("check", "--summary", stdin="y\n").stdout


def test_the_transports_are_compared_after_a_yes_and_one_is_chosen(siwc, home, simulator):
    sign_in_blocking(home)
    assert "10 small requests" in siwc("check", "--transports", stdin="n\n", expect=1).stderr
    assert simulator.requests("responses") == []
    simulator.respond_with(lambda record: Reply("7", usage=Usage(2000, 1, 1800 if record.message else 0)))
    assert "siwc network set --transport websocket" in siwc("check", "--transports", "--yes").stdout
    assert siwc.json("network", "set", "--transport", "websocket")["transport"] == "websocket"
    assert siwc.json("network", "set", "direct")["transport"] == "websocket"
    outcome = siwc.json("check", "--transports", "--yes")
    assert (outcome["recommended"], outcome["inUse"]) == ("websocket", "websocket")
    assert [each["cacheHits"] for each in outcome["transports"].values()] == [0, 4]
