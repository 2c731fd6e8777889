"""A task on the real DSH finishes, and the login survives, whatever happens during a refresh."""

import subprocess
import sys
import time

import psutil
import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE
from siwc_desktop.simulator import Fault, Gate, faults
from tests.support.accounts import (
    expire_tokens_blocking,
    shortened_siwc,
    sign_in_blocking,
    stopped_after_sending_a_refresh,
)
from tests.support.commands import Siwc
from tests.support.hosts import WebHost
from tests.support.waiting import until_blocking

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs SIGSTOP and another process's limits"),
    pytest.mark.xdist_group("login"),
]

SHORT_WAIT = {"STOPPED_SECONDS": 0.2}


@pytest.fixture(scope="module")
def host(shared_world):
    home = shared_world.home
    command = [*shortened_siwc(issuer={"REQUEST_SECONDS": 2}, account_lock=SHORT_WAIT), "bridge"]
    config = {"command": command, "home": str(home.root), "sandboxUrl": home.sandbox_url}
    with WebHost(shared_world.dsh, [{"id": PLUGIN_PACKAGE, "config": config}]) as web:
        yield web


@pytest.fixture
def session(host, shared_world, service):
    """Its next request needs a refresh."""
    session = host.session()
    expire_tokens_blocking(shared_world.home)
    return session


def test_a_bridge_that_is_stopped_during_a_refresh_keeps_the_login(host, session, service):
    service.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    bridge, ended = host.bridge(), session.send("Hello.")
    gate.wait_reached()
    bridge.suspend()
    gate.release()
    time.sleep(2.3)  # The pause itself, which outlasts the deadline.
    bridge.resume()
    assert ended().text
    assert len(service.requests("refresh")) == 1


def test_dsh_retries_until_a_stopped_holder_goes_on(shared_world, session, service):
    with stopped_after_sending_a_refresh(shared_world.home, service) as holder:
        ended = session.send("Hello.")
        retries = until_blocking(lambda: [each for each in session.events if each["type"] == "llm/retry"])
    assert (
        f"REFRESH_BUSY: A “siwc” command (process {holder.pid})" in retries[0]["data"]["failure"]["message"]
    )
    assert ended().text
    assert len(service.requests("refresh")) == 1


def test_a_disk_that_fills_during_a_refresh_costs_no_turn_and_no_login(shared_world, host, session, service):
    home, bridge = shared_world.home, host.bridge()
    limits = bridge.rlimit(psutil.RLIMIT_FSIZE)
    service.fail("refresh", Fault(edit=lambda _: bridge.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))))
    try:
        assert session.run("Hello.").text
        command = [*shortened_siwc(account_lock=SHORT_WAIT), "models"]
        other = subprocess.run(command, env=Siwc(home).env, capture_output=True, encoding="utf-8")
        assert f"plugin in DSH (process {bridge.pid})" in other.stderr
    finally:
        bridge.rlimit(psutil.RLIMIT_FSIZE, limits)
    until_blocking(lambda: Provider(home).read_accounts().active.refresh is None)
    Siwc(home)("models")
    assert len(service.requests("refresh")) == 1


def test_lost_replies_end_no_task_if_the_token_was_not_spent(session, service):
    service.fail("refresh", Fault(drop=True), times=2)
    assert session.run("Hello.").text
    assert len(service.requests("refresh")) == 3


@pytest.mark.parametrize(
    "refusal", [faults.api_error(401, "invalid_jwt"), Fault(401, {"detail": {"error_code": "invalid_token"}})]
)
def test_a_second_401_straight_after_a_refresh_ends_neither_the_task_nor_the_login(host, service, refusal):
    session = host.session()
    service.fail("responses", refusal, times=3)
    assert session.run("Hello.").text
    assert (len(service.requests("refresh")), len(service.requests("responses"))) == (2, 4)


def test_dsh_shows_the_remedy_when_sign_ins_keep_ending(shared_world, session, service):
    errors = []
    for _ in range(2):
        service.invalidate_grants()
        expire_tokens_blocking(shared_world.home)
        errors.append(session.run("Hello.").error)
        sign_in_blocking(shared_world.home)
    assert [error["code"] for error in errors] == ["SIGN_IN_REQUIRED"] * 2
    assert ["Log out of all sessions" in error["message"] for error in errors] == [False, True]
