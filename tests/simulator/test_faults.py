from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from siwc_desktop.simulator import Drop, Eof, Fault, Gate, Pause, Raw, Reply, Simulator, Text, faults
from tests.simulator.client import items


def test_faults_apply_in_order_to_their_endpoint_on_one_connection(user):
    user.sim.fail("models", faults.cloudflare(403), times=2)
    user.sim.fail("models", faults.usage_limit())
    assert user.refresh().status_code == 200
    assert [user.models().status_code for _ in range(4)] == [403, 403, 429, 200]
    assert len({record.peer_port for record in user.sim.requests("models")}) == 1
    with pytest.raises(ValueError, match="Unknown endpoint"):
        user.sim.fail("model", Fault())


@pytest.mark.parametrize(("processed", "status"), [(False, 200), (True, 401)])
def test_a_dropped_refresh_may_have_rotated(user, processed, status):
    user.sim.fail("refresh", Fault(drop=True, processed=processed))
    with pytest.raises(httpx.TransportError):
        user.refresh()
    assert user.refresh().status_code == status
    assert not user.sim.requests("refresh")[0].disconnected


def test_a_held_request_waits_for_its_gate(user):
    gate = Gate()
    user.sim.fail("token", Fault(hold=gate))
    with ThreadPoolExecutor() as pool:
        refresh = pool.submit(user.refresh)
        gate.wait_reached()
        assert user.sim.requests("refresh")[0].status is None
        gate.release()
        assert refresh.result().status_code == 200


def test_an_edited_and_compressed_answer_leaves_the_catalog_alone(user):
    user.sim.fail("models", Fault(gzip=True, edit=lambda body: body["models"][0].clear()))
    response = user.models()
    assert (response.headers["content-encoding"], response.json()["models"][0]) == ("gzip", {})
    assert user.models().json()["models"][0]["slug"]


@pytest.mark.parametrize("fault", [Fault(hang=True), Fault(hang_mid_body=True)])
def test_a_client_that_gives_up_is_noticed(client, fault):
    client.sim.fail("jwks", fault)
    with pytest.raises(httpx.ReadTimeout):
        client.http.get("/.well-known/jwks.json", timeout=httpx.Timeout(30, read=0.1))
    assert client.sim.wait_for(lambda: [r for r in client.sim.requests() if r.disconnected])


def test_a_stall_sends_keepalives_until_released(user):
    gate = Gate()
    user.sim.script(Reply(Text(["a", Pause(until=gate, keepalive=0.01), "b"])))
    lines = []
    for line in user.respond(stream_reply=True).iter_lines():
        lines.append(line)
        if line == "event: keepalive":
            gate.release()
    assert lines.index("event: keepalive") < lines.index("event: response.completed")


def test_a_cut_stream_and_raw_bytes(user):
    user.sim.script(Reply("Hi", Drop()), Reply(Raw(b"da", b"ta\xff"), Eof(), opening=False), "Ok")
    with pytest.raises(httpx.TransportError):
        user.respond()
    assert user.respond().content == b"data\xff"
    user.sim.fail("responses", Fault(headers={"Content-Type": "text/plain"}, gzip=True))
    labelled = user.respond()
    assert (labelled.headers["content-type"], len(items(labelled))) == ("text/plain", 1)


def test_stopping_ends_open_streams_and_a_restart_keeps_the_grants(user):
    user.sim.script(Reply(Pause()))
    response = user.respond(stream_reply=True)
    user.sim.__exit__()
    with pytest.raises(httpx.TransportError):
        response.read()
    with user.sim:
        assert user.models().status_code == 200


def test_recording_can_be_switched_off():
    with Simulator(record=False) as sim, httpx.Client(trust_env=False) as http:
        assert http.get(f"{sim.url}/v1/files").status_code == 403
        assert sim.requests() == []
