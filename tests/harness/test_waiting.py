"""Faults that pass are waited for on the real DSH, with shorter pauses. DSH's page is told of each wait."""

import sys

import psutil
import pytest

from siwc_desktop.simulator import Failed, Reply, faults
from tests.support.accounts import expire_tokens_blocking
from tests.support.far_world import far_world
from tests.support.hosts import WebHost, change_installed_contract, is_summary, set_policy, stop_bridge
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-waiting")

#: Well past the five retries that DSH makes by itself.
MANY = 15
OVERLOADED = faults.api_error(503, "server_is_overloaded")
PAUSES = {"firstMs": 2, "longestMs": 100, "longestOfflineMs": 50}


@pytest.fixture(scope="module")
def world():
    with far_world(profile="web") as world:
        change_installed_contract(world.dsh, pauses=PAUSES)
        world.dsh.switch_off("config-editor", "settings")
        yield world


@pytest.fixture(scope="module")
def host(world):
    with WebHost(world.dsh, world.rows) as running:
        yield running


@pytest.fixture
def service(world):
    set_policy(world.home)
    world.simulator.clear_faults()
    world.simulator.clear_requests()
    world.simulator.respond_with(None)
    return world.simulator


def banner(session):
    return next((row for row in session.rows() if row["id"] != "left-out"), None)


@pytest.mark.parametrize("fault", [OVERLOADED, faults.cloudflare(520), faults.api_error(429, "slow_down")])
def test_a_step_outlasts_an_overload_and_the_page_says_so(host, service, fault):
    session = host.session()
    service.fail("responses", fault, times=None)
    ended = session.send("Hello.")
    service.wait_for(lambda: len(service.requests("responses")) > MANY)
    assert "It waits until {time} at most" in banner(session)["detail"]
    service.clear_faults()
    assert ended().text
    assert banner(session) is None


def test_a_delay_that_is_stated_only_in_the_stream_is_kept(host, service):
    service.script(Reply(Failed("rate_limit_exceeded", "Please try again in 1.5s.")), "Now.")
    assert host.session().run("Hello.").text == "Now."
    first, second = service.requests("responses")
    assert second.received_at - first.received_at >= 1.5


def test_stop_ends_a_long_pause_at_once(host, service):
    session = host.session()
    service.fail("responses", faults.rate_limit(900))
    ended = session.send("Hello.")
    assert "ChatGPT asked for a pause" in until_blocking(lambda: banner(session))["detail"]
    session.cancel()
    assert (ended().outcome, banner(session), len(service.requests("responses"))) == ("aborted", None, 1)
    assert session.run("Go on.").text


def test_another_model_takes_over_a_step_that_waits(host, service):
    session = host.session()
    service.fail("responses", faults.rate_limit(900))
    session.send("Hello.")
    until_blocking(lambda: banner(session))
    session.select("sample-2.1-orion")
    until_blocking(lambda: any(each["type"] == "assistant/message" for each in session.events))
    assert [each.body["model"] for each in service.requests("responses")][1:] == ["sample-2.1-orion"]


def test_another_model_takes_over_during_dshs_own_retries_too(world, service):
    change_installed_contract(world.dsh, pauses=PAUSES | {"longestMs": 600_000})
    try:
        with WebHost(world.dsh, world.rows) as host:
            session = host.session()
            service.fail("responses", faults.rate_limit(500))
            session.send("Hello.")
            until_blocking(lambda: any(each["type"] == "llm/retry" for each in session.events))
            session.select("sample-2.1-orion")
            until_blocking(lambda: any(each["type"] == "assistant/message" for each in session.events))
    finally:
        change_installed_contract(world.dsh, pauses=PAUSES)


def test_a_goal_goes_on_with_the_new_model(host, service):
    session = host.session()
    service.fail("responses", faults.rate_limit(900))
    session.command("/goal Finish the long job")
    until_blocking(lambda: banner(session))
    session.select("sample-2.1-orion")
    service.wait_for(lambda: len(service.requests("responses")) > 4)
    session.command("/goal clear")
    session.cancel()
    until_blocking(lambda: session.run("Hello.").outcome == "completed")


def test_the_wait_has_an_end(world, host, service):
    set_policy(world.home, outageWaitMs=1000)
    stop_bridge(host)
    session = host.session()
    service.fail("responses", OVERLOADED, times=None)
    assert session.run("Hello.").error["message"].startswith("SERVICE_UNAVAILABLE")
    assert banner(session) is None
    set_policy(world.home)
    stop_bridge(host)


def test_a_summary_waits_too(host, service):
    session = host.session()
    assert session.run("Old words. " * 2000).text
    service.fail("responses", OVERLOADED, times=MANY)
    assert session.compact().summaries == [None]
    assert sum(map(is_summary, service.requests("responses"))) == MANY + 1


def test_a_failed_compact_command_shows_its_cause_until_the_next_turn(host, service):
    session = host.session()
    assert session.run("Old words. " * 2000).text
    service.fail("responses", faults.usage_limit())
    session.compact()
    assert "usage limit reached" in until_blocking(lambda: banner(session))["text"]
    assert session.run("Go on.").text
    assert banner(session) is None


def test_the_first_task_waits_for_a_network_that_is_down_at_start(world, service):
    world.proxy.stop()
    with WebHost(world.dsh, world.rows) as host:
        session = host.session()
        ended = session.send("Hello.")
        until_blocking(lambda: sum(each["type"] == "llm/retry" for each in session.events) == 5)
        assert "proxy" in until_blocking(lambda: banner(session))["text"]
        world.proxy.start()
        assert ended().text


@pytest.mark.skipif(sys.platform != "linux", reason="needs another process's limits")
def test_a_refresh_waits_for_a_full_disk(world, host, service):
    session, bridge = host.session(), host.bridge()
    limits = bridge.rlimit(psutil.RLIMIT_FSIZE)
    expire_tokens_blocking(world.home)
    bridge.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    try:
        ended = session.send("Hello.")
        until_blocking(lambda: sum(each["type"] == "llm/retry" for each in session.events) == 5)
        assert "Cannot write" in until_blocking(lambda: banner(session))["text"]
    finally:
        bridge.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert ended().text
    assert len(service.requests("refresh")) == 1
