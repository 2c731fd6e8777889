"""DSH's own `web_search` tool on the plan. DeepSeek's search rows are off in every host here."""

import json

import pytest

from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_search
from siwc_desktop.simulator import Pause, Reply, Text, ToolCall, WebSearch, faults
from tests.support.hosts import MODEL, SdkHost, WebHost
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-search")

PAGES = [f"https://example.com/{number}" for number in range(12)]
FOUND = Reply(WebSearch("cats", PAGES), Text("Cats purr.", citations={PAGES[5]: "猫 [wiki]"}))


@pytest.fixture(scope="module")
def host(shared_world):
    carry_out(
        shared_world.home, plan_search(shared_world.home, read_profile(shared_world.dsh.profile("web")), True)
    )
    with WebHost(shared_world.dsh) as running:
        yield running


def searching(*queries):
    return Reply(ToolCall("web_search", {"queries": queries}))


def is_search(record):
    return record.endpoint == "responses" and record.body.get("tools") == [{"type": "web_search"}]


def tool_output(service):
    """What the agent was told."""
    return json.dumps(service.requests("responses")[-1].body["input"][-1]["output"], ensure_ascii=False)


def test_a_search_makes_a_round_trip_on_the_agents_model_despite_a_fault(host, service):
    service.script(searching("猫"), FOUND, "Done.")
    pending = [faults.api_error(503, None, headers={"Retry-After": "0.001"})]
    service.fail_with(lambda record: pending.pop() if pending and is_search(record) else None)
    assert host.session().run("Look it up.").text == "Done."
    searches = [record.body for record in service.requests("responses") if is_search(record)]
    assert [(body["model"], body["input"][0]["content"][0]["text"]) for body in searches] == [
        (MODEL, "猫")
    ] * 2
    told = tool_output(service)
    assert rf"Cats purr.\n\nSources:\n- [猫 (wiki)]({PAGES[5]})\n- [example.com]({PAGES[0]})" in told
    assert "Showing the first 8 sources" in told


def test_a_refusal_is_explained_to_the_agent_and_the_task_goes_on(host, service):
    service.script(searching("cats", "dogs"), "I cannot search.")
    service.fail_with(lambda record: faults.search_forbidden() if is_search(record) else None)
    assert host.session().run("Look it up.").text == "I cannot search."
    assert "SEARCH_REFUSED: ChatGPT refused the web search. Your workspace's policy" in tool_output(service)


def test_stopping_the_turn_ends_the_search(host, service):
    service.script(searching("cats"), Reply(Pause()))
    session = host.session()
    ended = session.send("Look it up.")
    [record] = until_blocking(
        lambda: [one for one in service.requests("responses") if is_search(one) and one.status]
    )
    session.cancel()
    assert ended().outcome == "aborted"
    until_blocking(lambda: record.disconnected)


def test_dsh_does_not_pick_the_plan_where_no_provider_is_named(shared_world, service):
    service.script(searching("cats"), "I cannot search.")
    with SdkHost(shared_world.dsh, [{"id": "web", "config": {"fetchProvider": "http"}}]) as unnamed:
        unnamed.session().run("Look it up.")
    assert "no usable web provider" in tool_output(service)
    assert not any(map(is_search, service.requests("responses")))
